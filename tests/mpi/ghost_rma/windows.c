#include "windows.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct cells cells_make(MPI_Comm comm, int count, const char *key, const char *value)
{
    struct cells cells;
    MPI_Info info;
    MPI_Info_create(&info);
    if (key) MPI_Info_set(info, key, value);
    MPI_Win_allocate(count * (MPI_Aint)sizeof(long), sizeof(long), info, comm, &cells.own, &cells.win);
    MPI_Info_free(&info);
    for (int i = 0; i < count; i++) cells.own[i] = 0;
    MPI_Barrier(comm);
    return cells;
}

struct cells cells_default(void)
{
    return cells_make(MPI_COMM_WORLD, CELLS, NULL, NULL);
}

long cell_read(struct cells cells, int index)
{
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, cells.win);
    long value = cells.own[index];
    MPI_Win_unlock(rank, cells.win);
    return value;
}

void cell_put(MPI_Win win, int target, int index, long value)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
    MPI_Put(&value, 1, MPI_LONG, target, index, 1, MPI_LONG, win);
    MPI_Win_unlock(target, win);
}

long cell_add(MPI_Win win, int target, int index, long value)
{
    long old;
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, win);
    MPI_Fetch_and_op(&value, &old, MPI_LONG, target, index, MPI_SUM, win);
    MPI_Win_unlock(target, win);
    return old;
}

bool is_served(MPI_Win win)
{
    MPI_Info info;
    char value[8] = "";
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, "async_config", sizeof value - 1, value, &(int){0});
    MPI_Info_free(&info);
    return strcmp(value, "on") == 0;
}

MPI_Group group_of_one(int member)
{
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &member, &group);
    MPI_Group_free(&world);
    return group;
}

int next_rank(void)
{
    return (rank + 1) % size;
}

int previous_rank(void)
{
    return (rank + size - 1) % size;
}

void hold_against(int contender)
{
    release(contender);
    usleep(30000);
    CHECK(mkdir("finished", 0700) == 0);
}

void check_holder_has_finished(void)
{
    CHECK(rmdir("finished") == 0);
}
