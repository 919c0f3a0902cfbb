/* A context is a native one on each of its units. A unit is bound to its node's connection, and to the next
 * one once that is lost: its objects are then made again from their recipes, as commands need them. */
#pragma once

#include "client/session/device.h"

/* The devices that a context has of one native platform on one node. */
struct unit {
    cl_context context;
    struct driver *driver;
    struct node *node;
    cl_device_id first_device;
    unsigned index;
    struct instance instance; /* of the native context */
    unsigned bindings;        /* how often that has been made */
    /* Objects whose state no recipe restores, such as pipes. While there are any, it is not bound anew. */
    size_t irreplaceable;
    struct command *assumed; /* see command_assume_end */
    struct unit_counts {
        size_t on_worker;
        uint64_t sent, failed, launches;
    } commands;
};

typedef void(CL_CALLBACK *context_function)(const char *, const void *, size_t, void *);

struct _cl_context {
    struct object object;
    cl_device_id *devices;
    cl_uint device_count;
    struct unit *units;
    unsigned unit_count;
    struct bytes properties;
    context_function notify;
    void *notify_data;
    cl_context prev, next;
};

/* What the object is called on a unit. Two units may share a worker. */
static inline uint64_t id_on(const void *object, const struct unit *unit)
{
    return ((const struct object *)object)->id + unit->index;
}

/* Makes a context without a handle, here and on the nodes. `*made` may be set though this fails. */
cl_int context_create(cl_context *made, cl_uint count, const cl_device_id *devices);

cl_int unit_bind_anew(struct unit *unit);
/* For an object that even an escort cannot carry. */
void unit_add_irreplaceable(struct unit *unit, const char *what);

/* Call before anything is sent for a unit. Gives NODE_LOST unless it has a native context, or now gets one.
 */
static inline cl_int unit_bind(struct unit *unit)
{
    return instance_exists(&unit->instance) ? CL_SUCCESS : unit_bind_anew(unit);
}

/* Makes an object on a bound unit. `request` has `id` as its first field. Only the first time that the rest
 * of it is seen does this wait for the driver's verdict. */
cl_int unit_make_checked(struct unit *unit, struct instance *instance, uint64_t id, struct bytes *request);

/* NULL if the context does not have the device. */
struct unit *context_unit_of(cl_context context, cl_device_id device);

/* The first device with a query's answer other than 0, preferring one that is not lost; or NULL. */
cl_device_id context_device_with(cl_context context, cl_device_info name);

/* Tells the context's callback. */
void context_notify(cl_context context, const char *text);
void context_take_notice(const struct node *node, const struct wire_notice *notice);
/* The same for all contexts that use the node. */
void contexts_tell(const struct node *node, const char *text);
