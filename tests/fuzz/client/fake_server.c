#include "client/fake_server.h"

#include "client/fake_threads.h"
#include "wire/opencl.h"
#include "wire/wire.h"

#define SAY(...) WIRE_PUT(&unsaid, __VA_ARGS__)
#define NUMBER(type, value) ((struct blob){&(type){value}, sizeof(type)})
#define TEXT(text) ((struct blob){text, sizeof(text)})
#define U64S(...)                                                    \
    {                                                                \
        (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) \
    }

enum { CUE_TIME_PASSES = CUE_OWN + 1 };

#define FREE_ADDRESS UINT64_C(0x200000000000) /* which ASan leaves to the program */

static struct bytes open_calls[MOST_LINKS], open_commands[MOST_LINKS];
static struct bytes unsaid, *recording;
static enum upset upset;
static unsigned requests_until_upset;
static uint64_t latest_twin;

/* ---- What a good server says ---- */

static void describe_device(uint64_t id)
{
    static const cl_device_info sizes[] = {CL_DEVICE_MAX_WORK_GROUP_SIZE, CL_DEVICE_LOCAL_MEM_SIZE,
                                           CL_DEVICE_MAX_MEM_ALLOC_SIZE,  CL_DEVICE_IMAGE2D_MAX_WIDTH,
                                           CL_DEVICE_IMAGE2D_MAX_HEIGHT,  CL_DEVICE_IMAGE_SUPPORT};
    static const cl_name_version extension = {CL_MAKE_VERSION(1, 0, 0), "cl_khr_fp64"};
    SAY(device, id);
    SAY(fact, CL_DEVICE_TYPE, 0, NUMBER(cl_ulong, CL_DEVICE_TYPE_GPU));
    SAY(fact, CL_DEVICE_VERSION, 0, TEXT("OpenCL 3.1 fake"));
    SAY(fact, CL_DEVICE_EXTENSIONS, 0, TEXT("cl_khr_fp64 cl_khr_gl_sharing cl_intel_unified_shared_memory"));
    SAY(fact, CL_DEVICE_EXTENSIONS_WITH_VERSION, 0, BLOB_OF(extension));
    SAY(fact, CL_DEVICE_MAX_WORK_ITEM_SIZES, 0, U64S(64, 64, 64));
    SAY(fact, CL_DEVICE_PARTITION_TYPE, 0, U64S(CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, 1));
    SAY(fact, CL_DEVICE_MEM_BASE_ADDR_ALIGN, 0, NUMBER(cl_uint, 1024));
    SAY(fact, CL_DEVICE_SVM_CAPABILITIES, 0, NUMBER(cl_ulong, 3));
    for (cl_uint name = CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL;
         name <= CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL; name++)
        SAY(fact, name, 0, NUMBER(cl_ulong, 15));
    SAY(fact, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, 0, NUMBER(cl_ulong, 3));
    SAY(fact, CL_DEVICE_COMPILER_AVAILABLE, 0, NUMBER(cl_uint, 1));
    SAY(fact, CL_DEVICE_LINKER_AVAILABLE, 0, NUMBER(cl_uint, 1));
    for (size_t i = 0; i < COUNT(sizes); i++) SAY(fact, sizes[i], 0, NUMBER(cl_ulong, 1 << 20));
}

static void answer_hello(void)
{
    SAY(platform, 0);
    SAY(fact, CL_PLATFORM_NAME, 0, TEXT("Fake"));
    SAY(fact, CL_PLATFORM_VERSION, 0, TEXT("OpenCL 3.1 fake"));
    SAY(fact, CL_PLATFORM_HOST_TIMER_RESOLUTION, 0, NUMBER(cl_ulong, 1));
    SAY(fact, FACT_MOST_QUEUED, 0, NUMBER(cl_ulong, DEFAULT_MOST_QUEUED));
    SAY(fact, FACT_MOST_MEMORY, 0, NUMBER(cl_ulong, 512 << 10));
    describe_device(1);
    SAY(access, 1, 1, "user (program)");
}

static void answer_build(const struct wire_make_program *asked)
{
    static const uint32_t kinds[] = {PARAMETER_BUFFER, PARAMETER_VALUE, PARAMETER_LOCAL, PARAMETER_BUFFER};
    bool compiled = asked->step == STEP_COMPILE;
    SAY(outcome, CL_SUCCESS, asked->step == STEP_LOAD ? CL_BUILD_NONE : CL_BUILD_SUCCESS,
        compiled ? CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT : CL_PROGRAM_BINARY_TYPE_EXECUTABLE, "one\ntwo");
    if (compiled || asked->step == STEP_LOAD) return;
    SAY(kernel, "work", "", COUNT(kinds));
    for (size_t i = 0; i < COUNT(kinds); i++)
        SAY(parameter, kinds[i], i == COUNT(kinds) - 1, 4, .type = "int*", .name = "it");
    SAY(kernel_limits, 4);
}

static void answer_call(struct cursor request)
{
    struct wire_make_program build;
    struct wire_partition partition;
    SAY(reply, 0, CL_SUCCESS);
    if (wire_peek(&request) == WIRE_TAG_hello) {
        answer_hello();
    } else if (wire_get_make_program(&request, &build)) {
        answer_build(&build);
    } else if (wire_get_partition(&request, &partition)) {
        SAY(value, NUMBER(cl_uint, 1));
        if (partition.first_id) describe_device(partition.first_id);
    } else if (wire_peek(&request) != WIRE_TAG_adopt && wire_peek(&request) != WIRE_TAG_departure &&
               wire_peek(&request) != WIRE_TAG_expect_peer && wire_peek(&request) != WIRE_TAG_dial_peer) {
        SAY(value, U64S(wire_peek(&request) == WIRE_TAG_make_allocation ? FREE_ADDRESS : 2, 2));
    }
}

