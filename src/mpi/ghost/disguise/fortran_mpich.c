/* MPICH's Fortran bindings reach attributes through functions of their own, which are not in mpi.h and so
 * have no generated wrapper. These stand in for them, under either engine. Handles are the same in both
 * languages. */
#include "mpi/ghost/disguise/attributes.h"
#include "mpi/ghost/disguise/environment.h"
#include "mpi/ghost/disguise/keyvals.h"
#include "mpi/ghost/disguise/world.h"
#include "mpi/turn.h"

#ifdef MPICH

/* A predefined key is one more in Fortran, where it yields the value instead of its address. */
enum { FORTRAN_WIN_CREATE_FLAVOR = MPI_WIN_CREATE_FLAVOR + 1, FORTRAN_UNIVERSE_SIZE = MPI_UNIVERSE_SIZE + 1 };

/* `kind` says whether a value is a pointer or an integer, and of what width. */
typedef int getter(int object, int key, void *value, int *found, int kind);
typedef int setter(int object, int key, void *value, int kind);
typedef int copy_proxy(any_function *callback, int object, int key, void *state, int kind, void *value,
                       void **copy, int *is_copied);
typedef int delete_proxy(any_function *callback, int object, int key, int kind, void *value, void *state);

static getter *get_of_comm, *get_of_type, *get_of_window;
static setter *set_of_comm, *set_of_type, *set_of_window;
static void (*set_proxies)(int key, copy_proxy *copy, delete_proxy *delete);

/* After library.c has found the library. */
__attribute__((constructor(102))) static void find_originals(void)
{
    get_of_comm = library_symbol("MPII_Comm_get_attr");
    get_of_type = library_symbol("MPII_Type_get_attr");
    get_of_window = library_symbol("MPII_Win_get_attr");
    set_of_comm = library_symbol("MPII_Comm_set_attr");
    set_of_type = library_symbol("MPII_Type_set_attr");
    set_of_window = library_symbol("MPII_Win_set_attr");
    set_proxies = library_symbol("MPII_Keyval_set_proxy");
}

static int get_in_turn(getter *get, int object, int key, void *value, int *found, int kind)
{
    turn_enter();
    int status = get(object, key, value, found, kind);
    turn_leave();
    return status;
}

static int set_in_turn(setter *set, int object, int key, void *value, int kind)
{
    turn_enter();
    int status = set(object, key, value, kind);
    turn_leave();
    return status;
}

/* MPICH shows the predefined attributes on every communicator. */
int MPII_Comm_get_attr(MPI_Comm comm, int key, void *value, int *found, int kind)
{
    int status = get_in_turn(get_of_comm, comm_behind(comm), key, value, found, kind);
    if (status == MPI_SUCCESS && key == FORTRAN_UNIVERSE_SIZE && *found)
        *(MPI_Aint *)value = universe_as_known((int)*(MPI_Aint *)value);
    return status;
}

int MPII_Type_get_attr(MPI_Datatype type, int key, void *value, int *found, int kind)
{
    return get_in_turn(get_of_type, type, key, value, found, kind);
}

int MPII_Win_get_attr(MPI_Win win, int key, void *value, int *found, int kind)
{
    int status = get_in_turn(get_of_window, win, key, value, found, kind);
    const int *flavor =
        status == MPI_SUCCESS && key == FORTRAN_WIN_CREATE_FLAVOR ? disguised_flavor(win) : NULL;
    if (flavor) *(MPI_Aint *)value = *flavor;
    return status;
}

int MPII_Comm_set_attr(MPI_Comm comm, int key, void *value, int kind)
{
    int status = set_in_turn(set_of_comm, comm_behind(comm), key, value, kind);
    if (status == MPI_SUCCESS) keyval_note_set(comm_behind(comm), key);
    return status;
}

int MPII_Type_set_attr(MPI_Datatype type, int key, void *value, int kind)
{
    return set_in_turn(set_of_type, type, key, value, kind);
}

int MPII_Win_set_attr(MPI_Win win, int key, void *value, int kind)
{
    return set_in_turn(set_of_window, win, key, value, kind);
}

static int copy_by_proxy(any_function *ours, MPI_Comm comm, int key, void *state, int kind, void *value,
                         void **copy, int *is_copied)
{
    (void)ours;
    struct key_callbacks callbacks = keyval_callbacks(key);
    copy_proxy *proxy = (copy_proxy *)callbacks.copy_proxy;
    return proxy(callbacks.copy, comm_as_known(comm), key, state, kind, value, copy, is_copied);
}

static int delete_by_proxy(any_function *ours, MPI_Comm comm, int key, int kind, void *value, void *state)
{
    (void)ours;
    struct key_callbacks callbacks = keyval_callbacks(key);
    delete_proxy *proxy = (delete_proxy *)callbacks.delete_proxy;
    return proxy(callbacks.delete, comm_as_known(comm), key, kind, value, state);
}

/* The bindings create a key as C does, and then say how its callbacks are to be called. */
void MPII_Keyval_set_proxy(int key, copy_proxy *copy, delete_proxy *delete)
{
    struct key_callbacks callbacks = keyval_callbacks(key);
    if (callbacks.copy || callbacks.delete) {
        callbacks.copy_proxy = (any_function *)copy;
        callbacks.delete_proxy = (any_function *)delete;
        keyval_remember(key, callbacks);
        copy = copy_by_proxy;
        delete = delete_by_proxy;
    }
    turn_enter();
    set_proxies(key, copy, delete);
    turn_leave();
}

#endif
