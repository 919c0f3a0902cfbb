/* Short sessions that between them hold every request and operation. */
#include "net/session/handshake.h"
#include "wire/sharing.h"
#include "wire/wire.h"
#include "worker/cues.h"
#include "worker/fake_driver.h"

#include <stdio.h>

enum {
    CONTEXT_ID = DEVICE_COUNT + 1,
    QUEUE_ID,
    BUFFER_ID,
    IMAGE_ID,
    SVM_ID,
    SAMPLER_ID,
    PROGRAM_ID,
    OTHER_ID,
    FIRST_COMMAND = OTHER_ID + 8,
    LARGE = 5 << 20,
};

static struct bytes script;
static uint64_t device, command;

#define PUT(...) WIRE_PUT(&script, __VA_ARGS__)
#define TELL(...) (PUT(__VA_ARGS__), send())
#define ASK(...) (PUT(call, 1), TELL(__VA_ARGS__))
#define U64S(...)                                                    \
    {                                                                \
        (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) \
    }
#define TEXT(text)             \
    {                          \
        text, sizeof(text) - 1 \
    }

/* Every message ends a seed of its own, since the mutator favours a script's end. */
static void send(void)
{
    static unsigned count;
    struct bytes so_far = {0};
    char name[32];
    cue_put(&script, CUE_SEND, 0);
    bytes_put(&so_far, script.data, script.size);
    snprintf(name, sizeof name, "session-%u", count++);
    seed_keep(name, &so_far);
}

static void next_command(uint32_t flags, struct blob data)
{
    command++;
    PUT(command, command, QUEUE_ID, flags, U64S(command - 1), data);
}

static void make_memory(uint64_t queue_flags)
{
    TELL(make_queue, QUEUE_ID, CONTEXT_ID, device, queue_flags);
    TELL(make_buffer, BUFFER_ID, CONTEXT_ID, 0, LARGE);
    TELL(make_image, IMAGE_ID, CONTEXT_ID, 0, 0, CL_MEM_OBJECT_IMAGE3D, 3, 0, {{1024, 256, 5}});
    ASK(make_allocation, SVM_ID, CONTEXT_ID, 0, 4096, ALLOCATION_SVM, device);
}

static void start_program(uint64_t id, enum program_origin origin, enum program_step step)
{
    PUT(call, 1);
    PUT(make_program, id, CONTEXT_ID, origin, step, U64S(device, device), TEXT("code"), "-w",
        {&(uint64_t){PROGRAM_ID}, origin == ORIGIN_LINK ? sizeof(uint64_t) : 0});
}

static void put_launch(void)
{
    PUT(launch, PROGRAM_ID, 0, 2, {{1}}, {{8, 8}}, {{4, 4}}, U64S(4096));
    PUT(argument, FORM_OBJECT, BUFFER_ID);
    PUT(argument, FORM_VALUE, 0, TEXT("four"));
    PUT(argument, FORM_LOCAL, 64);
    PUT(argument, FORM_OBJECT, IMAGE_ID);
    TELL(argument, device == UNIFIED_3_0 ? FORM_SVM : FORM_OBJECT, SAMPLER_ID);
}

static void transfer(uint64_t memory, struct vec3 extent, uint32_t flags)
{
    next_command(flags, (struct blob){"0123456789abcdef", memory == IMAGE_ID ? 16 : 4});
    PUT(write, extent);
    TELL(place, memory);
    next_command(flags | COMMAND_PROFILED, (struct blob){0});
    PUT(read, extent);
    TELL(place, memory);
}

/* ---- The sessions ---- */

static void questions(void)
{
    ASK(hello, "user", "program", 1, U64S(1, 2, 3));
    ASK(ask_device, device, CL_DEVICE_NAME);
    ASK(ask_formats, CONTEXT_ID, 0, 2);
    ASK(ask_timers, device, 1);
    ASK(ask_pixel_size, CONTEXT_ID, CL_RGBA, CL_FLOAT);
    ASK(partition, device, U64S(CL_DEVICE_PARTITION_BY_COUNTS, 1, 1), OTHER_ID);
    TELL(release, OTHER_ID);
    ASK(ask_access, 0);
    cue_put(&script, CUE_TURN_AWAY, 1);
    ASK(hello, "user", "program", 1, U64S(1, 2, 3));
}

static void objects(void)
{
    make_memory(0);
    TELL(make_queue, OTHER_ID, CONTEXT_ID, device, CL_QUEUE_ON_DEVICE, U64S(CL_QUEUE_SIZE, 64));
    ASK(set_default_queue, OTHER_ID);
    TELL(make_sub_buffer, OTHER_ID + 1, BUFFER_ID, 0, 128, 128);
    TELL(make_image, OTHER_ID + 2, CONTEXT_ID, BUFFER_ID, 0, CL_MEM_OBJECT_IMAGE2D, 3, 0, {{4, 4, 1}});
    TELL(make_sampler, SAMPLER_ID, CONTEXT_ID);
    cue_put(&script, CUE_LIMIT_MEMORY, 2 * LARGE + 8192);
    TELL(make_pipe, OTHER_ID + 3, CONTEXT_ID, 0, 4, 1 << 16);
    for (uint64_t id = CONTEXT_ID; id <= OTHER_ID + 3; id++) TELL(release, id);
}

