#include "net/transport/fabric/device.h"

#include "base/containers.h"
#include "base/settings.h"
#include "base/thread.h"
#include "net/transport/fabric/fabric.h"
#include "net/transport/fabric/hardware.h"
#include "net/transport/fabric/pins.h"

#include <rdma/fi_domain.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fabric_device *devices;

static void state_needs(struct fi_info *hints)
{
    hints->caps = FI_MSG | FI_SEND | FI_RECV | FI_RMA | FI_READ | FI_REMOTE_READ;
    hints->ep_attr->type = FI_EP_MSG;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->tx_attr->size = hints->rx_attr->size = FABRIC_QUEUE_DEPTH;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->control_progress = hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
}

/* The source address selects the device and its port: the verbs provider binds to it through the RDMA
 * connection manager, here and for every endpoint. */
static struct fi_info *list_candidates(enum fabric_provider provider, const union fabric_ip *source)
{
    struct fi_info *hints = libfabric.dupinfo(NULL), *candidates = NULL;
    if (!hints) return NULL;
    state_needs(hints);
    hints->fabric_attr->prov_name = strdup(provider == PROVIDER_VERBS ? "verbs" : "tcp");
    hints->addr_format = source->any.sa_family == AF_INET ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
    hints->src_addr = fabric_ip_copy(source, &hints->src_addrlen);
    if (!hints->fabric_attr->prov_name || !hints->src_addr ||
        libfabric.getinfo(LIBFABRIC_API, NULL, NULL, 0, hints, &candidates) != 0)
        candidates = NULL;
    libfabric.freeinfo(hints);
    return candidates;
}

static struct fi_info *choose_candidate(enum fabric_provider provider, const union fabric_ip *source)
{
    struct fi_info *candidates = list_candidates(provider, source), *chosen = candidates;
    while (chosen && provider == PROVIDER_VERBS && !fabric_hardware_passes(chosen->domain_attr->name))
        chosen = chosen->next;
    if (chosen) chosen = libfabric.dupinfo(chosen);
    libfabric.freeinfo(candidates);
    return chosen;
}

static void *lacking(enum fabric_provider provider, const union fabric_ip *source, struct problem *problem)
{
    static const char *const kinds[] = {
        [FABRIC_ALL] = "RDMA device",
        [FABRIC_INFINIBAND] = "InfiniBand or RoCE device, which YONDER_FABRIC_DEVICES asks for,",
        [FABRIC_IWARP] = "iWARP device, which YONDER_FABRIC_DEVICES asks for,",
    };
    char text[INET6_ADDRSTRLEN];
    problem_set(problem, "no %s has the address %s",
                provider == PROVIDER_VERBS ? kinds[settings()->fabric_devices] : "provider of libfabric",
                fabric_ip_format(source, text));
    return NULL;
}

static bool open_domain(struct fabric_device *device, struct problem *problem)
{
    const char *action = "open the RDMA device";
    if (!libfabric_did(libfabric.fabric(device->info->fabric_attr, &device->fabric, NULL), action, problem))
        return false;
    if (libfabric_did(fi_domain(device->fabric, device->info, &device->domain, NULL), action, problem))
        return true;
    fi_close(&device->fabric->fid);
    return false;
}

static struct fabric_device *open_device(enum fabric_provider provider, const union fabric_ip *source,
                                         struct problem *problem)
{
    struct fabric_device opened = {provider, *source, choose_candidate(provider, source)};
    if (!opened.info) return lacking(provider, source, problem);
    struct fabric_device *device = blob_copy(BLOB_OF(opened));
    if (!(device ? open_domain(device, problem) : FAIL(problem, "out of memory"))) {
        libfabric.freeinfo(opened.info);
        free(device);
        return NULL;
    }
    device->caches_pins = provider == PROVIDER_VERBS && fabric_caches_pins(device);
    LL_PREPEND(devices, device);
    log_info("fabric: opened %s with the provider %s", opened.info->domain_attr->name,
             opened.info->fabric_attr->prov_name);
    return device;
}

static struct fabric_device *find_or_open(enum fabric_provider provider, const union fabric_ip *source,
                                          struct problem *problem)
{
    HOLDING(&lock);
    struct fabric_device *device;
    LL_FOREACH (devices, device)
        if (device->provider == provider && blob_equal(BLOB_OF(device->source), BLOB_OF(*source)))
            return device;
    return open_device(provider, source, problem);
}

static bool allows_software(bool hardware_only)
{
    return !hardware_only && settings()->fabric_devices == FABRIC_ALL;
}

struct fabric_device *fabric_device_of(enum fabric_provider provider, const union fabric_ip *source,
                                       bool hardware_only, struct problem *problem)
{
    if (provider == PROVIDER_TCP && !allows_software(hardware_only)) {
        problem_set(problem, "the other end has no RDMA device, and software may not stand in for one");
        return NULL;
    }
    /* The connection manager would accept a loopback address, and pair it with any device. */
    if (provider == PROVIDER_VERBS && (fabric_ip_is_loopback(source) || !fabric_has_hardware()))
        return lacking(provider, source, problem);
    return libfabric_load(problem) ? find_or_open(provider, source, problem) : NULL;
}

struct fabric_device *fabric_best_device(const union fabric_ip *source, bool hardware_only,
                                         struct problem *problem)
{
    struct fabric_device *device = fabric_device_of(PROVIDER_VERBS, source, hardware_only, problem);
    if (device || !allows_software(hardware_only)) return device;
    return fabric_device_of(PROVIDER_TCP, source, hardware_only, problem);
}

bool fabric_check(const char *host, struct problem *problem)
{
    union fabric_ip source;
    return fabric_ip_parse(host, &source, problem) && fabric_best_device(&source, false, problem);
}
