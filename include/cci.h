/* The Common Communication Interface, version 2.2: messages and remote memory access. Link with -lcci.
 *
 * Every int result is a cci_status_t or a plain errno value. Any number of threads may share an endpoint. */
#ifndef CCI_H
#define CCI_H

/* Programs count on these. <sys/socket.h> must stay out: some have variables named `send` and `recv`. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/types.h>
#include <sys/uio.h>

#ifndef CCI_DECLSPEC
#define CCI_DECLSPEC __attribute__((visibility("default")))
#endif

#undef BEGIN_C_DECLS
#undef END_C_DECLS
#ifdef __cplusplus
#define BEGIN_C_DECLS extern "C" {
#define END_C_DECLS }
#else
#define BEGIN_C_DECLS
#define END_C_DECLS
#endif

BEGIN_C_DECLS

#define CCI_ABI_VERSION 2

typedef enum cci_status {
    CCI_SUCCESS = 0,
    CCI_ERROR,
    CCI_ERR_DISCONNECTED, /* one side closed the connection */
    CCI_ERR_RNR,          /* the peer was alive, but had no room until the timeout */
    CCI_ERR_DEVICE_DEAD,  /* the local device is lost for good */
    CCI_ERR_RMA_HANDLE,   /* a bad handle, range or permission */
    CCI_ERR_RMA_OP,       /* the peer lacks that operation */
    CCI_ERR_NOT_IMPLEMENTED,
    CCI_ERR_NOT_FOUND,
    CCI_EINVAL = EINVAL,
    CCI_ETIMEDOUT = ETIMEDOUT, /* silence until the timeout; the data may or may not have arrived */
    CCI_ENOMEM = ENOMEM,
    CCI_ENODEV = ENODEV,
    CCI_ENETDOWN = ENETDOWN,
    CCI_EBUSY = EBUSY,
    CCI_ERANGE = ERANGE,
    CCI_EAGAIN = EAGAIN,
    CCI_ENOBUFS = ENOBUFS,
    CCI_EMSGSIZE = EMSGSIZE,
    CCI_ENOMSG = ENOMSG,
    CCI_EADDRNOTAVAIL = EADDRNOTAVAIL,
    CCI_ECONNREFUSED = ECONNREFUSED /* the request was rejected */
} cci_status_t;

/* The library */

/* Comes first, and is counted. `abi_ver` is CCI_ABI_VERSION, `flags` is 0, and `caps` is not NULL. */
CCI_DECLSPEC int cci_init(uint32_t abi_ver, uint32_t flags, uint32_t *caps);
/* Undoes one cci_init. The last call destroys the endpoints that are left. */
CCI_DECLSPEC int cci_finalize(void);

/* Devices */

typedef const struct cci_device {
    const char *name; /* its section in the configuration file */
    const char *transport;
    unsigned up;
    const char *info;             /* free text */
    const char *const *conf_argv; /* the section's settings as "key=value", with NULL last */
    uint32_t max_send_size;
    uint64_t rate; /* in bits a second; 0 if unknown */
    struct {
        uint32_t domain, bus, dev, func; /* all UINT32_MAX without a PCI address */
    } pci;
} cci_device_t;

/* The library's own list, with NULL last. Sorted by: up, default, higher priority, higher rate. */
CCI_DECLSPEC int cci_get_devices(cci_device_t *const **devices);

/* Endpoints */

typedef enum cci_endpoint_flags { CCI_ENDPOINT_NO_FLAGS } cci_endpoint_flags_t;

typedef const struct cci_endpoint {
    cci_device_t *device;
} cci_endpoint_t;

/* For select or poll only. It is level-triggered: readable means "call cci_get_event", perhaps in vain. */
typedef int cci_os_handle_t;

/* An endpoint both listens and connects. A NULL `device` picks the default; `fd` may be NULL; `flags` is 0.
 */
CCI_DECLSPEC int cci_create_endpoint(cci_device_t *device, int flags, cci_endpoint_t **endpoint,
                                     cci_os_handle_t *fd);
/* The same at a fixed address of a named device. `service` is a port as text, or "N/M" for sm. */
CCI_DECLSPEC int cci_create_endpoint_at(cci_device_t *device, const char *service, int flags,
                                        cci_endpoint_t **endpoint, cci_os_handle_t *fd);
/* Its descriptor, connections, events and registrations end with it. */
CCI_DECLSPEC int cci_destroy_endpoint(cci_endpoint_t *endpoint);

/* The enumerator's name, such as "CCI_EAGAIN". Works before cci_init, and with a NULL `endpoint`. */
CCI_DECLSPEC const char *cci_strerror(cci_endpoint_t *endpoint, enum cci_status status);

/* Connections */

