#include "cli/cci/program.h"

#include <inttypes.h>

const char usage[] = "usage: cci_info\n"
                     "Lists the CCI devices: those of the file in CCI_CONFIG, or else this machine's.\n";

static void print_device(int index, cci_device_t *device)
{
    printf("% 2d: %s (%s)", index, device->name, device->transport);
    if (device->pci.domain != UINT32_MAX)
        printf(" %04x:%02x:%02x.%01x", device->pci.domain, device->pci.bus, device->pci.dev,
               device->pci.func);
    if (device->rate) printf(" %" PRIu64 " MBit/s", device->rate / 1000000);
    printf(" MSS=%u%s%s\n", device->max_send_size, index == 0 ? " (default)" : "",
           device->up ? "" : " (not up)");
}

int main(int argc, char **argv)
{
    next_flag(argc, argv, "", NULL);
    start_library();
    cci_device_t *const *devices;
    check(cci_get_devices(&devices), "cci_get_devices");
    int count = 0;
    while (devices[count]) count++;
    printf("Found %d CCI devices%c\n", count, count ? ':' : '.');
    for (int i = 0; i < count; i++) print_device(i, devices[i]);
    stop_library();
    return 0;
}
