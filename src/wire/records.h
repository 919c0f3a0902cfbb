/* Every record that travels between a client and a worker, declared once. wire.h derives the structures,
 * encoders and decoders from these lists, and the worker its dispatcher.
 *
 * A message is a sequence of records. A record's tag is its position in these lists, so any change here needs
 * a new protocol number. The client chooses ids, and may use one again once it has released it. The number
 * of a transfer between peers is used only once, since a signal for a failed one may still be on its way.
 *
 * A `ref` is the u64 id of what a request uses, and an `own` that of what it makes, releases or adds to. From
 * these the worker knows which requests may pass one that blocks. `refs` and `properties` hold u64s. */
#pragma once

#include <stddef.h>

/* clang-format off */

/* Requests that make the object `id`. One that fails without a ticket gets a `refused`. Its id stays known
 * until it is released, and whatever uses it fails likewise. */
#define WIRE_MAKES(R)                                                                                        \
    R(make_context)                                                                                          \
    R(make_queue)                                                                                            \
    R(make_buffer)                                                                                           \
    R(make_sub_buffer)                                                                                       \
    R(make_image)                                                                                            \
    R(make_pipe)                                                                                             \
    R(make_sampler)                                                                                          \
    R(make_allocation)  /* -> value: the address */                                                          \
    R(make_alias)       /* a buffer on bytes of an allocation */                                             \
    R(make_twin)        /* of an allocation, whose changes are tracked from then on */                       \
    R(make_program)     /* and binary* constant* header* working_folder? folder* directory* file*            \
                           symbolic_link*                                                                    \
                           -> outcome* (kernel parameter* kernel_limits*)* */

#define WIRE_make_context(F)      F(own, id) F(refs, device_ids)
#define WIRE_make_queue(F)        F(own, id) F(ref, context) F(ref, device) F(u64, flags) F(blob, properties)
#define WIRE_make_buffer(F)       F(own, id) F(ref, context) F(u64, flags) F(u64, size)
#define WIRE_make_sub_buffer(F)   F(own, id) F(ref, parent) F(u64, flags) F(u64, origin) F(u64, size)
#define WIRE_make_image(F)        F(own, id) F(ref, context) F(ref, parent) F(u64, flags) F(u32, type)       \
                                  F(u32, channel_order) F(u32, channel_type) F(vec3, size) F(u64, array_size) \
                                  F(u64, row_pitch) F(u64, slice_pitch)
#define WIRE_make_pipe(F)         F(own, id) F(ref, context) F(u64, flags) F(u32, packet_size) F(u32, packets)
#define WIRE_make_sampler(F)      F(own, id) F(ref, context) F(u32, normalized) F(u32, addressing) F(u32, filter)
#define WIRE_make_allocation(F)   F(own, id) F(ref, context) F(u64, flags) F(u64, size) F(u32, kind)         \
                                  F(ref, device) F(u64, alignment)                                           \
                                  F(u32, in_place) F(u64, address) /* the worker maps it: there, or anywhere for 0 */
#define WIRE_make_alias(F)        F(own, id) F(ref, allocation) F(u64, flags) F(u64, origin) F(u64, size)
#define WIRE_make_twin(F)         F(own, id) F(ref, allocation)
#define WIRE_make_program(F)      F(own, id) F(ref, context) F(u32, origin) F(u32, step) F(refs, device_ids) \
                                  F(blob, content) F(text, options) F(refs, input_ids)                      \
                                  F(ref, after)     /* a program whose build is to end first */              \
                                  F(blob, expected) /* if any, the build fails unless its kernels' records have this SHA-256 */

