/* Preloaded, this makes CCI deliver wrong data, which its programs must notice. */
#include <cci.h>
#include <dlfcn.h>

enum { SPOILED_SIZE = 64 };

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

int cci_send(cci_connection_t *connection, const void *msg, uint32_t len, const void *context, int flags)
{
    static const char zeros[SPOILED_SIZE];
    return REAL(cci_send)(connection, len == SPOILED_SIZE ? zeros : msg, len, context, flags);
}

int cci_rma(cci_connection_t *connection, const void *msg, uint32_t msg_len, cci_rma_handle_t *local,
            uint64_t local_offset, cci_rma_handle_t *remote, uint64_t remote_offset, uint64_t data_len,
            const void *context, int flags)
{
    return REAL(cci_rma)(connection, msg, msg_len, local, local_offset, remote, remote_offset,
                         data_len == SPOILED_SIZE ? data_len - 4 : data_len, context, flags);
}
