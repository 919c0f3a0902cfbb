/* Over UCX's TCP transport, MPICH 4.0's MPI_Finalize can wait for ever to disconnect from a peer that has
 * stopped polling. Preloaded, this says that the disconnection is complete. */
#include <stddef.h>

void *ucp_disconnect_nb(void *endpoint)
{
    (void)endpoint;
    return NULL;
}
