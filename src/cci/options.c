#include "cci/connection.h"

static struct endpoint *endpoint_behind(cci_opt_handle_t *handle, cci_opt_name_t name)
{
    return name >= CCI_OPT_CONN_SEND_TIMEOUT ? connection_of(handle)->endpoint : endpoint_of(handle);
}

static uint32_t *number_behind(cci_opt_handle_t *handle, cci_opt_name_t name)
{
    switch (name) {
    case CCI_OPT_ENDPT_SEND_TIMEOUT: return &endpoint_of(handle)->send_timeout;
    case CCI_OPT_ENDPT_RECV_BUF_COUNT: return &endpoint_of(handle)->receive_buffers;
    case CCI_OPT_ENDPT_SEND_BUF_COUNT: return &endpoint_of(handle)->send_buffers;
    case CCI_OPT_ENDPT_KEEPALIVE_TIMEOUT: return &endpoint_of(handle)->keepalive;
    case CCI_OPT_CONN_SEND_TIMEOUT: return &connection_of(handle)->send_timeout;
    case CCI_OPT_CONN_KEEPALIVE_TIMEOUT: return &connection_of(handle)->keepalive;
    default: return NULL;
    }
}

int cci_get_opt(cci_opt_handle_t *handle, cci_opt_name_t name, void *val)
{
    if (!handle || !val) return CCI_EINVAL;
    if (name > CCI_OPT_CONN_KEEPALIVE_TIMEOUT) return CCI_ERR_NOT_IMPLEMENTED;
    INSIDE(endpoint_behind(handle, name));
    if (name == CCI_OPT_ENDPT_URI)
        return (*(char **)val = strdup(endpoint_of(handle)->uri)) ? CCI_SUCCESS : CCI_ENOMEM;
    if (name == CCI_OPT_ENDPT_RMA_ALIGN)
        *(cci_alignment_t *)val = (cci_alignment_t){0};
    else
        *(uint32_t *)val = *number_behind(handle, name);
    return CCI_SUCCESS;
}

static void spread_keepalive(struct endpoint *endpoint)
{
    struct connection_state *connection;
    DL_FOREACH (endpoint->connections, connection)
        if (connection->stage == STAGE_OPEN) connection_set_keepalive(connection, endpoint->keepalive);
}

int cci_set_opt(cci_opt_handle_t *handle, cci_opt_name_t name, const void *val)
{
    if (!handle || !val) return CCI_EINVAL;
    if (name > CCI_OPT_CONN_KEEPALIVE_TIMEOUT) return CCI_ERR_NOT_IMPLEMENTED;
    uint32_t *number = number_behind(handle, name);
    if (!number) return CCI_EINVAL;
    uint32_t value = *(const uint32_t *)val;
    if (!value && (name == CCI_OPT_ENDPT_RECV_BUF_COUNT || name == CCI_OPT_ENDPT_SEND_BUF_COUNT))
        return CCI_EINVAL;
    struct endpoint *endpoint = endpoint_behind(handle, name);
    INSIDE(endpoint);
    *number = value;
    if (name == CCI_OPT_ENDPT_KEEPALIVE_TIMEOUT) spread_keepalive(endpoint);
    if (name == CCI_OPT_CONN_KEEPALIVE_TIMEOUT) connection_set_keepalive(connection_of(handle), value);
    inbox_use_room(endpoint);
    return CCI_SUCCESS;
}