/* All requests. After a `call` one gets a `reply`, followed by the records named here; alone it gets nothing. */
#define WIRE_REQUESTS(R)                                                                                     \
    WIRE_MAKES(R)                                                                                            \
    R(hello)            /* -> value: why there are no devices; or (platform fact* (device fact*)*)* access* */\
    R(ask_access)       /* -> access* */                                                                     \
    R(release)                                                                                               \
    R(command)          /* and an operation; `done` follows in time */                                       \
    R(partition)        /* -> value: the count; (device fact*)* if first_id is set */                        \
    R(set_default_queue)                                                                                     \
    R(ask_device)       /* -> value, as does every ask_ */                                                   \
    R(ask_formats)                                                                                           \
    R(ask_timers)                                                                                            \
    R(ask_binary)                                                                                            \
    R(ask_kernel)                                                                                            \
    R(ask_argument)                                                                                          \
    R(ask_sub_group)                                                                                         \
    R(ask_local_size)   /* and launch argument* */                                                           \
    R(ask_pixel_size)                                                                                        \
    R(expect_peer)                                                                                           \
    R(dial_peer)        /* -> value: why not; port 0 makes `host` the name of a Unix socket */               \
    R(call_off)         /* the other half of this transfer between peers has failed */                       \
    R(ask_start)        /* the reply waits until the driver has taken or refused the command */              \
    R(await_end)        /* report that command's end at once, as if it were COMMAND_AWAITED */               \
    R(drop_peer)        /* that node is lost, so do not wait for it to resume */                             \
    R(adopt)            /* -> value: why not; pairs of a device's id, and the one that it is to have now */  \
    R(fail_command)     /* in place of a command that must not run; `done` follows */                        \
    R(agree)            /* in a replay, in place of a `collect`: the client has these changes already */     \
    R(departure)        /* how the client gets on with an order to leave, as a departure_state */

#define WIRE_hello(F)             F(text, user) F(text, program) F(u32, pid) F(blob, lease) F(u32, flags)
#define WIRE_ask_access(F)        F(u32, flags)
#define WIRE_release(F)           F(own, id)
#define WIRE_command(F)           F(own, id) F(own, queue) F(u32, flags) F(refs, wait_ids) F(blob, data)     \
                                  F(u32, peer) F(u64, transfer) /* where a streamed one has its other half */
#define WIRE_partition(F)         F(ref, device) F(blob, properties) F(own, first_id)
#define WIRE_set_default_queue(F) F(ref, queue)
#define WIRE_ask_device(F)        F(ref, device) F(u32, name)
#define WIRE_ask_formats(F)       F(ref, context) F(u64, flags) F(u32, type)
#define WIRE_ask_timers(F)        F(ref, device) F(u32, with_device)
#define WIRE_ask_binary(F)        F(ref, program) F(ref, device)
#define WIRE_ask_kernel(F)        F(ref, program) F(u32, kernel) F(ref, device) F(u32, name)
#define WIRE_ask_argument(F)      F(ref, program) F(u32, kernel) F(u32, index) F(u64, size) F(ref, image)
#define WIRE_ask_sub_group(F)     F(ref, program) F(u32, kernel) F(ref, device) F(u32, name) F(blob, input)  \
                                  F(u64, answer_size)
#define WIRE_ask_local_size(F)    F(ref, queue)
#define WIRE_ask_pixel_size(F)    F(ref, context) F(u32, channel_order) F(u32, channel_type)
#define WIRE_expect_peer(F)       F(u32, peer) F(blob, key) F(u32, plain_data)
#define WIRE_dial_peer(F)         F(u32, peer) F(u32, known_as) F(blob, key) F(u32, plain_data) F(text, host) \
                                  F(u32, port) F(blob, connection) F(u32, packing) /* its packing_terms */
#define WIRE_ask_start(F)         F(ref, command)
#define WIRE_await_end(F)         F(ref, command)
#define WIRE_drop_peer(F)         F(u32, peer)
#define WIRE_adopt(F)             F(blob, pairs)
#define WIRE_fail_command(F)      F(own, id) F(i32, status)
#define WIRE_departure(F)         F(u32, order) F(u32, state) F(text, text)
#define WIRE_agree(F)             F(ref, context) F(u32, check) F(blob, collected)
#define WIRE_call_off(F)          F(u32, peer) F(u64, transfer)

/* What a command does. An extent counts bytes, rows and slices; for an image, pixels in place of bytes. */
#define WIRE_OPERATIONS(R)                                                                                   \
    R(marker)                                                                                                \
    R(read)             /* and a place */                                                                    \
    R(write)            /* and a place */                                                                    \
    R(copy)             /* and two places: from, to */                                                       \
    R(fill)             /* and a place */                                                                    \
    R(launch)           /* and reach? argument* */                                                           \
    R(migrate)                                                                                               \
    R(patch)            /* and changes: the host's */                                                        \
    R(collect)          /* the `data` of its `done` is: collected changes* */                                \
    R(digest)           /* and a linear place in a buffer; the `data` of its `done` is a u64 checksum */

