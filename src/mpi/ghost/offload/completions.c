/* The calls that take requests. MPI does the waiting and testing, on a copy of the program's array in which
 * each of our handles has given way to its operation's last step. */
#include "mpi/ghost/crew.h"
#include "mpi/ghost/offload/requests.h"

#include <stdlib.h>

struct batch {
    int count;
    MPI_Request *handles;   /* the program's */
    MPI_Request *stand_ins; /* MPI's */
    struct request **ours;  /* NULL for others */
    int error;              /* the first of ours */
    struct channel *failed_channel;
};

static struct batch open_batch(int count, MPI_Request handles[])
{
    struct batch batch = {count,
                          handles,
                          must_allocate((size_t)count, sizeof(MPI_Request)),
                          must_allocate((size_t)count, sizeof(struct request *)),
                          MPI_SUCCESS,
                          NULL};
    for (int i = 0; i < count; i++) {
        batch.ours[i] = request_find(handles[i]);
        batch.stand_ins[i] = batch.ours[i] ? batch.ours[i]->operation.request : handles[i];
    }
    return batch;
}

/* Ends the request at `index` if it is ours, and MPI has completed its stand-in. Returns its error. */
static int settle(struct batch *batch, int index, MPI_Status *status)
{
    struct request *request = batch->ours[index];
    const bool was_under_way = request && request->operation.request != MPI_REQUEST_NULL;
    if (!was_under_way || batch->stand_ins[index] != MPI_REQUEST_NULL) return MPI_SUCCESS;
    int error = operation_end(&request->operation, status);
    if (error != MPI_SUCCESS && batch->error == MPI_SUCCESS) {
        batch->error = error;
        channel_retain(batch->failed_channel = request->operation.channel);
    }
    if (!request->is_persistent) {
        request_free(request);
        batch->handles[index] = MPI_REQUEST_NULL;
    }
    return error;
}

/* `result` is MPI's, which has raised it already. Otherwise an error of ours is raised, and reads as `ours`.
 */
static int close_batch(struct batch *batch, int result, int ours)
{
    for (int i = 0; i < batch->count; i++)
        if (!batch->ours[i]) batch->handles[i] = batch->stand_ins[i];
    free(batch->stand_ins);
    free(batch->ours);
    if (batch->error == MPI_SUCCESS) return result;
    if (result == MPI_SUCCESS) channel_raise(batch->failed_channel, batch->error);
    channel_release(batch->failed_channel);
    return result == MPI_SUCCESS ? ours : result;
}

/* After a call that completes one request at most. */
static int close_one(struct batch *batch, int result, MPI_Status *status)
{
    for (int i = 0; i < batch->count; i++) settle(batch, i, status);
    return close_batch(batch, result, batch->error);
}

/* After a call that has `count` statuses: for the requests at `indices`, or without those for all. */
static int close_many(struct batch *batch, int result, int count, const int indices[], MPI_Status statuses[])
{
    const bool has_statuses = statuses != MPI_STATUSES_IGNORE;
    bool has_error_fields = result != MPI_SUCCESS;
    for (int i = 0; i < count; i++) {
        int error = settle(batch, indices ? indices[i] : i, has_statuses ? &statuses[i] : MPI_STATUS_IGNORE);
        if (error == MPI_SUCCESS || !has_statuses) continue;
        for (int other = 0; !has_error_fields && other < count; other++)
            statuses[other].MPI_ERROR = MPI_SUCCESS;
        has_error_fields = true;
        statuses[i].MPI_ERROR = error;
    }
    return close_batch(batch, result, MPI_ERR_IN_STATUS);
}

static int wait_one(MPI_Request *handle, MPI_Status *status)
{
    if (!requests_include_ours(1, handle)) return before_offload.Wait(handle, status);
    struct batch batch = open_batch(1, handle);
    return close_one(&batch, before_offload.Wait(batch.stand_ins, status), status);
}

static int test_one(MPI_Request *handle, int *flag, MPI_Status *status)
{
    if (!requests_include_ours(1, handle)) return before_offload.Test(handle, flag, status);
    struct batch batch = open_batch(1, handle);
    return close_one(&batch, before_offload.Test(batch.stand_ins, flag, status), status);
}

static int wait_any(int count, MPI_Request handles[], int *index, MPI_Status *status)
{
    if (!requests_include_ours(count, handles)) return before_offload.Waitany(count, handles, index, status);
    struct batch batch = open_batch(count, handles);
    return close_one(&batch, before_offload.Waitany(count, batch.stand_ins, index, status), status);
}

static int test_any(int count, MPI_Request handles[], int *index, int *flag, MPI_Status *status)
{
    if (!requests_include_ours(count, handles))
        return before_offload.Testany(count, handles, index, flag, status);
    struct batch batch = open_batch(count, handles);
    return close_one(&batch, before_offload.Testany(count, batch.stand_ins, index, flag, status), status);
}

static int wait_all(int count, MPI_Request handles[], MPI_Status statuses[])
{
    if (!requests_include_ours(count, handles)) return before_offload.Waitall(count, handles, statuses);
    struct batch batch = open_batch(count, handles);
    return close_many(&batch, before_offload.Waitall(count, batch.stand_ins, statuses), count, NULL,
                      statuses);
}

static int test_all(int count, MPI_Request handles[], int *flag, MPI_Status statuses[])
{
    if (!requests_include_ours(count, handles)) return before_offload.Testall(count, handles, flag, statuses);
    struct batch batch = open_batch(count, handles);
    int result = before_offload.Testall(count, batch.stand_ins, flag, statuses);
    return close_many(&batch, result, count, NULL, statuses);
}