/* The most bytes that a connection request can carry. */
#define CCI_CONN_REQ_LEN 1024

typedef enum cci_conn_attribute {
    CCI_CONN_ATTR_RO,       /* reliable: once and in order, completions too */
    CCI_CONN_ATTR_RU,       /* reliable: once, in any order */
    CCI_CONN_ATTR_UU,       /* may drop, repeat or reorder; no RMA and no timeouts */
    CCI_CONN_ATTR_UU_MC_TX, /* multicast, which is not implemented */
    CCI_CONN_ATTR_UU_MC_RX
} cci_conn_attribute_t;

typedef const struct cci_connection {
    uint32_t max_send_size; /* may be less than the device's */
    cci_endpoint_t *endpoint;
    cci_conn_attribute_t attribute;
    void *context; /* as given to cci_connect or cci_accept */
} cci_connection_t;

/* Returns at once; the result is a CONNECT event. A NULL `timeout` waits without limit. */
CCI_DECLSPEC int cci_connect(cci_endpoint_t *endpoint, const char *uri, const void *data, uint32_t len,
                             cci_conn_attribute_t attribute, const void *context, int flags,
                             const struct timeval *timeout);
/* Frees the connection. The peer gets no event, and learns of it from failed operations or its keepalive. */
CCI_DECLSPEC int cci_disconnect(cci_connection_t *connection);

/* Events */

typedef enum cci_event_type {
    CCI_EVENT_NONE, /* never delivered */
    CCI_EVENT_SEND,
    CCI_EVENT_RECV,
    CCI_EVENT_CONNECT,
    CCI_EVENT_CONNECT_REQUEST,
    CCI_EVENT_ACCEPT,
    CCI_EVENT_KEEPALIVE_TIMEDOUT,
    CCI_EVENT_ENDPOINT_DEVICE_FAILED
} cci_event_type_t;

/* A send or an RMA is complete: the peer's library has the data or, on UU, it has left. */
typedef struct cci_event_send {
    cci_event_type_t type;
    cci_status_t status;
    cci_connection_t *connection;
    void *context;
} cci_event_send_t;

typedef struct cci_event_recv {
    cci_event_type_t type;
    uint32_t len;
    const void *ptr; /* aligned to 8 bytes, and valid until the event is returned */
    cci_connection_t *connection;
} cci_event_recv_t;

typedef struct cci_event_connect {
    cci_event_type_t type;
    cci_status_t status;
    void *context;
    cci_connection_t *connection; /* NULL on failure */
} cci_event_connect_t;

/* Needs one cci_accept or cci_reject before it is returned. */
typedef struct cci_event_connect_request {
    cci_event_type_t type;
    uint32_t data_len;
    const void *data_ptr;
    cci_conn_attribute_t attribute;
} cci_event_connect_request_t;

typedef struct cci_event_accept {
    cci_event_type_t type;
    cci_status_t status;
    void *context;
    cci_connection_t *connection; /* NULL on failure */
} cci_event_accept_t;

/* The connection stays allocated, and its keepalive is off until it is set again. */
typedef struct cci_event_keepalive_timedout {
    cci_event_type_t type;
    cci_connection_t *connection;
} cci_event_keepalive_timedout_t;

typedef struct cci_event_endpoint_device_failed {
    cci_event_type_t type;
    cci_endpoint_t *endpoint;
} cci_event_endpoint_device_failed_t;

typedef const union cci_event {
    cci_event_type_t type;
    cci_event_send_t send;
    cci_event_recv_t recv;
    cci_event_connect_t connect;
    cci_event_connect_request_t request;
    cci_event_accept_t accept;
    cci_event_keepalive_timedout_t keepalive;
    cci_event_endpoint_device_failed_t dev_failed;
} cci_event_t;

/* Never blocks. With nothing ready it gives CCI_EAGAIN, or CCI_ENOBUFS if the caller holds every receive
 * buffer. */
CCI_DECLSPEC int cci_get_event(cci_endpoint_t *endpoint, cci_event_t **event);
/* Owed for every event, in any order. */
CCI_DECLSPEC int cci_return_event(cci_event_t *event);
/* Not needed on Linux, where the descriptor is always armed. */
CCI_DECLSPEC int cci_arm_os_handle(cci_endpoint_t *endpoint, int flags);

/* An ACCEPT event follows. */
CCI_DECLSPEC int cci_accept(cci_event_t *request, const void *context);
/* The client's CONNECT event has the status CCI_ECONNREFUSED. */
CCI_DECLSPEC int cci_reject(cci_event_t *request);

