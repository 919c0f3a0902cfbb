/* Collective operations on buffers. Compatible with dOpenCL's header of this name.
 *
 * Each call is one command in every queue that it is given: it starts when the wait list has completed and
 * each in-order queue has come to it, and those queues go on when all of it has ended. The event belongs to
 * the first queue, fails if any part does, and has the profiling stamps of its end. A null list of offsets
 * means zeros. */
#ifndef CL_WWU_COLLECTIVE_H_
#define CL_WWU_COLLECTIVE_H_

#include <CL/cl.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define cl_wwu_collective 1

#define CL_COMMAND_BROADCAST_BUFFER_WWU 0x1300
#define CL_COMMAND_REDUCE_BUFFER_WWU 0x1301

/* Stand-ins for a reduction's operands. Set one as a buffer argument: a cl_mem that holds
 * (cl_mem)CL_KERNEL_ARG_1. */
#define CL_KERNEL_ARG_1 0x1
#define CL_KERNEL_ARG_2 0x2

/* Writes the same bytes to buffers[i] on the device of queues[i]. They leave this machine once. The call does
 * not block, so `from` is in use until the event, a CL_COMMAND_WRITE_BUFFER, has ended. */
extern CL_API_ENTRY cl_int CL_API_CALL clEnqueueWriteBuffersWWU(cl_command_queue *queues, cl_uint count,
                                                                cl_mem *buffers, const size_t *offsets,
                                                                size_t size, const void *from,
                                                                cl_uint wait_count, const cl_event *waits,
                                                                cl_event *event);
typedef cl_int(CL_API_CALL *clEnqueueWriteBuffersWWU_fn)(cl_command_queue *, cl_uint, cl_mem *,
                                                         const size_t *, size_t, const void *, cl_uint,
                                                         const cl_event *, cl_event *);

/* Copies from `source` to targets[i] on the device of queues[i]. The data flows from node to node. */
extern CL_API_ENTRY cl_int CL_API_CALL clEnqueueBroadcastBufferWWU(
    cl_command_queue *queues, cl_mem source, cl_uint count, cl_mem *targets, size_t source_offset,
    const size_t *target_offsets, size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event);
typedef cl_int(CL_API_CALL *clEnqueueBroadcastBufferWWU_fn)(cl_command_queue *, cl_mem, cl_uint, cl_mem *,
                                                            size_t, const size_t *, size_t, cl_uint,
                                                            const cl_event *, cl_event *);

/* Folds the sources, which have the size of `target`, into it. The kernel combines CL_KERNEL_ARG_2 into
 * CL_KERNEL_ARG_1; it must be associative, but need not be commutative. The steps run where the sources are.
 * The sources keep their contents, and the target's count only if it is one of them. One source is copied. */
extern CL_API_ENTRY cl_int CL_API_CALL clEnqueueReduceBufferWWU(
    cl_command_queue queue, cl_uint count, cl_mem *sources, cl_mem target, cl_kernel kernel,
    cl_uint dimensions, const size_t *global_offset, const size_t *global_size, const size_t *local_size,
    cl_uint wait_count, const cl_event *waits, cl_event *event);
typedef cl_int(CL_API_CALL *clEnqueueReduceBufferWWU_fn)(cl_command_queue, cl_uint, cl_mem *, cl_mem,
                                                         cl_kernel, cl_uint, const size_t *, const size_t *,
                                                         const size_t *, cl_uint, const cl_event *,
                                                         cl_event *);

#ifdef __cplusplus
}
#endif

#endif
