/* Which windows ghosts serve. */
#include "windows.h"

static void use(struct cells cells, bool by_ghosts)
{
    CHECK_EQUAL(is_served(cells.win), by_ghosts);
    for (int i = 0; i <= rank; i++) cell_put(cells.win, next_rank(), 0, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQUAL(cell_read(cells, 0), 1);
    MPI_Win_free(&cells.win);
}

SCENARIO(served_by_default)
{
    use(cells_make(MPI_COMM_WORLD, CELLS, "win_name", "grid"), true);
}

SCENARIO(ordinary_by_default)
{
    use(cells_default(), false);
}

SCENARIO(served_on_request)
{
    use(cells_make(MPI_COMM_WORLD, CELLS, "async_config", "on"), true);
}

SCENARIO(ordinary_on_one_request)
{
    use(cells_make(MPI_COMM_WORLD, CELLS, rank == 1 ? "async_config" : NULL, "off"), false);
}

SCENARIO(odd_hints)
{
    use(cells_make(MPI_COMM_WORLD, CELLS, "alloc_shared_noncontig", "true"), true);
    use(cells_make(MPI_COMM_WORLD, CELLS, "epochs_used", "fence|locks"), true);
}

SCENARIO(created_window)
{
    static long own[CELLS];
    struct cells cells = {.own = own};
    MPI_Win_create(own, sizeof own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &cells.win);
    use(cells, false);
}
