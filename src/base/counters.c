#include "base/counters.h"

#include "base/log.h"

_Atomic uint64_t counters[COUNTERS];

void counters_log(void)
{
    log_info("totals: round_trips=%lu commands=%lu kernels=%lu bytes_sent=%lu bytes_received=%lu",
             counters[ROUND_TRIPS], counters[COMMANDS], counters[KERNELS], counters[BYTES_SENT],
             counters[BYTES_RECEIVED]);
}
