/* The names of the statuses. */
#include "base/bytes.h"

#include <cci.h>

const char *cci_strerror(cci_endpoint_t *endpoint, enum cci_status status)
{
    (void)endpoint;
#define NAME(name)  \
    {               \
        name, #name \
    }
    static const struct {
        enum cci_status status;
        const char *name;
    } names[] = {NAME(CCI_SUCCESS),
                 NAME(CCI_ERROR),
                 NAME(CCI_ERR_DISCONNECTED),
                 NAME(CCI_ERR_RNR),
                 NAME(CCI_ERR_DEVICE_DEAD),
                 NAME(CCI_ERR_RMA_HANDLE),
                 NAME(CCI_ERR_RMA_OP),
                 NAME(CCI_ERR_NOT_IMPLEMENTED),
                 NAME(CCI_ERR_NOT_FOUND),
                 NAME(CCI_EINVAL),
                 NAME(CCI_ETIMEDOUT),
                 NAME(CCI_ENOMEM),
                 NAME(CCI_ENODEV),
                 NAME(CCI_ENETDOWN),
                 NAME(CCI_EBUSY),
                 NAME(CCI_ERANGE),
                 NAME(CCI_EAGAIN),
                 NAME(CCI_ENOBUFS),
                 NAME(CCI_EMSGSIZE),
                 NAME(CCI_ENOMSG),
                 NAME(CCI_EADDRNOTAVAIL),
                 NAME(CCI_ECONNREFUSED)};
    for (size_t i = 0; i < COUNT(names); i++)
        if (names[i].status == status) return names[i].name;
    return "unknown error";
}
