#include "scenario.h"

#include <stddef.h>

static int calls, other_calls, last_code;
static MPI_Comm last_comm;
static MPI_Win last_window;

static void on_error(MPI_Comm *comm, int *code, ...)
{
    calls++;
    last_comm = *comm;
    last_code = *code;
}

static void on_other_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    other_calls++;
}

static void on_window_error(MPI_Win *win, int *code, ...)
{
    calls++;
    last_window = *win;
    last_code = *code;
}

/* The handler has to outlive its handle. */
static void handle_with(MPI_Comm comm, MPI_Comm_errhandler_function *function)
{
    MPI_Errhandler handler, current;
    MPI_Comm_create_errhandler(function, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Comm_get_errhandler(comm, &current);
    CHECK(current == handler);
    MPI_Errhandler_free(&current);
    MPI_Errhandler_free(&handler);
}

/* Or -1, unless there has been just one call since the last time. */
static int class_of_only_call(void)
{
    int class = -1;
    if (calls == 1) MPI_Error_class(last_code, &class);
    calls = 0;
    return class;
}

/* In the world, the first rank that does not exist would be a valid one if ghosts counted. */
static void check_bad_send_is_handled(MPI_Comm comm)
{
    CHECK(MPI_Send(NULL, 0, MPI_INT, size, 0, comm) != MPI_SUCCESS || HANDLERS_HIDE_ERRORS);
    CHECK_EQUAL(class_of_only_call(), MPI_ERR_RANK);
    CHECK(last_comm == comm);
}

SCENARIO(errors_on_world)
{
    handle_with(MPI_COMM_WORLD, on_error);
    check_bad_send_is_handled(MPI_COMM_WORLD);
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
    CHECK(class_of_only_call() == MPI_ERR_OTHER && last_comm == MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

/* MPI 4 moved these from the world to MPI_COMM_SELF. */
SCENARIO(errors_without_communicator)
{
    handle_with(MPI_COMM_WORLD, on_error);
    handle_with(MPI_COMM_SELF, on_error);
    CHECK(MPI_Type_size(MPI_DATATYPE_NULL, &(int){0}) != MPI_SUCCESS || HANDLERS_HIDE_ERRORS);
    CHECK_EQUAL(class_of_only_call(), MPI_ERR_TYPE);
    CHECK(last_comm == MPI_COMM_WORLD || last_comm == MPI_COMM_SELF);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

SCENARIO(freeing_the_world)
{
    MPI_Comm world = MPI_COMM_WORLD;
    handle_with(MPI_COMM_WORLD, on_error);
    handle_with(MPI_COMM_SELF, on_error);
    CHECK(MPI_Comm_free(&world) != MPI_SUCCESS || HANDLERS_HIDE_ERRORS);
    CHECK(class_of_only_call() == MPI_ERR_COMM);
    /* The same MPIs raise this one on MPI_COMM_SELF. */
    CHECK(last_comm == MPI_COMM_WORLD || (HANDLERS_HIDE_ERRORS && last_comm == MPI_COMM_SELF));
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

SCENARIO(handlers_are_inherited)
{
    MPI_Comm copy, part;
    handle_with(MPI_COMM_WORLD, on_error);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &part);
    handle_with(MPI_COMM_WORLD, on_other_error);
    check_bad_send_is_handled(copy);
    check_bad_send_is_handled(part);
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
    CHECK(other_calls == 1 && calls == 0);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&part);
}

SCENARIO(errors_on_self_and_intercommunicator)
{
    MPI_Comm half, between;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between);
    handle_with(between, on_error);
    handle_with(MPI_COMM_SELF, on_error);
    check_bad_send_is_handled(between);
    check_bad_send_is_handled(MPI_COMM_SELF);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_free(&between);
    MPI_Comm_free(&half);
}

SCENARIO(errors_on_window)
{
    int *base;
    MPI_Win win;
    MPI_Errhandler handler;
    MPI_Win_allocate(4096, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    MPI_Win_create_errhandler(on_window_error, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_lock_all(0, win);
    CHECK(MPI_Put(&rank, 1, MPI_INT, size, 0, 1, MPI_INT, win) != MPI_SUCCESS || HANDLERS_HIDE_ERRORS);
    CHECK(class_of_only_call() == MPI_ERR_RANK && last_window == win);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

/* More handlers than there are relays. */
SCENARIO(many_handlers)
{
    for (int i = 0; i < 200; i++) handle_with(MPI_COMM_WORLD, on_error);
    check_bad_send_is_handled(MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}
