/* Preloaded, this spoils what a process sends through CCI, as BAD_NETWORK says: "garble" changes a bit of
 * every message, and "drop" loses one datagram. */
#include <cci.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

int cci_send(cci_connection_t *connection, const void *msg, uint32_t len, const void *context, int flags)
{
    static unsigned datagrams;
    static unsigned char copy[1 << 16];
    const char *fault = getenv("BAD_NETWORK");
    if (!fault) abort();
    if (strcmp(fault, "drop") == 0 && connection->attribute == CCI_CONN_ATTR_UU && ++datagrams == 3)
        return CCI_SUCCESS;
    memcpy(copy, msg, len);
    if (strcmp(fault, "garble") == 0 && len) copy[len - 1] ^= 1;
    return ((__typeof__(cci_send) *)dlsym(RTLD_NEXT, "cci_send"))(connection, copy, len, context, flags);
}
