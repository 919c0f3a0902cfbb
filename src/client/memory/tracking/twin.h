/* Storages whose home is the host's memory: host and shared USM, and CL_MEM_USE_HOST_PTR buffers while only
 * CPU devices use them. The program works there without telling us.
 *
 * For each unit the client keeps a twin, which holds what that unit has. The worker keeps a like one, so both
 * can tell their own changes, to the byte. A unit's changes reach the others through the host's memory. */
#pragma once

#include "base/page_watch.h"
#include "client/memory/memory.h"
#include "wire/changes.h"

struct twin {
    cl_mem storage;
    struct unit *unit;
    struct twinned pair;
    struct ranges suspects; /* where the host's memory may differ from it */
    uint64_t id;            /* of the worker's */
    uint64_t serial;        /* of the instance that it stands for */
    cl_int error;           /* since which it has been out of step with that */
    struct twin *next;      /* of the storage */
    UT_hash_handle hh;
};

struct tracked {
    cl_mem storage, on_workers; /* the second stands for their twins */
    struct page_watch watch;
    struct ranges touched; /* all that may not be zero */
    struct twin *twins;
    struct tracked *prev, *next; /* among its context's allocations */
};

/* Whether a new CL_MEM_USE_HOST_PTR buffer is to be tracked. */
bool tracked_suits(cl_context context);

/* NULL unless it is tracked and has been on a unit. */
struct tracked *tracked_of(cl_mem storage);
/* The list of the context's host and shared allocations. */
struct tracked *tracked_allocations(cl_context context);
/* Whether the process has any storage that tracked_of knows. */
bool tracked_any(void);

/* Makes an ordinary buffer of it, whose initial data is the host's memory. Its units have no changes left. */
cl_int tracked_give_up(cl_mem storage);

/* For a buffer whose host memory is not to be touched any more. The first puts a copy in its place, and the
 * second drops whatever changes still come. */
void tracked_take_copy(cl_mem buffer);
void tracked_stop(cl_mem buffer);

/* NULL if it has never been on the unit. */
struct twin *twin_on(const struct tracked *tracked, const struct unit *unit);
struct twin *twin_by_id(uint64_t id);
/* Has the storage and its twin made on a bound unit unless they are there. */
cl_int twin_place(struct twin **twin, cl_mem storage, struct unit *unit);

/* Tells the node's escort, if it has one, of bytes that may have changed on the worker. */
void twin_note_change(const struct twin *twin, struct range range, bool in_memory, bool in_twin);
