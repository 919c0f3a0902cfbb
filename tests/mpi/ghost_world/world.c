/* The world as a program sees it. Every scenario holds for the plain MPI too. Lines that start with "seen"
 * tell what the MPI is free to choose. */
#include "scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int sum_over(MPI_Comm comm)
{
    int sum;
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comm);
    return sum;
}

SCENARIO(world_size)
{
    CHECK_EQUAL(sum_over(MPI_COMM_WORLD), size);
    if (rank == 0) printf("seen size %d\n", size);
}

SCENARIO(launch_ranks)
{
    const char *launched = getenv("PMI_RANK");
    printf("rank %d was launched as %s\n", rank, launched ? launched : getenv("OMPI_COMM_WORLD_RANK"));
}

SCENARIO(name_and_handle)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length, likeness;
    MPI_Comm copy;
    MPI_Comm_get_name(MPI_COMM_WORLD, name, &length);
    CHECK(strcmp(name, "MPI_COMM_WORLD") == 0);
    MPI_Comm_set_name(MPI_COMM_WORLD, "renamed");
    MPI_Comm_get_name(MPI_COMM_WORLD, name, &length);
    CHECK(strcmp(name, "renamed") == 0);
    CHECK(MPI_Comm_f2c(MPI_Comm_c2f(MPI_COMM_WORLD)) == MPI_COMM_WORLD);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_compare(MPI_COMM_WORLD, copy, &likeness);
    CHECK_EQUAL(likeness, MPI_CONGRUENT);
    MPI_Comm_free(&copy);
}

SCENARIO(derived_communicators)
{
    MPI_Comm node, ring, created;
    MPI_Group group;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &(int){1}, 0, &ring);
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &created);
    CHECK_EQUAL(sum_over(node), size);
    CHECK_EQUAL(sum_over(ring), size);
    CHECK_EQUAL(sum_over(created), size);
    MPI_Group_free(&group);
    MPI_Comm_free(&node);
    MPI_Comm_free(&ring);
    MPI_Comm_free(&created);
}

SCENARIO(file_on_world)
{
    const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, next = (rank + 1) % size;
    int value;
    MPI_File file;
    MPI_Offset length;
    CHECK_EQUAL(MPI_File_open(MPI_COMM_WORLD, "shared-file", mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof value, &(int){100 + rank}, 1, MPI_INT,
                          MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
    MPI_File_get_size(file, &length);
    MPI_File_read_at_all(file, next * (MPI_Offset)sizeof value, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(length, size * sizeof value);
    CHECK_EQUAL(value, 100 + next);
    CHECK_EQUAL(MPI_File_close(&file), MPI_SUCCESS);
}

SCENARIO(session_world)
{
#ifdef HAS_SESSIONS
    char text[16];
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Info info;
    /* Open MPI 5 calls the handler from MPI_Session_get_pset_info even when that succeeds. */
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    CHECK_EQUAL(MPI_Session_get_pset_info(session, "mpi://WORLD", &info), MPI_SUCCESS);
    MPI_Info_get_string(info, "mpi_size", &(int){sizeof text}, text, &(int){0});
    CHECK_EQUAL(strtol(text, NULL, 10), size);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    CHECK_EQUAL(sum_over(comm), size);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Info_free(&info);
    MPI_Session_finalize(&session);
#endif
}

/* Every set is a part of the world. */
SCENARIO(session_sets)
{
#ifdef HAS_SESSIONS
    char name[MPI_MAX_PSET_NAME_LEN];
    int count, members;
    MPI_Session session;
    MPI_Group group;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    for (int i = 0; i < count; i++) {
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &(int){sizeof name}, name);
        MPI_Group_from_session_pset(session, name, &group);
        MPI_Group_size(group, &members);
        CHECK(members <= size);
        MPI_Group_free(&group);
    }
    MPI_Session_finalize(&session);
#endif
}

SCENARIO(partitioned_message)
{
#ifdef HAS_SESSIONS
    int sent[2] = {rank, -rank}, received[2], from = (rank + size - 1) % size;
    MPI_Request requests[2];
    MPI_Psend_init(sent, 2, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(received, 2, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 1, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(received[0] == from && received[1] == -from);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
#endif
}

static void show_process_count(MPI_Info info)
{
    char text[16];
    int found;
    MPI_Info_get(info, "maxprocs", sizeof text - 1, text, &found);
    if (rank == 0 && found) printf("seen maxprocs %s\n", text);
}

SCENARIO(environment)
{
    show_process_count(MPI_INFO_ENV);
#ifdef HAS_SESSIONS
    MPI_Info info;
    MPI_Info_create_env(0, NULL, &info);
    show_process_count(info);
    MPI_Info_free(&info);
#endif
}

SCENARIO(universe)
{
    int found, *universe;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &found);
    if (rank == 0 && found) printf("seen universe %d\n", *universe);
}

SCENARIO(abort)
{
    if (rank == size - 1) MPI_Abort(MPI_COMM_WORLD, 7);
}

SCENARIO(fatal_error)
{
    if (rank == 0) MPI_Send(NULL, 0, MPI_INT, size, 0, MPI_COMM_WORLD);
}
