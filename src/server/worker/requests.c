#include "server/worker/requests.h"

#include "server/worker/limits.h"
#include "server/worker/session.h"

static struct problem refusal;

void requests_turn_away(const char *client_name, uint64_t most_clients)
{
    problem_set(&refusal, "the server is full (--max-clients %lu); try again later", most_clients);
    log_warning("turned %s away: %s", client_name, refusal.text);
}

static cl_int refuse(struct request *request)
{
    if (!wire_get_hello(&request->rest, &(struct wire_hello){0})) session_refuse("the server is full");
    WIRE_PUT(&request->answer, value, {refusal.text, strlen(refusal.text)});
    return CL_SUCCESS;
}

static bool makes_object(uint32_t tag)
{
    return tag >= WIRE_TAG_make_context && tag <= WIRE_TAG_make_program;
}

/* Each of those records starts with the new id. Whatever uses it will fail in the same way. */
static cl_int refuse_object(struct request *request)
{
    cursor_take(&request->rest, WIRE_HEADER_SIZE);
    struct object *object = object_add(cursor_u64(&request->rest), KIND_ANY, sizeof *object, NULL);
    return object->error = LIMIT_PASSED;
}

static cl_int dispatch(struct request *request)
{
    if (*refusal.text) return refuse(request);
    uint32_t tag = wire_peek(&request->rest);
    if (makes_object(tag) && !limits_allow_object()) return refuse_object(request);
#define SERVE(tag, name)                                                                                   \
    case tag: {                                                                                            \
        struct wire_##name asked;                                                                          \
        return wire_get_##name(&request->rest, &asked) ? serve_##name(&asked, request) : CL_INVALID_VALUE; \
    }
    switch (tag) {
        WIRE_REQUESTS(SERVE)
    default: session_refuse("it sent a request that this server does not know");
    }
}

void requests_handle(struct blob message)
{
    struct request request = {.rest = cursor_over(message)};
    struct wire_call call;
    if (wire_get_call(&request.rest, &call)) request.ticket = call.ticket;
    request.message = cursor_rest(&request.rest);
    cl_int status = dispatch(&request);
    if (request.rest.failed) session_refuse("it sent a malformed message");
    request_reply(&request, status);
}

void request_reply(struct request *request, cl_int status)
{
    if (request->ticket) {
        bool fits = !request->answer.failed && request->answer.size < LARGEST_MESSAGE - 64;
        struct bytes *out = session_begin();
        WIRE_PUT(out, reply, request->ticket, fits ? status : CL_OUT_OF_HOST_MEMORY);
        if (fits) bytes_put(out, request->answer.data, request->answer.size);
        session_end();
        session_hurry();
    }
    bytes_free(&request->answer);
}

void *request_defer(struct request *request, struct request *later)
{
    void *storage = blob_copy(request->message);
    if (!storage) return NULL;
    *later = (struct request){.message = {storage, request->message.size}, .ticket = request->ticket};
    later->rest = cursor_over(later->message);
    request->ticket = 0;
    return storage;
}
