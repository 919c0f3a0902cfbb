/* Where an operation really goes: to a ghost, at an address on the channel. */
#pragma once

#include "mpi/ghost/profile.h"
#include "mpi/ghost/rma/window.h"

struct route {
    int refusal; /* an error that has been reported, or MPI_SUCCESS */
    MPI_Win win;
    int rank;
    MPI_Aint displacement;

    enum profiled kind;
    struct window *window; /* NULL for an ordinary one, whose route is as the program has given it */
    MPI_Count bytes;
    int ghost;
};

/* Takes the operation's target arguments. May wait for the target's lock or post. */
struct route route_find(enum profiled kind, MPI_Win win, int rank, MPI_Aint displacement, MPI_Count count,
                        MPI_Datatype type);
/* Takes MPI's status for the operation, and returns it. */
int route_taken(const struct route *route, int status);
