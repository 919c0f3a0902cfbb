/* MPI keeps the handlers itself, so it sees to their inheritance and their lifetime. A handler's function
 * gets no state, and MPICH holds its lock while it runs, so it cannot ask whose it is. Hence each of the
 * program's functions has a relay of its own. */
#include "mpi/ghost/disguise/errors.h"

#include "base/bytes.h"
#include "base/log.h"
#include "base/thread.h"
#include "mpi/failure.h"
#include "mpi/ghost/disguise/world.h"

#include <stdarg.h>
#include <stdlib.h>

/* clang-format off */
#define EIGHT(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
/* Numbers in octal. */
#define EACH_RELAY(each) \
    EIGHT(each, 00) EIGHT(each, 01) EIGHT(each, 02) EIGHT(each, 03) \
    EIGHT(each, 04) EIGHT(each, 05) EIGHT(each, 06) EIGHT(each, 07)
/* clang-format on */

enum { RELAYS = 64 };

typedef void handler_function(void *comm, int *code, ...);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct target {
    any_function *function;
    bool takes_fortran_handle;
} targets[RELAYS];

/* Open MPI gives a C function the name of the call as well. */
static void call_target(const struct target *target, void *comm, int *code, const char *call)
{
    handler_function *function = (handler_function *)target->function;
    if (target->takes_fortran_handle)
        function(&(MPI_Fint){fortran_comm_as_known(*(MPI_Fint *)comm)}, code);
    else
        function(&(MPI_Comm){comm_as_known(*(MPI_Comm *)comm)}, code, call, NULL);
}

#define DEFINE_RELAY(number)                                                   \
    static void relay_##number(void *comm, int *code, ...)                     \
    {                                                                          \
        va_list rest;                                                          \
        va_start(rest, code);                                                  \
        call_target(&targets[number], comm, code, va_arg(rest, const char *)); \
        va_end(rest);                                                          \
    }
#define NAME_RELAY(number) relay_##number,

EACH_RELAY(DEFINE_RELAY)
static handler_function *const relays[RELAYS] = {EACH_RELAY(NAME_RELAY)};

any_function *error_relay(any_function *function, bool takes_fortran_handle)
{
    if (!function || !world_is_disguised()) return function;
    HOLDING(&lock);
    for (size_t i = 0; i < COUNT(targets); i++) {
        if (!targets[i].function) targets[i] = (struct target){function, takes_fortran_handle};
        if (targets[i].function == function && targets[i].takes_fortran_handle == takes_fortran_handle)
            return (any_function *)relays[i];
    }
    log_warning("the program has over %d error-handling functions; the others get a handle of the world that "
                "works, but does not equal MPI_COMM_WORLD",
                RELAYS);
    return function;
}

static int create_handler(MPI_Comm_errhandler_function *function, MPI_Errhandler *handler)
{
    any_function *relay = error_relay((any_function *)function, false);
    return mpi.Comm_create_errhandler((MPI_Comm_errhandler_function *)relay, handler);
}

#ifdef HAS_MPIX_Comm_create_errhandler_x /* which MPICH's Fortran bindings call */
struct closure {
    MPIX_Comm_errhandler_function_x *function;
    MPIX_Destructor_function *destructor;
    void *state;
};

static void call_closure(MPI_Comm comm, int code, void *state)
{
    const struct closure *closure = state;
    closure->function(comm_as_known(comm), code, closure->state);
}

static void free_closure(void *state)
{
    struct closure *closure = state;
    if (closure->destructor) closure->destructor(closure->state);
    free(closure);
}

static int create_handler_with_state(MPIX_Comm_errhandler_function_x *function,
                                     MPIX_Destructor_function *destructor, void *state,
                                     MPI_Errhandler *handler)
{
    if (!function) return mpi.MPIX_Comm_create_errhandler_x(function, destructor, state, handler);
    struct closure *closure = must_allocate(1, sizeof *closure);
    *closure = (struct closure){function, destructor, state};
    int status = mpi.MPIX_Comm_create_errhandler_x(call_closure, free_closure, closure, handler);
    if (status != MPI_SUCCESS) free(closure);
    return status;
}
#endif

/* MPI raises errors that belong to no communicator on the true world. */
static int set_handler(MPI_Comm comm, MPI_Errhandler handler)
{
    int status = mpi.Comm_set_errhandler(comm, handler);
    if (status == MPI_SUCCESS && comm == program_world) mpi.Comm_set_errhandler(MPI_COMM_WORLD, handler);
    return status;
}

/* The launcher may have chosen one. */
static void inherit_initial_handler(void)
{
    MPI_Errhandler initial, current;
    mpi.Comm_get_errhandler(MPI_COMM_WORLD, &initial);
    mpi.Comm_get_errhandler(program_world, &current);
    if (current != initial) mpi.Comm_set_errhandler(program_world, initial);
    mpi.Errhandler_free(&initial);
    mpi.Errhandler_free(&current);
}

void errors_start(void)
{
    inherit_initial_handler();
    hooks.Comm_create_errhandler = create_handler;
    hooks.Comm_set_errhandler = set_handler;
#ifdef HAS_MPIX_Comm_create_errhandler_x
    hooks.MPIX_Comm_create_errhandler_x = create_handler_with_state;
#endif
#if defined(MPICH) && defined(HAS_MPI_Errhandler_create) /* Open MPI's call the new names */
    hooks.Errhandler_create = create_handler;
    hooks.Errhandler_set = set_handler;
#endif
}
