/* Where an allocation of SVM or USM lies. It has one address on the client and on each worker whose kernels
 * may use it, so stored pointers need no translation. Its memory on the client is its shadow.
 *
 * A driver that works in place takes any address, so the client chooses one, far from what processes usually
 * have. Any other driver decides the address itself, and the rest take that. */
#pragma once

#include "client/memory/object.h"
#include "client/session/context.h"

struct placement {
    enum allocation_kind kind;
    cl_device_id device; /* that the program has named, or NULL */
    size_t alignment;
    struct unit *decider; /* NULL if the client has chosen the address */
    /* Where it counts as wholly written from its start, since kernels reach it unannounced; or NULL. */
    struct unit *home;
    cl_mem allocation;
    size_t mapped_size;
    size_t padding;                /* that the decider allocates beyond its size */
    struct placement *prev, *next; /* among the travellers */
};

/* Those with a home that have been elsewhere too, or have been lost there. */
extern struct placement *travellers;

/* NULL when memory has run out. */
struct placement *placement_add(cl_mem allocation, struct placement placement);
struct placement *placement_of(cl_mem allocation);
void placement_note_travel(cl_mem storage);

/* These give the allocation its address here, and return false if they cannot. A later attempt looks further
 * from the earlier ones. */
bool placement_choose_address(struct placement *placement, unsigned attempt);
bool placement_take_address(struct placement *placement, void *address);

/* Makes a device allocation's addresses usable as a shadow. Returns false if they cannot be. */
bool placement_allow_maps(const struct placement *placement);

/* Whether it is to have its own address on that unit. Elsewhere it can only be copied from and to. */
bool placement_is_addressable(const struct placement *placement, const struct unit *unit);

/* For an allocation or a tracked buffer. */
void placement_put_recipe(cl_mem storage, const struct unit *unit, struct bytes *out);
