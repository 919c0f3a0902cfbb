/* MPICH's waiting ranks keep their cores, so with more ranks than cores each message costs a time slice.
 * Preloaded, this does what mpi_yield_when_idle does for Open MPI. */
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*progress)(void *worker);
    if (!progress) *(void **)&progress = dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_worker_progress");
    unsigned events = progress(worker);
    if (events == 0) sched_yield();
    return events;
}
