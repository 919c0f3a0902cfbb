#include "server/worker/objects/parts.h"

#include "base/clock.h"
#include "base/containers.h"
#include "base/thread.h"

#include <stdlib.h>
#include <string.h>

#define GRACE (10 * SECOND)

struct retired {
    cl_device_id part;
    int64_t since;
    struct retired *prev, *next;
};

static bool is_pocl(cl_platform_id platform)
{
    char name[64] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    return strcmp(name, "Portable Computing Language") == 0;
}

void part_release(cl_device_id part, cl_platform_id platform)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct retired *retired;
    struct retired *latest = is_pocl(platform) ? malloc(sizeof *latest) : NULL;
    if (!latest) {
        clReleaseDevice(part);
        return;
    }
    HOLDING(&lock);
    *latest = (struct retired){part, clock_now()};
    DL_APPEND(retired, latest);
    for (struct retired *oldest; (oldest = retired) != latest && oldest->since + GRACE < latest->since;) {
        DL_DELETE(retired, oldest);
        clReleaseDevice(oldest->part);
        free(oldest);
    }
}
