#include "net/transport/fabric/pins.h"

#include "base/containers.h"
#include "base/thread.h"
#include "net/transport/fabric/fabric.h"

#include <rdma/fi_domain.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>

struct fabric_pin {
    struct fabric_device *device;
    struct fid_mr *region; /* NULL if a listed pin's memory could not be registered */
    uintptr_t base;
    size_t size;
    uint64_t access;  /* what `region` is good for */
    uint64_t allowed; /* what any registration of a listed pin's memory may ask for */
    atomic_uint holders;
    struct fabric_pin *prev, *next;
};

/* What `fabric_pin` and `fabric_pin_private` made. One list, since their limits hold on every device. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fabric_pin *listed;

/* Where the provider lets us choose. Every peer on the device can try keys, so they are hard to guess. */
static uint64_t choose_key(const struct fabric_device *device)
{
    const struct fi_domain_attr *domain = device->info->domain_attr;
    uint64_t key = 0;
    size_t size = domain->mr_key_size < sizeof key ? domain->mr_key_size : sizeof key;
    return !(domain->mr_mode & FI_MR_PROV_KEY) && getrandom(&key, size, 0) > 0 ? key : 0;
}

static struct fabric_pin *make_pin(struct fabric_device *device, const void *base, size_t size)
{
    struct fabric_pin *pin = malloc(sizeof *pin);
    if (pin) *pin = (struct fabric_pin){device, NULL, (uintptr_t)base, size, .holders = 1};
    return pin;
}

static bool register_memory(struct fabric_pin *pin, const void *base, uint64_t access)
{
    struct fid_mr *region;
    int result =
        fi_mr_reg(pin->device->domain, base, pin->size, access, 0, choose_key(pin->device), 0, &region, NULL);
    if (result != 0) {
        log_debug("fabric: cannot register %zu bytes: %s", pin->size, libfabric.strerror(-result));
        return false;
    }
    pin->region = region;
    pin->access = access;
    return true;
}

struct fabric_pin *fabric_pin_new(struct fabric_device *device, const void *base, size_t size,
                                  uint64_t access)
{
    struct fabric_pin *pin = make_pin(device, base, size);
    if (pin && register_memory(pin, base, access)) return pin;
    free(pin);
    return NULL;
}

static bool covers(const struct fabric_pin *pin, uintptr_t base, size_t size)
{
    return base >= pin->base && size <= pin->size && base - pin->base <= pin->size - size;
}

static bool overlaps(const struct fabric_pin *pin, uintptr_t base, size_t size)
{
    return base < pin->base + pin->size && pin->base < base + size;
}

/* Returns whether `access` is allowed. Of several pins none is held, since there is no telling which belongs
 * to the transfer: the peer would get another's key, and the loan would keep that valid after its unpinning.
 */
static bool hold_listed(struct fabric_device *device, uintptr_t base, size_t size, uint64_t access,
                        struct fabric_pin **found)
{
    HOLDING(&lock);
    struct fabric_pin *pin, *last = NULL;
    size_t count = 0;
    DL_FOREACH (listed, pin) {
        if (!overlaps(pin, base, size)) continue;
        if (access & ~pin->allowed) return false;
        last = pin;
        count++;
    }
    if (count == 1 && last->device == device && covers(last, base, size) && !(access & ~last->access)) {
        last->holders++;
        *found = last;
    }
    return true;
}

struct fabric_pin *fabric_pin_hold(struct fabric_device *device, const void *base, size_t size,
                                   uint64_t access)
{
    struct fabric_pin *pin = NULL;
    if (!hold_listed(device, (uintptr_t)base, size, access, &pin)) return NULL;
    return pin ? pin : fabric_pin_new(device, base, size, access);
}

void fabric_pin_release(struct fabric_pin *pin)
{
    if (!pin || --pin->holders > 0) return;
    if (pin->region) fi_close(&pin->region->fid);
    free(pin);
}

/* Only a cache gives two registrations one key. Soft-RoCE makes no key without remote access, hence an empty
 * page that peers may read. */
bool fabric_caches_pins(struct fabric_device *device)
{
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return true;
    struct fabric_pin *first = fabric_pin_new(device, page, 1, FI_REMOTE_READ),
                      *second = fabric_pin_new(device, page, 1, FI_REMOTE_READ);
    bool may_cache = !first || !second || fabric_pin_key(first) == fabric_pin_key(second);
    fabric_pin_release(first);
    fabric_pin_release(second);
    munmap(page, 1);
    return may_cache;
}

void *fabric_pin_descriptor(const struct fabric_pin *pin)
{
    return fi_mr_desc(pin->region);
}

uint64_t fabric_pin_key(const struct fabric_pin *pin)
{
    return fi_mr_key(pin->region);
}

uint64_t fabric_pin_address(const struct fabric_pin *pin, const void *inside)
{
    bool by_address = pin->device->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
    return (uintptr_t)inside - (by_address ? 0 : pin->base);
}

/* The part of `access` that the device grants without giving peers more. iWARP lets them write to the memory
 * into which we read. */
static uint64_t safe_access(const struct fabric_device *device, uint64_t access)
{
    if (device->caches_pins) return 0;
    return device->info->ep_attr->protocol == FI_PROTO_IWARP ? access & ~FI_READ : access;
}

static struct fabric_pin *add_listed(const char *host, void *base, size_t size, uint64_t access,
                                     struct problem *problem)
{
    union fabric_ip source;
    if (!fabric_ip_parse(host, &source, problem)) return NULL;
    struct fabric_device *device = fabric_best_device(&source, false, problem);
    if (!device) return NULL;
    struct fabric_pin *pin = make_pin(device, base, size);
    if (!pin) {
        problem_set(problem, "out of memory");
        return NULL;
    }
    pin->allowed = safe_access(device, access);
    if (pin->allowed && !register_memory(pin, base, pin->allowed) && pin->allowed & FI_REMOTE_READ)
        register_memory(pin, base, FI_REMOTE_READ); /* it may be read-only */
    HOLDING(&lock);
    DL_PREPEND(listed, pin);
    return pin;
}

struct fabric_pin *fabric_pin(const char *host, void *base, size_t size, struct problem *problem)
{
    return add_listed(host, base, size, FI_READ | FI_REMOTE_READ, problem);
}

struct fabric_pin *fabric_pin_private(const char *host, void *base, size_t size, struct problem *problem)
{
    return add_listed(host, base, size, FI_READ, problem);
}

void fabric_unpin(struct fabric_pin *pin)
{
    if (!pin || libfabric_is_inherited()) return;
    pthread_mutex_lock(&lock);
    DL_DELETE(listed, pin);
    pthread_mutex_unlock(&lock);
    fabric_pin_release(pin);
}
