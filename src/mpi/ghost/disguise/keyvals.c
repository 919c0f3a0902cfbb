/* The program may free a key while attributes still use it, and MPI does not say when the last has gone. So a
 * record stays until MPI gives its number out again. */
#include "mpi/ghost/disguise/keyvals.h"

#include "base/containers.h"
#include "base/thread.h"
#include "mpi/ghost/crew.h"
#include "mpi/ghost/disguise/world.h"

#include <stdint.h>

struct keyval {
    int key;
    struct key_callbacks callbacks;
    uint64_t set_on_self, set_on_world; /* the count of `sets` at the time; 0 if there is no attribute */
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct keyval *keyvals;
static uint64_t sets;

static struct keyval *find(int key)
{
    struct keyval *keyval;
    HASH_FIND_INT(keyvals, &key, keyval);
    return keyval;
}

void keyval_remember(int key, struct key_callbacks callbacks)
{
    HOLDING(&lock);
    struct keyval *keyval = find(key);
    if (!keyval) {
        keyval = must_allocate(1, sizeof *keyval);
        keyval->key = key;
        HASH_ADD_INT(keyvals, key, keyval);
        if (!keyval->hh.tbl) end_job("out of memory");
    }
    keyval->callbacks = callbacks;
}

struct key_callbacks keyval_callbacks(int key)
{
    HOLDING(&lock);
    const struct keyval *keyval = find(key);
    return keyval ? keyval->callbacks : (struct key_callbacks){0};
}

static uint64_t *time_of_set(struct keyval *keyval, MPI_Comm comm)
{
    return comm == MPI_COMM_SELF ? &keyval->set_on_self : &keyval->set_on_world;
}

static void note(MPI_Comm comm, int key, bool is_set)
{
    if (comm != MPI_COMM_SELF && comm != program_world) return;
    HOLDING(&lock);
    struct keyval *keyval = find(key);
    if (keyval && keyval->callbacks.delete) *time_of_set(keyval, comm) = is_set ? ++sets : 0;
}

void keyval_note_set(MPI_Comm comm, int key)
{
    note(comm, key, true);
}

static int newest_key(MPI_Comm comm)
{
    int key = MPI_KEYVAL_INVALID;
    uint64_t newest = 0;
    HOLDING(&lock);
    for (struct keyval *keyval = keyvals; keyval; keyval = keyval->hh.next)
        if (*time_of_set(keyval, comm) > newest) {
            newest = *time_of_set(keyval, comm);
            key = keyval->key;
        }
    return key;
}

void keyvals_delete_attributes(MPI_Comm comm)
{
    for (int key; (key = newest_key(comm)) != MPI_KEYVAL_INVALID;) {
        note(comm, key, false); /* even if its callback fails */
        mpi.Comm_delete_attr(comm, key);
    }
}

static int on_copy(MPI_Comm comm, int key, void *state, void *value, void *copy, int *is_copied)
{
    MPI_Comm_copy_attr_function *callback = (MPI_Comm_copy_attr_function *)keyval_callbacks(key).copy;
    return callback ? callback(comm_as_known(comm), key, state, value, copy, is_copied) : MPI_ERR_KEYVAL;
}

static int on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    MPI_Comm_delete_attr_function *callback = (MPI_Comm_delete_attr_function *)keyval_callbacks(key).delete;
    return callback ? callback(comm_as_known(comm), key, value, state) : MPI_ERR_KEYVAL;
}

static int create_keyval(MPI_Comm_copy_attr_function *copy, MPI_Comm_delete_attr_function *delete, int *key,
                         void *state)
{
    /* In the standard ABI, MPI_COMM_DUP_FN is a number that cannot be called. */
    bool is_programs = copy && copy != MPI_COMM_DUP_FN;
    int status = mpi.Comm_create_keyval(is_programs ? on_copy : copy, delete ? on_delete : NULL, key, state);
    if (status == MPI_SUCCESS)
        keyval_remember(
            *key, (struct key_callbacks){.copy = (any_function *)copy, .delete = (any_function *)delete});
    return status;
}

static int set_attribute(MPI_Comm comm, int key, void *value)
{
    int status = mpi.Comm_set_attr(comm, key, value);
    if (status == MPI_SUCCESS) keyval_note_set(comm, key);
    return status;
}

static int delete_attribute(MPI_Comm comm, int key)
{
    int status = mpi.Comm_delete_attr(comm, key);
    if (status == MPI_SUCCESS) note(comm, key, false);
    return status;
}

void keyvals_start(void)
{
    hooks.Comm_create_keyval = hooks.Keyval_create = create_keyval;
    hooks.Comm_set_attr = hooks.Attr_put = set_attribute;
    hooks.Comm_delete_attr = hooks.Attr_delete = delete_attribute;
}