static inline const char *cci_event_type_str(cci_event_type_t type)
{
    switch (type) {
    case CCI_EVENT_NONE: return "CCI_EVENT_NONE";
    case CCI_EVENT_SEND: return "CCI_EVENT_SEND";
    case CCI_EVENT_RECV: return "CCI_EVENT_RECV";
    case CCI_EVENT_CONNECT: return "CCI_EVENT_CONNECT";
    case CCI_EVENT_CONNECT_REQUEST: return "CCI_EVENT_CONNECT_REQUEST";
    case CCI_EVENT_ACCEPT: return "CCI_EVENT_ACCEPT";
    case CCI_EVENT_KEEPALIVE_TIMEDOUT: return "CCI_EVENT_KEEPALIVE_TIMEDOUT";
    case CCI_EVENT_ENDPOINT_DEVICE_FAILED: return "CCI_EVENT_ENDPOINT_DEVICE_FAILED";
    }
    return "Unknown event";
}

/* Options */

/* An endpoint for the ENDPT options, and a connection for the CONN ones. */
typedef const void cci_opt_handle_t;

/* A value is a uint32_t, with times in microseconds, unless its line says otherwise. */
typedef enum cci_opt_name {
    CCI_OPT_ENDPT_SEND_TIMEOUT, /* inherited by new connections */
    CCI_OPT_ENDPT_RECV_BUF_COUNT,
    CCI_OPT_ENDPT_SEND_BUF_COUNT,
    CCI_OPT_ENDPT_KEEPALIVE_TIMEOUT, /* for present and future reliable connections; 0 is off */
    CCI_OPT_ENDPT_URI,               /* get only: a char *, which the caller frees */
    CCI_OPT_ENDPT_RMA_ALIGN,         /* get only: a cci_alignment_t */
    CCI_OPT_CONN_SEND_TIMEOUT,
    CCI_OPT_CONN_KEEPALIVE_TIMEOUT
} cci_opt_name_t;

/* 0 means no constraint. */
typedef struct cci_alignment {
    uint32_t rma_write_local_addr;
    uint32_t rma_write_remote_addr;
    uint32_t rma_write_length;
    uint32_t rma_read_local_addr;
    uint32_t rma_read_remote_addr;
    uint32_t rma_read_length;
} cci_alignment_t;

CCI_DECLSPEC int cci_set_opt(cci_opt_handle_t *handle, cci_opt_name_t name, const void *val);
CCI_DECLSPEC int cci_get_opt(cci_opt_handle_t *handle, cci_opt_name_t name, void *val);

/* Messages */

#define CCI_FLAG_BLOCKING 0x01 /* wait, and return the completion's status in place of an event */
#define CCI_FLAG_NO_COPY 0x02  /* the library may use the buffer until completion */
#define CCI_FLAG_SILENT 0x08   /* no completion event; with NO_COPY, only on RO */
#define CCI_FLAG_READ 0x10     /* RMA from remote to local memory */
#define CCI_FLAG_WRITE 0x20    /* RMA from local to remote memory */
#define CCI_FLAG_FENCE 0x40    /* earlier RMAs of the connection finish at the target first */

/* Sends one message of 0 to max_send_size bytes, and yields a SEND event with `context`. The buffer is free
 * on return. CCI_ENOBUFS means "try again". */
CCI_DECLSPEC int cci_send(cci_connection_t *connection, const void *msg, uint32_t len, const void *context,
                          int flags);
/* The same, gathered from `count` pieces. */
CCI_DECLSPEC int cci_sendv(cci_connection_t *connection, const struct iovec *data, uint32_t count,
                           const void *context, int flags);

/* Remote memory access */

/* These bytes can be sent to a peer as they are. */
typedef const struct cci_rma_handle {
    uint64_t stuff[4];
} cci_rma_handle_t;

/* CCI_FLAG_READ and CCI_FLAG_WRITE grant peers that access; 0 is for local use only. Regions may overlap. */
CCI_DECLSPEC int cci_rma_register(cci_endpoint_t *endpoint, void *start, uint64_t length, int flags,
                                  cci_rma_handle_t **handle);
/* Takes the pointer that cci_rma_register gave. */
CCI_DECLSPEC int cci_rma_deregister(cci_endpoint_t *endpoint, cci_rma_handle_t *handle);

/* Moves `data_len` bytes over a reliable connection, and yields a SEND event with `context`. `flags` has one
 * of READ and WRITE. `local` is cci_rma_register's pointer, and `remote` any copy of the peer's handle. A
 * `msg` reaches the peer as a RECV event after the data has moved; without one the peer sees nothing. */
CCI_DECLSPEC int cci_rma(cci_connection_t *connection, const void *msg, uint32_t msg_len,
                         cci_rma_handle_t *local, uint64_t local_offset, cci_rma_handle_t *remote,
                         uint64_t remote_offset, uint64_t data_len, const void *context, int flags);

END_C_DECLS

#endif
