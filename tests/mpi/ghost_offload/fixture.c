#include "fixture.h"

#include <stdarg.h>
#include <stdlib.h>

bool is_sender;
int partner;
MPI_Comm comm;
int *mapped, *unmapped;

static MPI_Win window;

MPI_Info info_of(const char *key, ...)
{
    MPI_Info info;
    va_list rest;
    MPI_Info_create(&info);
    va_start(rest, key);
    for (; key; key = va_arg(rest, const char *)) MPI_Info_set(info, key, va_arg(rest, const char *));
    va_end(rest);
    return info;
}

MPI_Comm world_with(MPI_Info info)
{
    MPI_Comm world;
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &world);
    MPI_Info_free(&info);
    return world;
}

MPI_Comm node_with(MPI_Info info)
{
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, info, &node);
    MPI_Info_free(&info);
    return node;
}

void set_up(void)
{
    CHECK(size % 2 == 0);
    is_sender = rank < size / 2;
    partner = (rank + size / 2) % size;
    MPI_Comm node = node_with(info_of("shmbuf_regist", "true", NULL));
    MPI_Win_allocate_shared(ARENA * sizeof(int), sizeof(int), MPI_INFO_NULL, node, (void *)&mapped, &window);
    MPI_Comm_free(&node);
    CHECK((unmapped = calloc(ARENA, sizeof(int))));
    comm = world_with(info_of(PROMISES, NULL));
}

void tear_down(void)
{
    if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
    MPI_Win_free(&window);
    free(unmapped);
}

void fill(int *buffer, int count, int seed)
{
    for (int i = 0; i < count; i++) buffer[i] = 1009 * seed + i;
}

bool holds(const volatile int *buffer, int count, int seed)
{
    for (int i = 0; i < count; i++)
        if (buffer[i] != 1009 * seed + i) return false;
    return true;
}

void check_status(const MPI_Status *status, int source, int tag, int count)
{
    int received, cancelled;
    MPI_Get_count(status, MPI_INT, &received);
    MPI_Test_cancelled(status, &cancelled);
    CHECK_EQUAL(status->MPI_SOURCE, source);
    CHECK_EQUAL(status->MPI_TAG, tag);
    CHECK_EQUAL(received, count);
    CHECK(!cancelled);
}

int class_of(int error)
{
    int class;
    MPI_Error_class(error, &class);
    return class;
}

/* The receiver has left MPI before there is a message. */
void move_while_outside(MPI_Comm through, int count)
{
    static int seed;
    MPI_Request request;
    fill(mapped, count, is_sender ? ++seed : -++seed);
    if (is_sender) {
        stay_outside();
        MPI_Isend(mapped, count, MPI_INT, partner, 0, through, &request);
        stay_outside();
    } else {
        MPI_Irecv(mapped, count, MPI_INT, partner, 0, through, &request);
        release(partner);
        while (!holds(mapped, count, seed)) doze();
        release(partner);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
