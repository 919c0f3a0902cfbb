/* Why an RMA may not use a region, and the warnings that say so. */
#pragma once

#include <stdint.h>

enum refusal {
    REFUSAL_NONE,
    REFUSAL_HANDLE,
    REFUSAL_RANGE,
    REFUSAL_NO_READ,
    REFUSAL_NO_WRITE,
    REFUSAL_DEREGISTERING,
    REFUSAL_KINDS,
};

/* An endpoint has one for each reason. So a peer gains no lines by connecting again, and its flood of one
 * kind hides no other. */
struct refusal_quota {
    int64_t period_end;
    unsigned used;
};

struct endpoint;
struct rma_target;

/* `what` names the RMA. `region_length` counts only for REFUSAL_RANGE. */
void refusal_log(struct endpoint *endpoint, enum refusal refusal, const char *what,
                 const struct rma_target *target, uint64_t region_length);
