/* Names the fast networks that Yonder's RDMA cannot use, so that nobody hunts for a fault. */
#include "cli/doctor.h"

#include <glob.h>

static const struct network {
    const char *name, *provider, *devices;
} unconnected[] = {
    {"EFA", "efa", "/sys/bus/pci/drivers/efa/*:*"},
    {"Slingshot", "cxi", "/sys/class/cxi/cxi*"},
};

static bool is_present(const struct network *network)
{
    glob_t found;
    if (glob(network->devices, GLOB_NOSORT, NULL, &found) != 0) return false;
    globfree(&found);
    return true;
}

void doctor_check_network(void)
{
    for (size_t i = 0; i < COUNT(unconnected); i++)
        if (is_present(&unconnected[i]))
            doctor_say(NOTE, "network",
                       "bulk data takes TCP on %s, since libfabric's provider '%s' has no FI_EP_MSG; "
                       "MPI's own traffic is not affected",
                       unconnected[i].name, unconnected[i].provider);
}
