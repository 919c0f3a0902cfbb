#include "cci/debug.h"
#include "cci/operation.h"

#include <inttypes.h>

#define PERIOD (60 * SECOND)
enum { LINES_PER_PERIOD = 5 };

static bool take_line(struct refusal_quota *quota)
{
    int64_t now = clock_now();
    if (now >= quota->period_end) *quota = (struct refusal_quota){now + PERIOD, 0};
    if (quota->used == LINES_PER_PERIOD) return false;
    quota->used++;
    return true;
}

void refusal_log(struct endpoint *endpoint, enum refusal refusal, const char *what,
                 const struct rma_target *target, uint64_t region_length)
{
    static const char *const reasons[REFUSAL_KINDS] = {
        [REFUSAL_HANDLE] = "no region of this endpoint has that handle",
        [REFUSAL_NO_READ] = "the region was registered without CCI_FLAG_READ",
        [REFUSAL_NO_WRITE] = "the region was registered without CCI_FLAG_WRITE",
        [REFUSAL_DEREGISTERING] = "the region is being deregistered",
    };
    struct refusal_quota *quota = &endpoint->refusal_quotas[refusal];
    if (!take_line(quota)) return;
    char range[64];
    snprintf(range, sizeof range, "the region has %" PRIu64 " bytes", region_length);
    DEBUG(WARN, "%s refused %s of %" PRIu64 " bytes at offset %" PRIu64 ": %s%s", endpoint->uri, what,
          target->length, target->offset, refusal == REFUSAL_RANGE ? range : reasons[refusal],
          quota->used == LINES_PER_PERIOD ? " (more of these go unlogged for up to a minute)" : "");
}
