/* A window whose memory the ghosts map is still a shared window. */
#include "fixture.h"

static void *attribute(MPI_Win window, int key)
{
    void *value;
    int found;
    MPI_Win_get_attr(window, key, (void *)&value, &found);
    CHECK(found);
    return value;
}

/* The first rank has no memory, unless it is alone. */
static MPI_Aint bytes_of(int place, int places)
{
    return (MPI_Aint)sizeof(int) * 100 * (places == 1 ? 1 : place);
}

static void check_parts(MPI_Win window, int places)
{
    MPI_Aint bytes;
    int unit, *base, *expected;
    MPI_Win_shared_query(window, MPI_PROC_NULL, &bytes, &unit, (void *)&expected);
    CHECK_EQUAL(bytes, bytes_of(1, places));
    for (int place = places > 1; place < places; place++) {
        MPI_Win_shared_query(window, place, &bytes, &unit, (void *)&base);
        CHECK(bytes == bytes_of(place, places) && unit == sizeof(int) && base == expected);
        CHECK(holds(base, (int)bytes / unit, place));
        expected += bytes / unit;
    }
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    CHECK_EQUAL(class_of(MPI_Win_shared_query(window, places, &bytes, &unit, (void *)&base)), MPI_ERR_RANK);
}

SCENARIO(registered_window)
{
    MPI_Comm node = node_with(info_of("shmbuf_regist", "true", NULL));
    MPI_Win window;
    int place, places, *own, fetched;
    MPI_Comm_rank(node, &place);
    MPI_Comm_size(node, &places);
    const MPI_Aint bytes = bytes_of(place, places);
    MPI_Win_allocate_shared(bytes, sizeof(int), MPI_INFO_NULL, node, (void *)&own, &window);
    CHECK_EQUAL(*(int *)attribute(window, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_SHARED);
    CHECK_EQUAL(*(int *)attribute(window, MPI_WIN_DISP_UNIT), sizeof(int));
    CHECK_EQUAL(*(MPI_Aint *)attribute(window, MPI_WIN_SIZE), bytes);
    CHECK(bytes == 0 || attribute(window, MPI_WIN_BASE) == own);
    fill(own, (int)(bytes / (MPI_Aint)sizeof(int)), place);
    MPI_Barrier(node);
    MPI_Win_fence(0, window);
    MPI_Get(&fetched, 1, MPI_INT, places - 1, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK(holds(&fetched, 1, places - 1));
    check_parts(window, places);
    MPI_Win_free(&window);
    CHECK(window == MPI_WIN_NULL);

    MPI_Win_allocate_shared(0, 1, MPI_INFO_NULL, node, (void *)&own, &window);
    MPI_Win_free(&window);
    MPI_Comm_free(&node);
}