static void small_transfers(void)
{
    make_memory(0);
    for (uint64_t id = BUFFER_ID; id <= SVM_ID; id++) transfer(id, (struct vec3){{4, 1, 1}}, COMMAND_AWAITED);
    transfer(BUFFER_ID, (struct vec3){{2, 2, 1}}, 0);
}

static void streamed_transfers(void)
{
    make_memory(QUEUE_UNORDERED);
    cue_put(&script, CUE_HOLD, 3);
    transfer(BUFFER_ID, (struct vec3){{LARGE, 1, 1}}, COMMAND_STREAMED);
    ASK(await_end, command);
    ASK(ask_start, command);
    transfer(IMAGE_ID, (struct vec3){{1024, 256, 5}}, COMMAND_STREAMED);
    cue_put(&script, CUE_BREAK_BULK, 0);
    transfer(SVM_ID, (struct vec3){{4096, 1, 1}}, COMMAND_STREAMED);
    TELL(release, command);
}

static void operations(void)
{
    make_memory(0);
    for (uint64_t id = BUFFER_ID; id <= SVM_ID; id++) {
        next_command(0, (struct blob){0});
        PUT(fill, {{4, 1, 1}}, TEXT("four"));
        TELL(place, id);
        next_command(0, (struct blob){0});
        PUT(copy, {{4, 1, 1}});
        PUT(place, id);
        TELL(place, id, {{8}});
    }
    next_command(0, (struct blob){0});
    TELL(migrate, U64S(BUFFER_ID, IMAGE_ID));
    cue_put(&script, CUE_DRIVER_FAILS, 0);
    next_command(0, (struct blob){0});
    TELL(marker, 0);
}

static void digest(size_t offset, size_t size)
{
    next_command(0, (struct blob){0});
    PUT(digest, {{size, 1, 1}});
    TELL(place, BUFFER_ID, {{offset}});
}

static void digests(void)
{
    make_memory(QUEUE_UNORDERED);
    cue_put(&script, CUE_HOLD, 2);
    digest(0, LARGE);
    digest(3, 13);
    digest(8, 0);
    cue_put(&script, CUE_DRIVER_FAILS, 1);
    digest(0, 64);
    for (uint64_t id = CONTEXT_ID; id <= SVM_ID; id++) TELL(release, id);
}

static void second_tries(void)
{
    make_memory(0);
    cue_put(&script, CUE_DRIVER_FAILS, 0);
    TELL(make_buffer, OTHER_ID, CONTEXT_ID, 0, 64);
    transfer(OTHER_ID, (struct vec3){{4, 1, 1}}, 0);
    TELL(release, OTHER_ID);
    TELL(release, command--);
    TELL(release, command--);
    TELL(make_buffer, OTHER_ID, CONTEXT_ID, 0, 64);
    transfer(OTHER_ID, (struct vec3){{4, 1, 1}}, 0);
}

