/* A user's program, in both C and C++. It prints the settings of the first device. */
#include <assert.h>
#include <cci.h>
#include <stddef.h>

/* What binaries that were built against CCI 2.2 have compiled in. */
static_assert(CCI_ERR_NOT_FOUND == 8 && CCI_EAGAIN == EAGAIN && CCI_CONN_ATTR_UU == 2, "constants");
static_assert(CCI_EVENT_ENDPOINT_DEVICE_FAILED == 7 && CCI_OPT_CONN_KEEPALIVE_TIMEOUT == 7, "constants");
static_assert(sizeof(cci_device_t) == 72 && offsetof(struct cci_device, rate) == 48, "a device");
static_assert(sizeof(cci_connection_t) == 32 && offsetof(struct cci_connection, attribute) == 16,
              "a connection");
static_assert(sizeof(cci_event_t) == 24 && sizeof(cci_rma_handle_t) == 32, "sizes");
static_assert(offsetof(struct cci_event_send, context) == 16 &&
                  offsetof(struct cci_event_accept, context) == 8,
              "events");

/* Programs have variables of these names. */
int send, recv;

int main(void)
{
    uint32_t capabilities;
    cci_device_t *const *devices;
    if (cci_init(CCI_ABI_VERSION, 0, &capabilities) || cci_get_devices(&devices)) return 1;
    for (const char *const *setting = devices[0]->conf_argv; *setting; setting++) puts(*setting);
    puts(cci_event_type_str(CCI_EVENT_RECV));
    return cci_finalize();
}
