/* Compute nodes: adds and drops servers while a program runs. Compatible with dOpenCL's header of this name.
 * A null platform stands for the first. */
#ifndef CL_WWU_DCL_H_
#define CL_WWU_DCL_H_

#include <CL/cl.h>
#include <CL/cl_platform.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define cl_wwu_dcl 1

typedef struct _cl_compute_node_WWU *cl_compute_node_WWU;
typedef cl_uint cl_compute_node_info_WWU;
typedef intptr_t cl_device_properties_WWU;

#define CL_INVALID_NODE_FILE_WWU (-2001)
#define CL_INVALID_NODE_NAME_WWU (-2002)
#define CL_INVALID_NODE_WWU (-2003)
#define CL_CONNECTION_ERROR_WWU (-2004)
#define CL_IO_ERROR_WWU (-2005)
#define CL_PROTOCOL_ERROR_WWU (-2006)

/* For clGetComputeNodeInfoWWU. The five after the URL are the texts of the node's first native platform. */
#define CL_NODE_PLATFORM_WWU 0x0800        /* cl_platform_id */
#define CL_NODE_REFERENCE_COUNT_WWU 0x0801 /* cl_uint */
#define CL_NODE_URL_WWU 0x0802             /* HOST:PORT */
#define CL_NODE_PROFILE_WWU 0x0803
#define CL_NODE_VERSION_WWU 0x0804
#define CL_NODE_NAME_WWU 0x0805
#define CL_NODE_VENDOR_WWU 0x0806
#define CL_NODE_EXTENSIONS_WWU 0x0807
#define CL_NODE_AVAILABLE_WWU 0x0808 /* cl_bool: it is still connected */

/* For clGetDeviceInfo: the device's cl_compute_node_WWU. */
#define CL_DEVICE_COMPUTE_NODE_YONDER 0x0880
/* For clGetEventProfilingInfo: when the node received the command, on the device's clock. */
#define CL_PROFILING_COMMAND_RECEIVED_YONDER 0x0881

/* OpenCL has since given these two values to CL_DEVICE_IMAGE_MAX_BUFFER_SIZE and
 * CL_PROFILING_COMMAND_COMPLETE, and those are what a query gets. Use the two names above. */
#define CL_DEVICE_COMPUTE_NODE_WWU 0x1040
#define CL_PROFILING_COMMAND_RECEIVED_WWU 0x1284

#ifndef CL_VERSION_1_2
#define CL_PROGRAM_NUM_KERNELS 0x1167
#define CL_COMMAND_BARRIER 0x1205
#endif

/* Connects to HOST[:PORT] and adds its devices. A node that is there already gains a reference instead.
 * If the connection is lost later, `notify` is called once, on another thread, with CL_CONNECTION_ERROR_WWU.
 */
extern CL_API_ENTRY cl_compute_node_WWU CL_API_CALL clCreateComputeNodeWWU(
    cl_platform_id platform, const char *url, void(CL_CALLBACK *notify)(cl_compute_node_WWU, cl_int, void *),
    void *user_data, cl_int *status);
typedef cl_compute_node_WWU(CL_API_CALL *clCreateComputeNodeWWU_fn)(
    cl_platform_id, const char *, void(CL_CALLBACK *)(cl_compute_node_WWU, cl_int, void *), void *, cl_int *);

extern CL_API_ENTRY cl_int CL_API_CALL clRetainComputeNodeWWU(cl_compute_node_WWU node);
typedef cl_int(CL_API_CALL *clRetainComputeNodeWWU_fn)(cl_compute_node_WWU);

/* With its last reference the node leaves the platform. It is disconnected once no context uses it. */
extern CL_API_ENTRY cl_int CL_API_CALL clReleaseComputeNodeWWU(cl_compute_node_WWU node);
typedef cl_int(CL_API_CALL *clReleaseComputeNodeWWU_fn)(cl_compute_node_WWU);

/* Lists the configured and the created nodes, and retains none of them. */
extern CL_API_ENTRY cl_int CL_API_CALL clGetComputeNodesWWU(cl_platform_id platform, cl_uint room,
                                                            cl_compute_node_WWU *out, cl_uint *count_out);
typedef cl_int(CL_API_CALL *clGetComputeNodesWWU_fn)(cl_platform_id, cl_uint, cl_compute_node_WWU *,
                                                     cl_uint *);

extern CL_API_ENTRY cl_int CL_API_CALL clGetComputeNodeInfoWWU(cl_compute_node_WWU node,
                                                               cl_compute_node_info_WWU name, size_t size,
                                                               void *value, size_t *size_out);
typedef cl_int(CL_API_CALL *clGetComputeNodeInfoWWU_fn)(cl_compute_node_WWU, cl_compute_node_info_WWU, size_t,
                                                        void *, size_t *);

/* clGetDeviceIDs for one node. */
extern CL_API_ENTRY cl_int CL_API_CALL clGetDeviceIDsFromComputeNodeWWU(cl_compute_node_WWU node,
                                                                        cl_device_type type, cl_uint room,
                                                                        cl_device_id *out,
                                                                        cl_uint *count_out);
typedef cl_int(CL_API_CALL *clGetDeviceIDsFromComputeNodeWWU_fn)(cl_compute_node_WWU, cl_device_type, cl_uint,
                                                                 cl_device_id *, cl_uint *);

/* A context with all devices of these nodes. */
extern CL_API_ENTRY cl_context CL_API_CALL clCreateContextFromComputeNodesWWU(
    const cl_context_properties *properties, cl_int count, const cl_compute_node_WWU *members,
    void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *user_data, cl_int *status);
typedef cl_context(CL_API_CALL *clCreateContextFromComputeNodesWWU_fn)(
    const cl_context_properties *, cl_int, const cl_compute_node_WWU *,
    void(CL_CALLBACK *)(const char *, const void *, size_t, void *), void *, cl_int *);

#ifdef __cplusplus
}
#endif

#endif
