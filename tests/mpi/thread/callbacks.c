/* The program's functions that MPI calls, and that call MPI in turn. */
#include "outside.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int calls;

static void call_mpi(void)
{
    int own;
    MPI_Comm_rank(MPI_COMM_WORLD, &own);
    CHECK_EQUAL(own, rank);
}

static void add(void *from, void *to, int *count, MPI_Datatype *type)
{
    int bytes;
    MPI_Type_size(*type, &bytes);
    CHECK_EQUAL(bytes, sizeof(int));
    call_mpi();
    calls += gettid() != getpid();
    for (int i = 0; i < *count; i++) ((int *)to)[i] += ((int *)from)[i];
}

SCENARIO(own_operation)
{
    MPI_Request request;
    MPI_Op op;
    int *out = series(LARGE, 1, 1), *in = series(LARGE, -1, 0), calls_on_other_threads;
    calls = 0;
    MPI_Op_create(add, true, &op);
    await_earlier_ranks();
    MPI_Iallreduce(out, in, LARGE, MPI_INT, op, MPI_COMM_WORLD, &request);
    admit_next_rank();
    await_series(in, LARGE, size, size);
    meet_outside();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(&(int){calls}, &calls_on_other_threads, 1, MPI_INT, op, MPI_COMM_WORLD);
    CHECK(calls_on_other_threads > 0);
    MPI_Op_free(&op);
    free(out);
    free(in);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm, (void)key, (void)value, (void)unused;
    calls++;
    return MPI_Barrier(MPI_COMM_WORLD);
}

SCENARIO(attribute_callback)
{
    MPI_Comm comm;
    int key;
    calls = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
    MPI_Comm_free_keyval(&key);
    CHECK_EQUAL(calls, 1);
}

static void on_error(MPI_Comm *comm, int *code, ...)
{
    int class;
    (void)comm;
    call_mpi();
    MPI_Error_class(*code, &class);
    CHECK_EQUAL(class, MPI_ERR_RANK);
    calls++;
}

/* The engine looks at a large message's arguments before MPI does. */
SCENARIO(error_handler)
{
    MPI_Errhandler handler;
    int *out = series(LARGE, 0, 0);
    calls = 0;
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    CHECK(MPI_Send(out, LARGE, MPI_INT, size, 0, MPI_COMM_WORLD) != MPI_SUCCESS || HANDLERS_HIDE_ERRORS);
    CHECK_EQUAL(calls, 1);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    free(out);
}
