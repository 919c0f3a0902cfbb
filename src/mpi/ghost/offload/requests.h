/* The requests that the program holds for our operations. A handle is a persistent request of MPI's that is
 * never started, so it is unique, and converts to Fortran and back. */
#pragma once

#include "mpi/ghost/offload/operations.h"

struct request {
    MPI_Request handle;
    struct operation operation;
    bool is_persistent, owns_type;
    UT_hash_handle hh;
    struct request *prev, *next; /* once the program has freed it */
};

/* These take a planned operation, and raise their errors. */
int request_begin(const struct operation *operation, MPI_Request *handle);
int request_make_persistent(const struct operation *operation, MPI_Request *handle);
int request_start(struct request *request);

/* NULL if the handle is not ours. */
struct request *request_find(MPI_Request handle);
bool requests_include_ours(int count, const MPI_Request handles[]);

/* An operation that is under way goes on. */
void request_free(struct request *request);
void requests_stop(void);