static void kernels(void)
{
    make_memory(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    TELL(make_sampler, SAMPLER_ID, CONTEXT_ID);
    start_program(PROGRAM_ID, ORIGIN_SOURCE, STEP_BUILD);
    send();
    next_command(COMMAND_PROFILED, (struct blob){0});
    put_launch();
    PUT(ask_local_size, QUEUE_ID);
    put_launch();
    ASK(ask_kernel, PROGRAM_ID, 1, device, CL_KERNEL_WORK_GROUP_SIZE);
    ASK(ask_argument, PROGRAM_ID, 0, 1, 12);
    ASK(ask_sub_group, PROGRAM_ID, 0, device, 0, U64S(4), 8);
    ASK(ask_binary, PROGRAM_ID, device);
    TELL(release, PROGRAM_ID);
}

static void compiling(void)
{
    start_program(PROGRAM_ID, ORIGIN_SOURCE, STEP_COMPILE);
    PUT(header, "given.h", TEXT("code"));
    PUT(working_folder, 0);
    PUT(folder, "/source/include");
    PUT(directory, "/source/empty");
    PUT(file, "/source/include/a.h", TEXT("code"));
    PUT(symbolic_link, "/source/include/top", "/");
    TELL(symbolic_link, "/source/b.h", "/source/include/a.h");
    start_program(OTHER_ID, ORIGIN_LINK, STEP_BUILD);
    send();
    start_program(OTHER_ID + 1, ORIGIN_IL, STEP_BUILD);
    TELL(constant, 1, TEXT("four"));
    start_program(OTHER_ID + 2, ORIGIN_BUILT_IN, STEP_BUILD);
    send();
}

static void binaries(void)
{
    struct bytes signatures = {0};
    WIRE_PUT(&signatures, kernel, "second", "", 5);
    WIRE_PUT(&signatures, parameter, PARAMETER_VALUE, .type = "int", .name = "count");
    for (enum program_step step = STEP_LOAD; step <= STEP_BUILD; step += STEP_BUILD) {
        start_program(OTHER_ID + step, ORIGIN_BINARY, step);
        PUT(binary, TEXT("native"));
        TELL(binary, TEXT("native"), bytes_blob(&signatures), true);
    }
    bytes_free(&signatures);
}

static void peer_transfer(uint32_t peer, bool reading)
{
    command++;
    PUT(command, command, QUEUE_ID, COMMAND_STREAMED, .peer = peer, .transfer = command);
    reading ? PUT(read, {{64, 1, 1}}) : PUT(write, {{64, 1, 1}});
    TELL(place, BUFFER_ID);
    PUT(transfer, command);
    cue_put(&script, CUE_SEND, peer);
}

static void peers(void)
{
    const struct key key = {0};
    const struct connection_id connection = {0};
    make_memory(0);
    ASK(expect_peer, 1, BLOB_OF(key));
    cue_put(&script, CUE_PEER_CALLS, 1);
    ASK(dial_peer, 2, 3, BLOB_OF(key), 0, "node", 0, BLOB_OF(connection));
    peer_transfer(1, true);
    peer_transfer(2, false);
    TELL(call_off, 1, command + 1);
    peer_transfer(1, false);
    TELL(drop_peer, 1);
    cue_put(&script, CUE_CLOSE, 2);
    cue_put(&script, CUE_RAW, WIRE_TAG_hello);
    send();
}

static void put_aside(void)
{
    make_memory(0);
    cue_put(&script, CUE_BLOCK_MAKING, BUFFER_ID);
    TELL(make_sub_buffer, OTHER_ID, BUFFER_ID, 0, 128, 128);
    transfer(OTHER_ID, (struct vec3){{4, 1, 1}}, 0);
    ASK(ask_start, command);
    TELL(make_sampler, SAMPLER_ID, CONTEXT_ID);
    cue_put(&script, CUE_BLOCK_MAKING, QUEUE_ID);
    next_command(0, (struct blob){0});
    put_launch();
    cue_put(&script, CUE_BLOCK_MAKING, 0);
    TELL(release, OTHER_ID);
}

static void moving(void)
{
    ASK(hello, "user", "program", 1, U64S(1, 2, 3), HELLO_ZEROED_MEMORY);
    ASK(adopt, U64S(device, device, device % DEVICE_COUNT + 1, OTHER_ID));
    make_memory(0);
    TELL(fail_command, ++command, CL_OUT_OF_RESOURCES);
    transfer(BUFFER_ID, (struct vec3){{4, 1, 1}}, 0);
    TELL(departure, 1, DEPARTURE_UNDER_WAY, "parks");
    ASK(departure, 1, DEPARTURE_DONE, "has parked");
}

static void track(uint64_t allocation, bool in_place)
{
    const uint64_t twin = allocation + 1, block[12] = {4096, 2, 2, 0xff0f, 1, 2};
    struct bytes collected = {0};
    ASK(make_allocation, allocation, CONTEXT_ID, 0, 5000, ALLOCATION_SHARED, device, 64, in_place);
    TELL(make_twin, twin, allocation);
    TELL(make_alias, allocation + 2, allocation, 0, 128, 128);
    next_command(0, (struct blob){0});
    PUT(patch, 0);
    TELL(changes, twin, BLOB_OF(block));
    transfer(allocation, (struct vec3){{4, 1, 1}}, 0);
    transfer(twin, (struct vec3){{4, 1, 1}}, 0);
    next_command(COMMAND_AWAITED, (struct blob){0});
    TELL(collect, true, 4096);
    WIRE_PUT(&collected, collected, false);
    WIRE_PUT(&collected, changes, twin, BLOB_OF(block));
    ASK(agree, CONTEXT_ID, CHECK_ALL, bytes_blob(&collected));
    bytes_free(&collected);
}

static void tracking(void)
{
    make_memory(0);
    track(OTHER_ID, true);
    track(OTHER_ID + 3, false);
    start_program(PROGRAM_ID, ORIGIN_SOURCE, STEP_BUILD);
    send();
    next_command(0, (struct blob){0});
    PUT(launch, PROGRAM_ID, 0, 1, {{0}}, {{8}});
    PUT(reach, ALLOCATION_SHARED, U64S(4096));
    TELL(argument, FORM_USM, 4096);
    for (uint64_t id = OTHER_ID; id < OTHER_ID + 6; id++) TELL(release, id);
}

void harness_make_seeds(void)
{
    static void (*const sessions[])(void) = {
        questions, objects, small_transfers, streamed_transfers, operations, kernels, compiling,
        binaries,  peers,   digests,         second_tries,       put_aside,  moving,  tracking};
    for (size_t i = 0; i < COUNT(sessions); i++) {
        for (device = 1; device <= DEVICE_COUNT; device++) {
            command = FIRST_COMMAND;
            ASK(make_context, CONTEXT_ID, U64S(device, device));
            sessions[i]();
            bytes_free(&script);
        }
    }
}
