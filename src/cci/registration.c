#include "cci/debug.h"
#include "cci/rma.h"
#include "net/transport/fabric/fabric.h"

#include <sys/random.h>

/* How long cci_rma_deregister gives transfers to end. */
#define WAIT_FOR_USERS SECOND

static struct registration *look_up(struct endpoint *endpoint, cci_rma_handle_t *handle)
{
    struct registration *found;
    HASH_FIND(hh, endpoint->registrations, &handle->stuff[0], sizeof handle->stuff[0], found);
    return found && memcmp(&found->handle, handle, sizeof *handle) == 0 ? found : NULL;
}

static enum refusal check(const struct registration *found, const struct rma_target *target, int access)
{
    if (!found) return REFUSAL_HANDLE;
    if (access & ~found->flags) return access == CCI_FLAG_READ ? REFUSAL_NO_READ : REFUSAL_NO_WRITE;
    if (target->offset > found->length || target->length > found->length - target->offset)
        return REFUSAL_RANGE;
    return access && found->deregistering ? REFUSAL_DEREGISTERING : REFUSAL_NONE;
}

struct registration *rma_find(struct endpoint *endpoint, const struct rma_target *target, int access)
{
    struct registration *found = look_up(endpoint, &target->handle);
    enum refusal refusal = check(found, target, access);
    if (refusal == REFUSAL_NONE) return found;
    const char *peers = access == CCI_FLAG_READ ? "a peer's RMA read" : "a peer's RMA write";
    refusal_log(endpoint, refusal, access ? peers : "the local side of an RMA", target,
                found ? found->length : 0);
    return NULL;
}

static void discard(struct registration *registration)
{
    if (registration->pin) fabric_unpin(registration->pin);
    free(registration);
}

/* The pin is also what keeps a transfer from opening the memory to peers, so there is no going on without it.
 */
static bool pin(const struct endpoint *endpoint, struct registration *registration)
{
    if (endpoint->device->kind != DEVICE_VERBS) return true;
    struct problem problem;
    registration->pin = (registration->flags & CCI_FLAG_READ ? fabric_pin : fabric_pin_private)(
        endpoint->device->host, registration->base, registration->length, &problem);
    if (!registration->pin) DEBUG(ERR, "cannot register memory: %s", problem.text);
    return registration->pin != NULL;
}

static bool enlist(struct endpoint *endpoint, struct registration *registration)
{
    INSIDE(endpoint);
    HASH_ADD(hh, endpoint->registrations, handle.stuff[0], sizeof(uint64_t), registration);
    return registration->hh.tbl != NULL;
}

int cci_rma_register(cci_endpoint_t *public, void *start, uint64_t length, int flags,
                     cci_rma_handle_t **handle)
{
    if (!public || !start || !length || !handle || length > UINTPTR_MAX - (uintptr_t)start) return CCI_EINVAL;
    struct endpoint *endpoint = endpoint_of(public);
    struct registration *registration = malloc(sizeof *registration);
    if (!registration) return CCI_ENOMEM;
    *registration = (struct registration){.base = start, .length = length, .flags = flags};
    if (!pin(endpoint, registration) ||
        getrandom(&registration->handle, sizeof registration->handle, 0) < 0 ||
        !enlist(endpoint, registration)) {
        discard(registration);
        return CCI_ENOMEM;
    }
    DEBUG(MEM, "registered %lu bytes at %p", length, start);
    *handle = &registration->handle;
    return CCI_SUCCESS;
}

static bool is_unused(void *registration)
{
    return ((struct registration *)registration)->users == 0;
}

int cci_rma_deregister(cci_endpoint_t *public, cci_rma_handle_t *handle)
{
    if (!public || !handle) return CCI_EINVAL;
    struct endpoint *endpoint = endpoint_of(public);
    INSIDE(endpoint);
    struct registration *registration = look_up(endpoint, handle);
    if (!registration) return CCI_EINVAL;
    if (registration->users) {
        registration->deregistering = true; /* peers could keep it busy otherwise */
        loop_wait(&endpoint->loop, is_unused, registration, SPIN_TIME, clock_now() + WAIT_FOR_USERS);
        registration->deregistering = false;
    }
    if (registration->users) return CCI_EBUSY;
    HASH_DEL(endpoint->registrations, registration);
    discard(registration);
    return CCI_SUCCESS;
}

void rma_free_registrations(struct endpoint *endpoint)
{
    struct registration *registration = endpoint->registrations;
    HASH_CLEAR(hh, endpoint->registrations);
    for (struct registration *following; registration; registration = following) {
        following = registration->hh.next;
        discard(registration);
    }
}
