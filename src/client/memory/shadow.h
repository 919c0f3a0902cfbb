/* A storage's memory on the client, laid out as on a device: its initial data, and what maps point into. With
 * CL_MEM_USE_HOST_PTR it is the program's own. */
#pragma once

#include "base/intervals.h"
#include "wire/opencl.h"

struct shadow {
    uint8_t *base;
    enum { NO_SHADOW, SHADOW_BORROWED, SHADOW_ALLOCATED, SHADOW_MAPPED } kind;
    bool was_mapped;                        /* so its address has to stay */
    struct ranges initial;                  /* data that no unit has yet */
    unsigned transfers;                     /* under way, besides those of maps and unmaps */
    struct intervals read_maps, write_maps; /* by address, from a map's call to its unmap's end */
};

/* The shadow's address, which is made if need be. NULL when memory has run out. */
uint8_t *shadow_make(cl_mem storage);
void shadow_free(cl_mem storage);

/* These bytes have a value on a unit now. Returns false when memory has run out. */
bool shadow_forget_initial(cl_mem storage, struct range range);

/* Tell that addresses are about to be used, and that one of their users has gone. Pages without a user are
 * given back, beyond a reserve for those that are mapped again and again. */
void shadow_use(cl_mem storage, struct range addresses);
void shadow_leave(cl_mem storage, struct range addresses);
