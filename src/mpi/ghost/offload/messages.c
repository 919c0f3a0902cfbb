#include "mpi/ghost/offload/probes.h"
#include "mpi/ghost/offload/requests.h"
#include "mpi/ghost/profile.h"

/* The send of an exchange. It waits for ghosts only, so the receive can simply follow it. */
static int send_first_half(struct call call)
{
    struct operation send;
    if (operation_plan(&send, call)) return operation_run(&send, MPI_STATUS_IGNORE);
    return before_offload.WIDEST(Send)(call.buffer, call.count, call.type, call.peer, call.tag, call.comm);
}

#define FORM(name) name
#define COUNT_TYPE int
#include "mpi/ghost/offload/message_forms.h"

#if MPI_VERSION >= 4
#define FORM(name) name##_c
#define COUNT_TYPE MPI_Count
#include "mpi/ghost/offload/message_forms.h"
#endif

void hook_messages(void)
{
    hook_forms();
#if MPI_VERSION >= 4
    hook_forms_c();
#endif
}