static void end_collect(unsigned link)
{
    const uint64_t block[12] = {0, 1, 1, 0xff0f, 1, 2};
    struct bytes data = {0};
    WIRE_PUT(&data, collected, false);
    WIRE_PUT(&data, changes, latest_twin, BLOB_OF(block));
    SAY(done, 0, CL_COMPLETE, {0}, bytes_blob(&data));
    cue_put(&unsaid, CUE_SEND, link);
    bytes_free(&data);
}

static void end_command(unsigned link, const struct wire_command *command, struct cursor operation)
{
    static const uint8_t data[256];
    struct wire_read read = {0};
    bool streamed = command->flags & COMMAND_STREAMED, is_launch = wire_peek(&operation) == WIRE_TAG_launch;
    if (streamed && !command->peer) SAY(transfer, 0);
    if (is_launch) SAY(output, TEXT("printed"));
    if (is_launch || (streamed && !command->peer)) cue_put(&unsaid, CUE_SEND_MORE, link);
    if (!streamed) wire_get_read(&operation, &read);
    size_t size = read.extent.at[0] * read.extent.at[1] * read.extent.at[2];
    if (wire_peek(&operation) == WIRE_TAG_digest) size = sizeof(uint64_t);
    REQUIRE(size <= sizeof data);
    SAY(done, 0, CL_COMPLETE, U64S(2, 3, 4, 5, 6, 1), {data, size});
    cue_put(&unsaid, CUE_SEND, link);
}

/* What nothing asks for. */
static void remark(unsigned link, struct cursor request)
{
    struct wire_make_buffer buffer;
    struct wire_make_sub_buffer sub_buffer;
    struct wire_dial_peer dial;
    struct wire_make_twin twin;
    if (wire_get_make_twin(&request, &twin)) latest_twin = twin.id;
    if (wire_get_make_buffer(&request, &buffer))
        SAY(notice, buffer.context, "a notice", true);
    else if (wire_get_make_sub_buffer(&request, &sub_buffer))
        SAY(refused, sub_buffer.id, CL_OUT_OF_RESOURCES);
    else if (wire_get_dial_peer(&request, &dial))
        SAY(peer_lost, dial.known_as);
    else
        return;
    cue_put(&unsaid, CUE_SEND, link);
}

static void cause_upset(unsigned link)
{
    if (upset == UPSET_DRAIN) SAY(leave, 1);
    if (upset == UPSET_DELAY)
        cue_put(&unsaid, CUE_TIME_PASSES, 3);
    else
        cue_put(&unsaid, upset == UPSET_LOSS ? CUE_CLOSE : CUE_SEND, link);
}

/* ---- The hooks ---- */

static void hear(unsigned link, struct blob message)
{
    struct cursor in = cursor_over(message);
    struct wire_call call;
    struct wire_command command;
    bool is_call = wire_get_call(&in, &call), is_command = wire_get_command(&in, &command);
    REQUIRE(!in.failed);
    if (is_call) u64s_put(&open_calls[link], call.ticket);
    if (is_command) u64s_put(&open_commands[link], command.id);
    if (!recording) return;
    if (upset && (is_call || is_command) && --requests_until_upset == 0) cause_upset(link);
    remark(link, in);
    if (is_command && wire_peek(&in) == WIRE_TAG_collect)
        end_collect(link);
    else if (is_command)
        end_command(link, &command, in);
    if (!is_call) return;
    answer_call(in);
    cue_put(&unsaid, CUE_SEND, link);
}

/* The ticket or id is the first field. */
static void edit(unsigned link, struct bytes *message)
{
    struct cursor in = cursor_over(bytes_blob(message));
    uint32_t tag = (uint32_t)cursor_u64(&in);
    uint64_t index = cursor_u64(&in);
    struct bytes *open = tag == WIRE_TAG_reply ? &open_calls[link] : &open_commands[link];
    if (in.failed || tag < WIRE_TAG_reply || tag > WIRE_TAG_transfer || index >= u64s_count(bytes_blob(open)))
        return;
    uint8_t *id = open->data + index * sizeof index;
    memcpy(message->data + WIRE_HEADER_SIZE, id, sizeof index);
    if (tag == WIRE_TAG_transfer) return;
    open->size -= sizeof index;
    memmove(id, id + sizeof index, open->size - index * sizeof index);
}

static struct blob improvise(void)
{
    struct blob more = bytes_blob(&unsaid);
    if (recording) bytes_put(recording, more.data, more.size);
    unsaid = (struct bytes){0};
    return more;
}

static void take_cue(uint32_t cue, uint32_t number)
{
    if (cue != CUE_TIME_PASSES) return;
    time_passes_until(clock_now() + (number % 8) * SECOND);
    coroutines_wake_earliest();
}

const struct stage_hooks server_hooks = {take_cue,  coroutines_run_woken,    hear, edit,
                                         improvise, coroutines_wake_earliest};

void server_improvise(struct bytes *into, enum upset kind, unsigned after)
{
    upset = kind;
    requests_until_upset = after;
    recording = into;
}
