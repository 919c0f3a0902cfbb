/* The driver's objects, under the ids that the client has given them. Only the executor uses these. */
#pragma once

#include "base/containers.h"
#include "server/worker/objects/usm.h"
#include "server/worker/session/role.h"
#include "wire/opencl.h"
#include "wire/sharing.h"
#include "wire/wire.h"

enum kind {
    KIND_DEVICE = 1 << 0,
    KIND_CONTEXT = 1 << 1,
    KIND_QUEUE = 1 << 2,
    KIND_BUFFER = 1 << 3,
    KIND_IMAGE = 1 << 4,
    KIND_PIPE = 1 << 5,
    KIND_SVM = 1 << 6, /* or USM, that the driver has allocated */
    KIND_SAMPLER = 1 << 7,
    KIND_PROGRAM = 1 << 8,
    KIND_MEMORY = KIND_BUFFER | KIND_IMAGE | KIND_PIPE,
    KIND_ANY = (KIND_PROGRAM << 1) - 1, /* of one that was refused under --max-objects */
};

struct object {
    uint64_t id;
    enum kind kind;
    unsigned references;
    cl_int error;          /* why the driver did not make it; whatever uses it fails with this */
    struct object *parent; /* which it keeps alive */
    union {
        void *handle;
        cl_device_id device;
        cl_context context;
        cl_command_queue queue;
        cl_mem memory;
        cl_sampler sampler;
        cl_program program;
    };
    void (*destroy)(struct object *object); /* for what the kind has beyond its handle */
    struct object *next_to_release;
    UT_hash_handle hh;
};

enum { NOT_SERVED = MOST_SERVED_DEVICES };

struct device {
    struct object object;
    cl_platform_id platform;
    cl_version version;
    uint64_t root_id; /* its own id, or that of the root device that it is part of */
    size_t index;     /* of that among those that are served, or NOT_SERVED */
    bool unified;     /* mapping its memory copies nothing */
    bool is_cpu;
    bool thread_safe; /* its driver */
    struct usm usm;
    int promptness; /* of its callbacks, as commands/events.c has found */
};

struct context {
    struct object object;
    struct device *device; /* its first */
    struct device_set uses;
    struct staging *stagings;
    struct digester *digester;
    bool releasing;            /* a thread is releasing one of its objects in the driver, */
    struct object *to_release; /* and will go on with these */
};

/* Buffers, images, pipes and allocations. One that we have mapped ourselves is a buffer with an address. */
struct memory {
    struct object object;
    size_t element_size;   /* of a pixel; else 1 */
    uint8_t *address;      /* of an allocation or a twin */
    size_t size;           /* of a buffer or an allocation */
    const struct usm *usm; /* of USM that the driver has allocated */
    bool awaits_twin;      /* the host works in it too */
    uint64_t charged;      /* by usage_charge */
};

/* Makes a zeroed structure of `size` bytes that starts with an object. A used id ends the session. */
void *object_add(uint64_t id, enum kind kind, size_t size, struct object *parent);
/* The same for one that the client does not know. Unless retained, it goes at objects_drop_found. */
void *object_add_unnamed(enum kind kind, size_t size, struct object *parent);

/* For giving the whole devices other ids: the first takes theirs away, and the second gives one. */
void objects_hide_devices(void);
void object_show(struct object *object, uint64_t id);

/* Frees the id, and releases the client's reference. Returns false if there is no such object. */
bool object_remove(uint64_t id);

/* Finds an object of one of the `kinds`. Leaves `*status` alone unless it returns NULL. Whatever the client
 * releases while this thread is in the driver, the object stays until objects_drop_found. */
void *object_find(uint64_t id, unsigned kinds, cl_int *status);
/* At the end of a request, or of a command's start. */
void objects_drop_found(void);

/* The handles of the objects that `ids` names, as an array on the heap. */
void *object_handles(struct blob ids, unsigned kinds, cl_int *status);

/* Releases only the driver's object. */
void object_release_handle(struct object *object);

void *object_retain(void *object);
/* May call the driver. */
void object_release(void *object);

/* DRIVER, for a call that gives a status and may need memory. It may have overtaken a release that would have
 * made room for it, so in that case it is tried again afterwards. */
#define DRIVER_ALLOCATING(...)                                           \
    __extension__({                                                      \
        cl_int outcome_;                                                 \
        bool overtakes_ = objects_are_being_released();                  \
        do outcome_ = DRIVER((__VA_ARGS__));                             \
        while (overtakes_ && objects_await_room(outcome_, &overtakes_)); \
        outcome_;                                                        \
    })

bool objects_are_being_released(void);
/* If the status tells of a shortage: waits for the releases, clears `*overtakes` and returns true. */
bool objects_await_room(cl_int status, bool *overtakes);
