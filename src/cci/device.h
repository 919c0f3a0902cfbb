/* The devices: the sections of the file in CCI_CONFIG, or else what this machine has. */
#pragma once

#include <cci.h>
#include <netinet/in.h>
#include <stdbool.h>

enum device_kind { DEVICE_SOCK, DEVICE_TCP, DEVICE_SM, DEVICE_VERBS, DEVICE_KINDS };

/* As the key `transport` and URIs spell them. */
extern const char *const device_kind_names[DEVICE_KINDS];

struct device {
    struct cci_device public;
    enum device_kind kind;
    int priority;
    bool is_default;

    /* All but sm. */
    char host[INET_ADDRSTRLEN];
    uint16_t port;   /* 0 for any */
    int buffer_size; /* of a socket; 0 for the system's */

    /* sm: an endpoint's URI is sm://FOLDER/PID/ID. */
    char *folder; /* DIR/HOSTNAME */
    unsigned pid, first_id;
};

/* Sets `devices` to a list in cci_get_devices's order, with NULL last. Returns a CCI status, and has logged
 * the cause of a failure. */
int devices_load(cci_device_t ***devices);
void devices_free(cci_device_t **devices);

/* Whether this machine still has the device's address. */
bool device_is_present(const struct device *device);
