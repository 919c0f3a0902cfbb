#include "scenario.h"

#include <stdio.h>

static void show_predefined(const char *which, MPI_Comm comm)
{
    const int keys[] = {MPI_TAG_UB, MPI_HOST, MPI_IO, MPI_WTIME_IS_GLOBAL, MPI_APPNUM, MPI_LASTUSEDCODE};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        int found, *value;
        MPI_Comm_get_attr(comm, keys[i], &value, &found);
        CHECK(found || comm != MPI_COMM_WORLD);
        if (rank == 0 && found) printf("seen key %zu of %s: %d\n", i, which, *value);
    }
}

SCENARIO(predefined_attributes)
{
    MPI_Comm copy, second_copy, part;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_dup(copy, &second_copy);
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &part);
    MPI_Add_error_class(&(int){0});
    show_predefined("the world", MPI_COMM_WORLD);
    show_predefined("a copy", copy);
    show_predefined("a copy of that", second_copy);
    show_predefined("a part", part);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&second_copy);
    MPI_Comm_free(&part);
}

struct calls {
    int copies, deletes;
    MPI_Comm comm;
};

static int count_copy(MPI_Comm comm, int key, void *state, void *value, void *copy, int *is_copied)
{
    struct calls *calls = state;
    (void)key;
    calls->copies++;
    calls->comm = comm;
    *(char **)copy = (char *)value + 1;
    *is_copied = 1;
    return MPI_SUCCESS;
}

static int count_delete(MPI_Comm comm, int key, void *value, void *state)
{
    struct calls *calls = state;
    (void)key, (void)value;
    calls->deletes++;
    calls->comm = comm;
    return MPI_SUCCESS;
}

SCENARIO(attribute_callbacks)
{
    char values[2], *value;
    int key, found;
    struct calls calls = {0};
    MPI_Comm copy;
    MPI_Comm_create_keyval(count_copy, count_delete, &key, &calls);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, values);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    CHECK(calls.copies == 1 && calls.comm == MPI_COMM_WORLD);
    MPI_Comm_get_attr(copy, key, &value, &found);
    CHECK(found && value == values + 1);
    calls.comm = MPI_COMM_NULL;
    MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
    CHECK(calls.deletes == 1 && calls.comm == MPI_COMM_WORLD);
    MPI_Comm_free_keyval(&key); /* the copy's attribute outlives it */
    MPI_Comm freed = copy;
    MPI_Comm_free(&copy);
    CHECK(calls.copies == 1 && calls.deletes == 2 && calls.comm == freed);
}

static int flavor_of(MPI_Win win)
{
    int found, *flavor;
    MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &flavor, &found);
    return found ? *flavor : -1;
}

SCENARIO(window_flavor)
{
    static int memory[1024];
    int *base;
    MPI_Win allocated, created;
    MPI_Win_allocate(sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &allocated);
    MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &created);
    CHECK_EQUAL(flavor_of(allocated), MPI_WIN_FLAVOR_ALLOCATE);
    CHECK_EQUAL(flavor_of(created), MPI_WIN_FLAVOR_CREATE);
    MPI_Win_free(&allocated);
    MPI_Win_free(&created);
}

/* A window needs the ghosts. */
static void use_a_window(void)
{
    int *base;
    MPI_Win win;
    MPI_Win_allocate(4096, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK_EQUAL(*base, (rank + size - 1) % size);
    MPI_Win_free(&win);
}

static int delete_at_end(MPI_Comm comm, int key, void *label, void *state)
{
    int has_ended;
    (void)key, (void)state;
    CHECK(comm == MPI_COMM_SELF || comm == MPI_COMM_WORLD);
    if (comm == MPI_COMM_SELF) {
        MPI_Finalized(&has_ended);
        CHECK(!has_ended);
        use_a_window();
    }
    if (rank == 0) printf("seen deleted: %s\n", (const char *)label);
    fflush(stdout);
    return MPI_SUCCESS;
}

SCENARIO(attributes_at_the_end)
{
    int keys[3];
    for (int i = 0; i < 3; i++) MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_at_end, &keys[i], NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keys[1], "first of self");
    MPI_Comm_set_attr(MPI_COMM_SELF, keys[2], "second of self");
    MPI_Comm_set_attr(MPI_COMM_SELF, keys[0], "third of self");
    MPI_Comm_set_attr(MPI_COMM_WORLD, keys[0], "first of the world");
    MPI_Comm_set_attr(MPI_COMM_WORLD, keys[1], "second of the world");
    MPI_Comm_delete_attr(MPI_COMM_SELF, keys[2]);
    MPI_Comm_free_keyval(&keys[1]);
}
