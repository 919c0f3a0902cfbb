/* Open MPI's Fortran routines for attributes, keys and new error handlers go straight to its internals, past
 * the C functions that we wrap. These stand in for them, under either engine. */
#include "mpi/failure.h"
#include "mpi/ghost/disguise/attributes.h"
#include "mpi/ghost/disguise/environment.h"
#include "mpi/ghost/disguise/errors.h"
#include "mpi/ghost/disguise/keyvals.h"
#include "mpi/ghost/disguise/world.h"
#include "mpi/profilers.h"
#include "mpi/turn.h"

#ifdef OPEN_MPI
#include <dlfcn.h>
#include <link.h>
#include <string.h>

typedef void getter(const MPI_Fint *object, const MPI_Fint *key, void *value, void *found, MPI_Fint *status);
typedef void setter(const MPI_Fint *object, const MPI_Fint *key, void *value, MPI_Fint *status);
typedef void key_maker(any_function *copy, any_function *delete, MPI_Fint *key, void *state,
                       MPI_Fint *status);
typedef void handler_maker(any_function *function, MPI_Fint *handler, MPI_Fint *status);
typedef void copy_callback(const MPI_Fint *comm, const MPI_Fint *key, void *state, void *value, void *copy,
                           void *is_copied, MPI_Fint *status);
typedef void delete_callback(const MPI_Fint *comm, const MPI_Fint *key, void *value, void *state,
                             MPI_Fint *status);

static int find_bindings(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    if (!strstr(basename(object->dlpi_name), "_mpifh")) return 0;
    *(const char **)path = object->dlpi_name;
    return 1;
}

/* Not by RTLD_NEXT, which misses the bindings when a plug-in has loaded them. */
static void *original(void *_Atomic *cache, const char *name)
{
    const char *path = NULL;
    if (!*cache && dl_iterate_phdr(find_bindings, &path))
        *cache = dlsym(dlopen(path, RTLD_LAZY | RTLD_NOLOAD), name);
    if (!*cache) end_job("cannot find %s; link the program with Open MPI's libmpi_mpifh", name);
    return *cache;
}

static MPI_Comm comm_of(const MPI_Fint *handle)
{
    return comm_behind(mpi.Comm_f2c(*handle));
}

/* An invalid handle stays as it is, for Open MPI to refuse. */
static MPI_Fint handle_of(MPI_Comm comm, const MPI_Fint *given)
{
    return comm ? mpi.Comm_c2f(comm) : *given;
}

/* Returns whether the value is the size of the universe. */
static bool get_from_holder(getter *get, const MPI_Fint *comm, const MPI_Fint *key, void *value, void *found,
                            MPI_Fint *status)
{
    get(&(MPI_Fint){handle_of(attribute_holder(comm_of(comm), *key), comm)}, key, value, found, status);
    return *status == MPI_SUCCESS && *key == MPI_UNIVERSE_SIZE && *(const MPI_Fint *)found;
}

static void get_of_comm(getter *get, const MPI_Fint *comm, const MPI_Fint *key, MPI_Aint *value, void *found,
                        MPI_Fint *status)
{
    if (get_from_holder(get, comm, key, value, found, status)) *value = universe_as_known((int)*value);
}

static void get_integer_of_comm(getter *get, const MPI_Fint *comm, const MPI_Fint *key, MPI_Fint *value,
                                void *found, MPI_Fint *status)
{
    if (get_from_holder(get, comm, key, value, found, status)) *value = universe_as_known(*value);
}

static void get_of_window(getter *get, const MPI_Fint *win, const MPI_Fint *key, void *value, void *found,
                          MPI_Fint *status)
{
    get(win, key, value, found, status);
    if (*status != MPI_SUCCESS || *key != MPI_WIN_CREATE_FLAVOR) return;
    const int *flavor = disguised_flavor(mpi.Win_f2c(*win));
    if (flavor) *(MPI_Aint *)value = *flavor;
}

static void set_of_comm(setter *set, const MPI_Fint *comm, const MPI_Fint *key, void *value, MPI_Fint *status)
{
    set(&(MPI_Fint){handle_of(comm_of(comm), comm)}, key, value, status);
    if (*status == MPI_SUCCESS) keyval_note_set(comm_of(comm), *key);
}

static void on_copy(const MPI_Fint *comm, const MPI_Fint *key, void *state, void *value, void *copy,
                    void *is_copied, MPI_Fint *status)
{
    copy_callback *callback = (copy_callback *)keyval_callbacks(*key).copy;
    callback(&(MPI_Fint){fortran_comm_as_known(*comm)}, key, state, value, copy, is_copied, status);
}

