#include "mpi/ghost/offload/transfers.h"

#include "mpi/doorbell.h"
#include "mpi/ghost/crew.h"
#include "mpi/pacer.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Side by side, as MPI_Testsome wants them. */
static struct pending {
    struct transfer transfer;
    bool is_receive;
} * pending;
static MPI_Request *requests;
static int *indices;
static int count, capacity;

static void *resized(void *array, size_t item_size)
{
    array = reallocarray(array, (size_t)capacity, item_size);
    if (!array) end_job("out of memory");
    return array;
}

static MPI_Request *add(const struct transfer *transfer, bool is_receive)
{
    if (count == capacity) {
        capacity = 2 * capacity + 16;
        pending = resized(pending, sizeof *pending);
        requests = resized(requests, sizeof(MPI_Request));
        indices = resized(indices, sizeof *indices);
    }
    pending[count] = (struct pending){*transfer, is_receive};
    return &requests[count++];
}

/* For sizes that MPI 3 cannot count. */
static MPI_Datatype type_of_size(MPI_Count size)
{
    enum { BLOCK = 1 << 30 };
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_BYTE}, whole;
    const int lengths[] = {(int)(size / BLOCK), (int)(size % BLOCK)};
    mpi.Type_contiguous(BLOCK, MPI_BYTE, &parts[0]);
    mpi.Type_create_struct(2, lengths, (MPI_Aint[]){0, size - lengths[1]}, parts, &whole);
    mpi.Type_free(&parts[0]);
    mpi.Type_commit(&whole);
    return whole;
}

static void start(const struct transfer *transfer, bool is_receive)
{
    const bool is_huge = transfer->size > INT_MAX;
    const int items = is_huge ? 1 : (int)transfer->size;
    MPI_Datatype type = is_huge ? type_of_size(transfer->size) : MPI_BYTE;
    MPI_Request *request = add(transfer, is_receive);
    if (is_receive)
        mpi.Irecv(transfer->data, items, type, transfer->peer, transfer->tag, offload_world, request);
    else
        (transfer->is_synchronous ? mpi.Issend : mpi.Isend)(transfer->data, items, type, transfer->peer,
                                                            transfer->tag, offload_world, request);
    if (is_huge) mpi.Type_free(&type);
}

void transfer_send(struct transfer transfer)
{
    start(&transfer, false);
}

void transfer_receive(struct transfer transfer)
{
    start(&transfer, true);
}

static void ring_if_other_ghost(int peer)
{
    if (peer != crew.rank && crew.main_ghosts[peer] == peer) doorbell_ring(peer);
}

void transfer_note(const void *data, size_t size, int peer, int tag)
{
    void *copy = memcpy(must_allocate(1, size), data, size);
    transfer_send((struct transfer){copy, (MPI_Count)size, peer, tag, .done = free, .argument = copy});
    ring_if_other_ghost(peer);
}

/* MPI's protocols have rounds that wake nobody. Only the receiving ghost rings, or two would keep each other
 * awake. */
static void keep_moving(const struct pending *each)
{
    if (each->transfer.may_idle) return;
    pacer_expect_more();
    if (each->is_receive) ring_if_other_ghost(each->transfer.peer);
}

bool transfers_advance(void)
{
    int ended = 0, kept = 0;
    if (count > 0) mpi.Testsome(count, requests, &ended, indices, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++) { /* `done` may add more */
        const struct pending each = pending[i];
        keep_moving(&each);
        if (requests[i] == MPI_REQUEST_NULL) {
            each.transfer.done(each.transfer.argument);
            continue;
        }
        pending[kept] = each;
        requests[kept++] = requests[i];
    }
    count = kept;
    return ended > 0;
}

void transfers_stop(void)
{
    for (int i = 0; i < count; i++) {
        if (pending[i].is_receive) mpi.Cancel(&requests[i]);
        mpi.Request_free(&requests[i]);
    }
    free(pending);
    free(requests);
    free(indices);
}