#define WIRE_marker(F)            F(u32, flags)
#define WIRE_read(F)              F(vec3, extent)
#define WIRE_write(F)             F(vec3, extent)
#define WIRE_copy(F)              F(vec3, extent)
#define WIRE_fill(F)              F(vec3, extent) F(blob, pattern)
#define WIRE_launch(F)            F(ref, program) F(u32, kernel) F(u32, dimensions) F(vec3, offset)          \
                                  F(vec3, global) F(vec3, local) F(blob, svm_pointers)
#define WIRE_migrate(F)           F(refs, memory_ids) F(u64, flags)
#define WIRE_patch(F)             F(u32, flags)
#define WIRE_collect(F)           F(u32, scans) /* or only goes on with what earlier scans have found */ F(u32, enough)
#define WIRE_digest(F)            F(vec3, extent)

/* What a worker sends of its own accord. */
#define WIRE_REPORTS(R)                                                                                      \
    R(reply)                                                                                                 \
    R(done)             /* a failed command's id stays known until it is released */                         \
    R(transfer)         /* this command's data is to move now; also a peer's signal */                       \
    R(output)           /* from printf, ahead of the kernel's `done` */                                      \
    R(notice)           /* for a context's callback */                                                       \
    R(leave)            /* the node is drained; each order has a new number, and 0 takes it back */          \
    R(peer_lost)                                                                                             \
    R(refused)          /* an object was not made; ahead of the `done` of any command that uses it */

#define WIRE_reply(F)             F(u64, ticket) F(i32, status)
#define WIRE_done(F)              F(u64, id) F(i32, status) F(blob, stamps) F(blob, data)                    \
                                  F(u32, ran) /* 0 if it is certain to have changed no memory */
#define WIRE_transfer(F)          F(u64, id)
#define WIRE_output(F)            F(blob, text)
#define WIRE_peer_lost(F)         F(u32, peer)
#define WIRE_leave(F)             F(u32, order)
#define WIRE_refused(F)           F(u64, id) F(i32, status)
#define WIRE_notice(F)            F(u64, context) F(text, text) F(u32, for_the_user)

/* Parts of the messages above. */
#define WIRE_PARTS(R)                                                                                        \
    R(call)                                                                                                  \
    R(value)                                                                                                 \
    R(platform)                                                                                              \
    R(device)                                                                                                \
    R(fact)             /* the driver's answer to one query */                                               \
    R(place)                                                                                                 \
    R(variable)         /* may stand for a linear place: bytes of a variable of program scope */             \
    R(argument)                                                                                              \
    R(reach)            /* the USM that a kernel may use beyond its arguments */                             \
    R(collected)                                                                                             \
    R(changes)          /* as in changes.h */                                                                \
    R(binary)           /* one for each device; as in client/program/binary.h */                             \
    R(constant)                                                                                              \
    R(header)           /* as clCompileProgram takes them */                                                 \
    R(working_folder)   /* the compiler is to work in this one of the folders */                             \
    R(folder)           /* on the client, searched in this order */                                          \
    R(directory)        /* on the client; like those below, by an absolute path without links */             \
    R(file)                                                                                                  \
    R(symbolic_link)                                                                                         \
    R(outcome)          /* one for each device */                                                            \
    R(kernel_limits)    /* one for each device */                                                            \
    R(access)           /* one for each device: a device_state, and who has or awaits it */