static void on_delete(const MPI_Fint *comm, const MPI_Fint *key, void *value, void *state, MPI_Fint *status)
{
    delete_callback *callback = (delete_callback *)keyval_callbacks(*key).delete;
    callback(&(MPI_Fint){fortran_comm_as_known(*comm)}, key, value, state, status);
}

static void make_comm_key(key_maker *make, any_function *copy, any_function *delete, MPI_Fint *key,
                          void *state, MPI_Fint *status)
{
    if (!world_is_disguised()) {
        make(copy, delete, key, state, status);
        return;
    }
    make((any_function *)on_copy, (any_function *)on_delete, key, state, status);
    if (*status == MPI_SUCCESS) keyval_remember(*key, (struct key_callbacks){.copy = copy, .delete = delete});
}

static void make_comm_handler(handler_maker *make, any_function *function, MPI_Fint *handler,
                              MPI_Fint *status)
{
    make(error_relay(function, true), handler, status);
}

#define UNCHANGED(function, ...) function(__VA_ARGS__)
#define APPLY(how, ...) how(__VA_ARGS__)

/* All but the last, which is the status. */
#define PARAMETERS_getter const MPI_Fint *object, const MPI_Fint *key, void *value, void *found
#define ARGUMENTS_getter object, key, value, found
#define PARAMETERS_setter const MPI_Fint *object, const MPI_Fint *key, void *value
#define ARGUMENTS_setter object, key, value
#define PARAMETERS_key_maker any_function *copy, any_function *delete, MPI_Fint *key, void *state
#define ARGUMENTS_key_maker copy, delete, key, state
#define PARAMETERS_handler_maker any_function *function, MPI_Fint *handler
#define ARGUMENTS_handler_maker function, handler

/* It hides a linked profiler's function of that name. */
#define ENTRY(type, name, symbol)                                      \
    void symbol(PARAMETERS_##type, MPI_Fint *status)                   \
    {                                                                  \
        library_prepare();                                             \
        __typeof__(type) *theirs = profiler_function(__func__);        \
        (theirs ? theirs : ompi_##name##_f)(ARGUMENTS_##type, status); \
    }

/* `use mpi_f08` calls ompi_NAME_f. The others call the name as their compiler spells it. */
#define STAND_IN(type, name, NAME, how)                         \
    void ompi_##name##_f(PARAMETERS_##type, MPI_Fint *status)   \
    {                                                           \
        static void *_Atomic cache;                             \
        __typeof__(type) *routine = original(&cache, __func__); \
        MPI_Fint result = MPI_SUCCESS;                          \
        turn_enter();                                           \
        APPLY(how, routine, ARGUMENTS_##type, &result);         \
        turn_leave();                                           \
        if (status) *status = result;                           \
    }                                                           \
    ENTRY(type, name, mpi_##name)                               \
    ENTRY(type, name, mpi_##name##_)                            \
    ENTRY(type, name, mpi_##name##__)                           \
    ENTRY(type, name, MPI_##NAME)                               \
    __attribute__((alias("ompi_" #name "_f"))) type pmpi_##name, pmpi_##name##_, pmpi_##name##__, PMPI_##NAME

STAND_IN(getter, comm_get_attr, COMM_GET_ATTR, get_of_comm);
STAND_IN(getter, attr_get, ATTR_GET, get_integer_of_comm);
STAND_IN(getter, win_get_attr, WIN_GET_ATTR, get_of_window);
STAND_IN(getter, type_get_attr, TYPE_GET_ATTR, UNCHANGED);
STAND_IN(setter, comm_set_attr, COMM_SET_ATTR, set_of_comm);
STAND_IN(setter, attr_put, ATTR_PUT, set_of_comm);
STAND_IN(setter, win_set_attr, WIN_SET_ATTR, UNCHANGED);
STAND_IN(setter, type_set_attr, TYPE_SET_ATTR, UNCHANGED);
STAND_IN(key_maker, comm_create_keyval, COMM_CREATE_KEYVAL, make_comm_key);
STAND_IN(key_maker, keyval_create, KEYVAL_CREATE, make_comm_key);
STAND_IN(key_maker, win_create_keyval, WIN_CREATE_KEYVAL, UNCHANGED);
STAND_IN(key_maker, type_create_keyval, TYPE_CREATE_KEYVAL, UNCHANGED);
STAND_IN(handler_maker, comm_create_errhandler, COMM_CREATE_ERRHANDLER, make_comm_handler);
STAND_IN(handler_maker, win_create_errhandler, WIN_CREATE_ERRHANDLER, UNCHANGED);
STAND_IN(handler_maker, file_create_errhandler, FILE_CREATE_ERRHANDLER, UNCHANGED);

#endif
