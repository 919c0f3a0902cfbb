#include "mpi/ghost/offload/requests.h"

#include "base/thread.h"
#include "mpi/ghost/crew.h"
#include "mpi/ghost/profile.h"

#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct request *by_handle, *orphans;
static atomic_int held_count; /* spares other programs the lock */

struct request *request_find(MPI_Request handle)
{
    struct request *request;
    if (!held_count) return NULL;
    HOLDING(&lock);
    HASH_FIND(hh, by_handle, &handle, sizeof(MPI_Request), request);
    return request;
}

bool requests_include_ours(int count, const MPI_Request handles[])
{
    for (int i = 0; held_count && handles && i < count; i++)
        if (request_find(handles[i])) return true;
    return false;
}

static void give_handle(struct request *request)
{
    mpi.Recv_init(NULL, 0, MPI_BYTE, crew.rank, OFFER_TAG, offload_world, &request->handle);
    HOLDING(&lock);
    HASH_ADD(hh, by_handle, handle, sizeof(MPI_Request), request);
    if (!request->hh.tbl) end_job("out of memory");
    held_count++;
}

static void withdraw_handle(struct request *request)
{
    HOLDING(&lock);
    HASH_DEL(by_handle, request);
    held_count--;
    mpi.Request_free(&request->handle);
}

static void destroy(struct request *request)
{
    if (request->owns_type) mpi.Type_free(&request->operation.call.type);
    channel_release(request->operation.channel);
    free(request);
}

static void add_orphan(struct request *request)
{
    HOLDING(&lock);
    DL_APPEND(orphans, request);
}

static struct request *take_orphan(void)
{
    HOLDING(&lock);
    struct request *request = orphans;
    if (request) DL_DELETE(orphans, request);
    return request;
}

static void destroy_or_keep(struct request *request)
{
    struct operation *operation = &request->operation;
    int has_ended = operation->request == MPI_REQUEST_NULL;
    if (!has_ended) {
        mpi.Test(&operation->request, &has_ended, MPI_STATUS_IGNORE);
        if (has_ended) operation_end(operation, MPI_STATUS_IGNORE);
    }
    (has_ended ? destroy : add_orphan)(request);
}

/* Each request pays for a look at two orphans, so ended ones cannot pile up. */
void request_free(struct request *request)
{
    withdraw_handle(request);
    for (int looks = 2; looks > 0; looks--) {
        struct request *orphan = take_orphan();
        if (orphan) destroy_or_keep(orphan);
    }
    destroy_or_keep(request);
}

static void abandon(MPI_Request *request, bool is_receive)
{
    if (*request == MPI_REQUEST_NULL) return;
    if (is_receive) mpi.Cancel(request);
    mpi.Request_free(request);
}

/* Their memory stays, since a report may still arrive in it. */
void requests_stop(void)
{
    for (struct request *orphan = orphans; orphan; orphan = orphan->next) {
        struct operation *operation = &orphan->operation;
        abandon(&operation->request, operation->call.mode == MODE_RECEIVE || operation->command.address);
        abandon(&operation->report_request, true);
    }
}

static struct request *make(const struct operation *operation)
{
    struct request *request = must_allocate(1, sizeof *request);
    request->operation = *operation;
    channel_retain(operation->channel);
    give_handle(request);
    return request;
}

int request_start(struct request *request)
{
    struct operation *operation = &request->operation;
    if (operation->request != MPI_REQUEST_NULL) return channel_raise(operation->channel, MPI_ERR_REQUEST);
    profile_count(operation->call.mode == MODE_RECEIVE ? PROFILED_IRECV : PROFILED_ISEND,
                  operation->command.address);
    return channel_raise(operation->channel, operation_begin(operation));
}

int request_begin(const struct operation *operation, MPI_Request *handle)
{
    struct request *request = make(operation);
    int error = request_start(request);
    if (error == MPI_SUCCESS)
        *handle = request->handle;
    else
        request_free(request);
    return error;
}

int request_make_persistent(const struct operation *operation, MPI_Request *handle)
{
    struct request *request = make(operation);
    request->is_persistent = true;
    request->owns_type = !type_is_plain(operation->call.type);
    if (request->owns_type) request->operation.call.type = type_keep(operation->call.type);
    *handle = request->handle;
    return MPI_SUCCESS;
}