#define WIRE_call(F)              F(u64, ticket)
#define WIRE_value(F)             F(blob, bytes)
#define WIRE_platform(F)          F(u32, flags)
#define WIRE_device(F)            F(u64, id)
#define WIRE_fact(F)              F(u32, name) F(i32, status) F(blob, value)
#define WIRE_place(F)             F(ref, memory) F(vec3, origin) F(u64, row_pitch) F(u64, slice_pitch)
#define WIRE_variable(F)          F(ref, program) F(ref, device) F(text, name) F(u64, offset)
#define WIRE_argument(F)          F(u32, form) F(ref, number) F(blob, value)
#define WIRE_reach(F)             F(u32, kinds) F(blob, pointers)
#define WIRE_collected(F)         F(u32, has_more)
#define WIRE_changes(F)           F(ref, twin) F(blob, bytes)
#define WIRE_binary(F)            F(blob, bytes) F(blob, signatures) F(u32, is_known)
#define WIRE_constant(F)          F(u32, id) F(blob, value)
#define WIRE_header(F)            F(text, name) F(blob, source)
#define WIRE_working_folder(F)    F(u32, index)
#define WIRE_folder(F)            F(text, path)
#define WIRE_directory(F)         F(text, path)
#define WIRE_file(F)              F(text, path) F(blob, content)
#define WIRE_symbolic_link(F)     F(text, path) F(text, target)
#define WIRE_outcome(F)           F(i32, load_status) F(i32, build_status) F(u32, binary_type) F(text, log)  \
                                  F(u64, global_size)
#define WIRE_kernel_limits(F)     F(u64, group_size) F(vec3, required_size) F(u64, size_multiple)            \
                                  F(u64, local_memory) F(u64, private_memory)
#define WIRE_access(F)            F(u64, device) F(u32, state) F(text, by)

/* Control connections, which end at the listener. It sends a status as one opens. `wanted`, `taken` and `devices`
 * have a byte for each device, `memory` a u64, and `since` is a Unix time. */
#define WIRE_CONTROL(R)                                                                                      \
    R(ask_status)       /* -> status device_status* client_status* lease_status* */                          \
    R(claim)            /* all that a lease wants now; -> standing, and again whenever that changes */       \
    R(drain)            /* with the server's first key only; all control connections get a status */         \
    R(standing)                                                                                              \
    R(status)           /* totals since the server started, at a time of its monotonic clock */              \
    R(device_status)                                                                                         \
    R(client_status)    /* totals since it came */                                                           \
    R(lease_status)     /* in the order of the queue; `devices` has a standing */

#define WIRE_ask_status(F)        F(u32, flags)
#define WIRE_claim(F)             F(blob, lease) F(u64, serial) F(u64, ticket) F(u32, count) F(text, user)   \
                                  F(text, program) F(u32, pid) F(blob, wanted) F(blob, taken) F(u32, waits) \
                                  F(u32, is_lent)
#define WIRE_drain(F)             F(u32, undo)
#define WIRE_standing(F)          F(u64, serial) F(blob, devices) F(u32, ahead) F(u32, is_lent)
#define WIRE_status(F)            F(u64, server) F(text, problem) F(u64, last_ticket) F(u64, time)           \
                                  F(u64, commands) F(u64, received) F(u64, sent) F(u32, drained)
#define WIRE_device_status(F)     F(text, name) F(u64, type) F(u64, memory) F(u32, state) F(text, by)        \
                                  F(u64, lease)
#define WIRE_client_status(F)     F(text, from) F(text, key) F(text, user) F(text, program) F(u32, pid)      \
                                  F(u32, worker) F(u64, since) F(u64, commands) F(u64, received) F(u64, sent) \
                                  F(blob, devices) F(blob, memory) F(u64, silent_ms) F(u32, departure)       \
                                  F(text, departure_text)
#define WIRE_lease_status(F)      F(text, from) F(text, key) F(text, user) F(text, program) F(u32, pid)      \
                                  F(u64, since) F(u32, count) F(blob, devices) F(u32, waits) F(u64, silent_ms)

/* Parts that are also on users' disks, for their program binaries. Their order, their fields and the values
 * of parameter_kind must never change. */
#define WIRE_STORED(R)                                                                                       \
    R(kernel)                                                                                                \
    R(parameter)

#define WIRE_kernel(F)            F(text, name) F(text, attributes) F(u32, parameter_count)
#define WIRE_parameter(F)         F(u32, kind) F(u32, read_only) F(u32, accepted_sizes) F(i32, info_status)  \
                                  F(u32, address) F(u32, access) F(u64, qualifiers) F(text, type) F(text, name)

