/* The operations that take counts. operations.c includes this once for each COUNT_TYPE, with SIZED giving the
 * names their suffix. */

static int SIZED(put)(const void *data, COUNT_TYPE data_count, MPI_Datatype data_type, int rank,
                      MPI_Aint displacement, COUNT_TYPE count, MPI_Datatype type, MPI_Win win)
{
    struct route to = route_find(PROFILED_PUT, win, rank, displacement, count, type);
    if (to.refusal) return to.refusal;
    return route_taken(
        &to, mpi.SIZED(Put)(data, data_count, data_type, to.rank, to.displacement, count, type, to.win));
}

static int SIZED(rput)(const void *data, COUNT_TYPE data_count, MPI_Datatype data_type, int rank,
                       MPI_Aint displacement, COUNT_TYPE count, MPI_Datatype type, MPI_Win win,
                       MPI_Request *request)
{
    struct route to = route_find(PROFILED_PUT, win, rank, displacement, count, type);
    if (to.refusal) return to.refusal;
    return route_taken(&to, mpi.SIZED(Rput)(data, data_count, data_type, to.rank, to.displacement, count,
                                            type, to.win, request));
}

static int SIZED(get)(void *result, COUNT_TYPE result_count, MPI_Datatype result_type, int rank,
                      MPI_Aint displacement, COUNT_TYPE count, MPI_Datatype type, MPI_Win win)
{
    struct route to = route_find(PROFILED_GET, win, rank, displacement, count, type);
    if (to.refusal) return to.refusal;
    return route_taken(&to, mpi.SIZED(Get)(result, result_count, result_type, to.rank, to.displacement, count,
                                           type, to.win));
}

static int SIZED(rget)(void *result, COUNT_TYPE result_count, MPI_Datatype result_type, int rank,
                       MPI_Aint displacement, COUNT_TYPE count, MPI_Datatype type, MPI_Win win,
                       MPI_Request *request)
{
    struct route to = route_find(PROFILED_GET, win, rank, displacement, count, type);
    if (to.refusal) return to.refusal;
    return route_taken(&to, mpi.SIZED(Rget)(result, result_count, result_type, to.rank, to.displacement,
                                            count, type, to.win, request));
}

static int SIZED(accumulate)(const void *data, COUNT_TYPE data_count, MPI_Datatype data_type, int rank,
                             MPI_Aint displacement, COUNT_TYPE count, MPI_Datatype type, MPI_Op op,
                             MPI_Win win)
{
    struct route to = route_find(PROFILED_ACCUMULATE, win, rank, displacement, count, type);
    if (to.refusal) return to.refusal;
    return route_taken(&to, mpi.SIZED(Accumulate)(data, data_count, data_type, to.rank, to.displacement,
                                                  count, type, op, to.win));
}

static int SIZED(raccumulate)(const void *data, COUNT_TYPE data_count, MPI_Datatype data_type, int rank,
                              MPI_Aint displacement, COUNT_TYPE count, MPI_Datatype type, MPI_Op op,
                              MPI_Win win, MPI_Request *request)
{
    struct route to = route_find(PROFILED_ACCUMULATE, win, rank, displacement, count, type);
    if (to.refusal) return to.refusal;
    return route_taken(&to, mpi.SIZED(Raccumulate)(data, data_count, data_type, to.rank, to.displacement,
                                                   count, type, op, to.win, request));
}

static int SIZED(get_accumulate)(const void *data, COUNT_TYPE data_count, MPI_Datatype data_type,
                                 void *result, COUNT_TYPE result_count, MPI_Datatype result_type, int rank,
                                 MPI_Aint displacement, COUNT_TYPE count, MPI_Datatype type, MPI_Op op,
                                 MPI_Win win)
{
    struct route to = route_find(PROFILED_GET_ACCUMULATE, win, rank, displacement, count, type);
    if (to.refusal) return to.refusal;
    return route_taken(&to, mpi.SIZED(Get_accumulate)(data, data_count, data_type, result, result_count,
                                                      result_type, to.rank, to.displacement, count, type, op,
                                                      to.win));
}

static int SIZED(rget_accumulate)(const void *data, COUNT_TYPE data_count, MPI_Datatype data_type,
                                  void *result, COUNT_TYPE result_count, MPI_Datatype result_type, int rank,
                                  MPI_Aint displacement, COUNT_TYPE count, MPI_Datatype type, MPI_Op op,
                                  MPI_Win win, MPI_Request *request)
{
    struct route to = route_find(PROFILED_GET_ACCUMULATE, win, rank, displacement, count, type);
    if (to.refusal) return to.refusal;
    return route_taken(&to, mpi.SIZED(Rget_accumulate)(data, data_count, data_type, result, result_count,
                                                       result_type, to.rank, to.displacement, count, type, op,
                                                       to.win, request));
}

static void SIZED(hook_counted_operations)(void)
{
    hooks.SIZED(Put) = SIZED(put);
    hooks.SIZED(Rput) = SIZED(rput);
    hooks.SIZED(Get) = SIZED(get);
    hooks.SIZED(Rget) = SIZED(rget);
    hooks.SIZED(Accumulate) = SIZED(accumulate);
    hooks.SIZED(Raccumulate) = SIZED(raccumulate);
    hooks.SIZED(Get_accumulate) = SIZED(get_accumulate);
    hooks.SIZED(Rget_accumulate) = SIZED(rget_accumulate);
}
