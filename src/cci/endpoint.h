/* An endpoint: a loop of its own, a listening socket, and a queue of events. The loop's lock guards all that
 * belongs to it. */
#pragma once

#include "base/containers.h"
#include "cci/device.h"
#include "cci/refusal.h"
#include "net/link/lifecycle.h"
#include "net/link/link.h"

enum { URI_SIZE = 128 };

struct connection_state;
struct registration;

/* The descriptor that the program polls, and what makes it readable. */
struct beacon {
    int fd, flag, timer; /* an epoll set; an eventfd and a timerfd in it; all -1 if not asked for */
    bool raised;
    int64_t timer_due;
};

struct endpoint {
    struct cci_endpoint public;
    const struct device *device;
    struct loop loop;
    char uri[URI_SIZE];
    struct sockaddr_in address;
    int listener, datagrams, address_changes; /* -1 where there is none */
    struct watcher on_caller, on_datagram, on_address_change;
    int64_t listen_again; /* NEVER unless descriptors have run out */
    bool dead;            /* the device is gone, or this process is a fork */
    bool has_said_goodbye;
    struct beacon beacon;

    struct event *queued, *taken;
    unsigned events_taken;
    bool taking; /* cci_get_event is polling */
    struct connection_state *connections, *by_addressee;
    struct connection_state *owing;   /* those with something to send at the next flush */
    struct connection_state *crowded; /* those with messages that wait for a receive buffer */
    struct registration *registrations;
    struct refusal_quota refusal_quotas[REFUSAL_KINDS];
    struct datagram *datagram;

    uint32_t send_timeout, keepalive; /* in µs */
    uint32_t receive_buffers, send_buffers, receive_buffers_used, send_buffers_used;
    struct endpoint *prev, *next;
};

static inline struct endpoint *endpoint_of(cci_endpoint_t *public)
{
    return CONTAINER_OF(public, struct endpoint, public);
}

struct endpoint *endpoint_enter(struct endpoint *endpoint);
void endpoint_leave(struct endpoint *const *endpoint);

/* Holds the lock until the enclosing block is left, and then brings the beacon up to date. */
#define INSIDE(which) \
    struct endpoint *const entered __attribute__((cleanup(endpoint_leave), unused)) = endpoint_enter(which)

/* `service` may be NULL. Returns a CCI status. */
int endpoint_create(const struct device *device, const char *service, bool with_beacon,
                    struct endpoint **made);
/* It must be on no list. */
void endpoint_destroy(struct endpoint *endpoint);
/* Disconnects everything on a list of endpoints, and gives what has been sent a moment to leave. Skips an
 * endpoint whose lock it cannot have. */
void endpoints_say_goodbye(struct endpoint *first);
/* In a child process, with the lock held. */
void endpoint_after_fork(struct endpoint *endpoint);

/* sockets.c. These return a CCI status. */
int sockets_open(struct endpoint *endpoint, const char *service);
/* Starts connecting. Sets `fd` to -1 and errno if that fails at once; only a bad URI is an error. */
int sockets_dial(struct endpoint *endpoint, const char *uri, int *fd, struct sockaddr_in *peer);
int64_t sockets_run_timer(struct endpoint *endpoint, int64_t now);
void sockets_close(struct endpoint *endpoint);

/* beacon.c */
bool beacon_open(struct endpoint *endpoint);
void beacon_raise(struct beacon *beacon);
void beacon_update(struct endpoint *endpoint);
void beacon_close(struct beacon *beacon);
