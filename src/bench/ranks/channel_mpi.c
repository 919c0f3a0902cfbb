#include "bench/ranks/channel.h"

static bool send_burst(struct channel *channel, size_t size, unsigned count)
{
    MPI_Request requests[LONGEST_BURST];
    for (unsigned i = 0; i < count; i++)
        MPI_Isend(channel->outbox + i * size, (int)size, MPI_BYTE, !channel->side, 0, channel->comm,
                  &requests[i]);
    for (unsigned i = 0; i < count; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    return true;
}

static bool receive_burst(struct channel *channel, size_t size, unsigned count)
{
    MPI_Request requests[LONGEST_BURST];
    for (unsigned i = 0; i < count; i++)
        MPI_Irecv(channel->inbox + i * size, (int)size, MPI_BYTE, !channel->side, 0, channel->comm,
                  &requests[i]);
    for (unsigned i = 0; i < count; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    return true;
}

void channel_use_mpi(struct channel *channel)
{
    channel->send = send_burst;
    channel->receive = receive_burst;
}