typedef int some_call(int, MPI_Request[], int *, int[], MPI_Status[]);

static int complete_some(some_call *call, int count, MPI_Request handles[], int *ended, int indices[],
                         MPI_Status statuses[])
{
    if (!ended || !requests_include_ours(count, handles))
        return call(count, handles, ended, indices, statuses);
    struct batch batch = open_batch(count, handles);
    *ended = 0;
    int result = call(count, batch.stand_ins, ended, indices, statuses);
    return close_many(&batch, result, *ended == MPI_UNDEFINED ? 0 : *ended, indices, statuses);
}

static int wait_some(int count, MPI_Request handles[], int *ended, int indices[], MPI_Status statuses[])
{
    return complete_some(before_offload.Waitsome, count, handles, ended, indices, statuses);
}

static int test_some(int count, MPI_Request handles[], int *ended, int indices[], MPI_Status statuses[])
{
    return complete_some(before_offload.Testsome, count, handles, ended, indices, statuses);
}

/* An error waits for the call that completes the request, so that it is raised once. */
static int get_status(MPI_Request handle, int *flag, MPI_Status *status)
{
    struct request *request = request_find(handle);
    MPI_Request stand_in = request ? request->operation.request : handle;
    int result = before_offload.Request_get_status(stand_in, flag, status);
    if (request && stand_in != MPI_REQUEST_NULL && result == MPI_SUCCESS && *flag)
        operation_status(&request->operation, status);
    return result;
}

#ifdef HAS_MPI_Request_get_status_all
/* A batch that only looks leaves the program's handles alone. */
static struct batch open_view(int count, const MPI_Request handles[])
{
    return open_batch(count, (MPI_Request *)handles);
}

/* After a call that has `count` statuses: for the requests at `indices`, or without those for all. */
static int close_view(struct batch *view, int result, int count, const int indices[], MPI_Status statuses[])
{
    for (int i = 0; result == MPI_SUCCESS && statuses != MPI_STATUSES_IGNORE && i < count; i++) {
        struct request *request = view->ours[indices ? indices[i] : i];
        if (request && request->operation.request != MPI_REQUEST_NULL)
            operation_status(&request->operation, &statuses[i]);
    }
    free(view->stand_ins);
    free(view->ours);
    return result;
}

static int get_status_all(int count, const MPI_Request handles[], int *flag, MPI_Status statuses[])
{
    if (!flag || !requests_include_ours(count, handles))
        return before_offload.Request_get_status_all(count, handles, flag, statuses);
    struct batch view = open_view(count, handles);
    int result = before_offload.Request_get_status_all(count, view.stand_ins, flag, statuses);
    return close_view(&view, result, *flag ? count : 0, NULL, statuses);
}

static int get_status_any(int count, const MPI_Request handles[], int *index, int *flag, MPI_Status *status)
{
    if (!index || !flag || !requests_include_ours(count, handles))
        return before_offload.Request_get_status_any(count, handles, index, flag, status);
    struct batch view = open_view(count, handles);
    int result = before_offload.Request_get_status_any(count, view.stand_ins, index, flag, status);
    bool has_status = *flag && *index != MPI_UNDEFINED && status != MPI_STATUS_IGNORE;
    return close_view(&view, result, has_status ? 1 : 0, index, status);
}

static int get_status_some(int count, const MPI_Request handles[], int *ended, int indices[],
                           MPI_Status statuses[])
{
    if (!ended || !requests_include_ours(count, handles))
        return before_offload.Request_get_status_some(count, handles, ended, indices, statuses);
    struct batch view = open_view(count, handles);
    int result = before_offload.Request_get_status_some(count, view.stand_ins, ended, indices, statuses);
    return close_view(&view, result, *ended == MPI_UNDEFINED ? 0 : *ended, indices, statuses);
}
#endif

static struct request *request_at(const MPI_Request *handle)
{
    return handle ? request_find(*handle) : NULL;
}

static int free_request(MPI_Request *handle)
{
    struct request *request = request_at(handle);
    if (!request) return before_offload.Request_free(handle);
    request_free(request);
    *handle = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

static int cancel(MPI_Request *handle)
{
    const struct request *request = request_at(handle);
    if (!request) return before_offload.Cancel(handle);
    operation_cancel(&request->operation);
    return MPI_SUCCESS;
}

static int start(MPI_Request *handle)
{
    struct request *request = request_at(handle);
    return request ? request_start(request) : before_offload.Start(handle);
}

static int start_all(int count, MPI_Request handles[])
{
    if (!requests_include_ours(count, handles)) return before_offload.Startall(count, handles);
    int error = MPI_SUCCESS;
    for (int i = 0; i < count && error == MPI_SUCCESS; i++) error = start(&handles[i]);
    return error;
}

void hook_completions(void)
{
    hooks.Wait = wait_one;
    hooks.Test = test_one;
    hooks.Waitany = wait_any;
    hooks.Testany = test_any;
    hooks.Waitall = wait_all;
    hooks.Testall = test_all;
    hooks.Waitsome = wait_some;
    hooks.Testsome = test_some;
    hooks.Request_get_status = get_status;
#ifdef HAS_MPI_Request_get_status_all
    hooks.Request_get_status_all = get_status_all;
    hooks.Request_get_status_any = get_status_any;
    hooks.Request_get_status_some = get_status_some;
#endif
    hooks.Request_free = free_request;
    hooks.Cancel = cancel;
    hooks.Start = start;
    hooks.Startall = start_all;
}
