/* Takes the place of the rest of this folder in a build without libfabric. */
#include "net/transport/fabric/fabric.h"

static void *refuse(struct problem *problem)
{
    problem_set(problem, "this build has no RDMA; install libfabric's headers and build Yonder again");
    return NULL;
}

bool fabric_has_hardware(void)
{
    return false;
}

bool fabric_interface_has_hardware(const char *interface)
{
    (void)interface;
    return false;
}

bool fabric_check(const char *host, struct problem *problem)
{
    (void)host;
    return refuse(problem);
}

struct carrier *fabric_offer(int socket, bool hardware_only, struct bytes *offer, struct problem *problem)
{
    (void)socket, (void)hardware_only, (void)offer;
    return refuse(problem);
}

struct carrier *fabric_take(int socket, bool hardware_only, struct blob offer, struct problem *problem)
{
    (void)socket, (void)hardware_only, (void)offer;
    return refuse(problem);
}

struct fabric_pin *fabric_pin(const char *host, void *base, size_t size, struct problem *problem)
{
    (void)host, (void)base, (void)size;
    return refuse(problem);
}

struct fabric_pin *fabric_pin_private(const char *host, void *base, size_t size, struct problem *problem)
{
    return fabric_pin(host, base, size, problem);
}

void fabric_unpin(struct fabric_pin *pin)
{
    (void)pin;
}