#define WIRE_UNSTORED(R) WIRE_REQUESTS(R) WIRE_OPERATIONS(R) WIRE_REPORTS(R) WIRE_PARTS(R) WIRE_CONTROL(R)
#define WIRE_RECORDS(R) WIRE_UNSTORED(R) WIRE_STORED(R)

/* clang-format on */

enum {
    /* Up to here a payload travels inside the message; beyond it, on the bulk stream. */
    LARGEST_INLINE = 256 << 10,
    /* Ids below this are the worker's own devices. Each of a client's objects owns a run of this many. */
    ID_STRIDE = 1 << 12,
    SVM_PAGE = 64 << 10, /* a multiple of every machine's page size */
    /* Among a platform's facts, under a name that OpenCL does not use: the server's version of Yonder. */
    FACT_SERVER_VERSION = 0x594e4452,
    /* Likewise, as a u64: the bytes that a client's queued commands and builds may take up in its worker. */
    FACT_MOST_QUEUED,
    FACT_MOST_MEMORY,   /* likewise: the bytes of device memory that a client may hold, or 0 for no limit */
    FACT_SHARES_MEMORY, /* likewise: 1 if the other programs of its key count against that too */
    FACT_PARK_IDLE,     /* likewise: after how many idle seconds a client is to park, or 0 */
    FACT_FINGERPRINT, /* as bytes: changes with the server's version, its drivers' files and their settings */
    /* What a queued command or build counts for beyond its message and its inline data. */
    COMMAND_OVERHEAD = 1 << 10,
};

#define DEFAULT_MOST_QUEUED (2UL << 30)

/* With `hello`: new memory objects hold zeros, so that a replay finds in them what the first run found. */
enum { HELLO_ZEROED_MEMORY = 1 };

/* With a queue's flags: no order is needed, whether or not the driver can run commands out of order. */
#define QUEUE_UNORDERED (1UL << 63)

/* A command's stamps are OpenCL's five, and then the time at which the worker received it. */
enum { STAMP_RECEIVED = 5, STAMP_COUNT };

enum command_flag {
    COMMAND_AWAITED = 1 << 0,  /* someone can see its end, so report that at once */
    COMMAND_STREAMED = 1 << 1, /* its data goes over the bulk stream */
    COMMAND_PROFILED = 1 << 2,
};

enum program_origin { ORIGIN_SOURCE, ORIGIN_IL, ORIGIN_BINARY, ORIGIN_BUILT_IN, ORIGIN_LINK };

/* Each step makes a new program on the worker, from the client's recipe. */
enum program_step {
    STEP_LOAD,
    STEP_COMPILE,
    STEP_BUILD,
    STEP_PLAIN_BUILD, /* without the argument info that the worker otherwise asks for */
};

enum parameter_kind {
    PARAMETER_VALUE,
    PARAMETER_BUFFER,
    PARAMETER_LOCAL,
    PARAMETER_IMAGE,
    PARAMETER_SAMPLER,
    PARAMETER_PIPE,
    PARAMETER_QUEUE,
};

/* What an argument's `number` is: unused, a size, an object's id (0 for none), or an address. */
enum argument_form { FORM_VALUE, FORM_LOCAL, FORM_OBJECT, FORM_SVM, FORM_USM };

/* Memory that is known by its address, or that a device is to work in. These are bits, for sets of them. */
enum allocation_kind {
    ALLOCATION_SVM = 1 << 0,
    ALLOCATION_DEVICE = 1 << 1,
    ALLOCATION_HOST = 1 << 2,
    ALLOCATION_SHARED = 1 << 3,
    ALLOCATION_BUFFER = 1 << 4, /* with CL_MEM_USE_HOST_PTR */
};

/* The addresses that an allocation takes where a worker maps it. One past its end is no other's start. */
static inline size_t allocation_span(size_t size)
{
    return (size / SVM_PAGE + 1) * SVM_PAGE;
}

/* What an `agree` makes sure of. It fails with REPLAY_DIFFERS. */
enum agreement_check {
    CHECK_NOTHING,
    CHECK_BYTES, /* the memory has these changes */
    CHECK_ALL,   /* and no others */
};

enum { REPLAY_DIFFERS = -9001, LARGEST_CHANGES = 1 << 20 };
