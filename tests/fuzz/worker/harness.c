/* A worker's session with a client that the script plays: every request, signals from other workers,
 * binaries and included files. */
#include "common/life.h"
#include "server/handoff.h"
#include "server/worker/objects/devices.h"
#include "server/worker/objects/offer.h"
#include "server/worker/requests/executor.h"
#include "server/worker/requests/order.h"
#include "server/worker/session/limits.h"
#include "server/worker/session/peers.h"
#include "server/worker/session/role.h"
#include "server/worker/session/session.h"
#include "worker/cues.h"
#include "worker/fake_driver.h"

#include <limits.h>
#include <openssl/sha.h>
#include <sanitizer/lsan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct blob current;
static bool has_stored_files, is_blocked;
static struct making blocked;

/* No mutation would ever match a real digest. */
unsigned char *__wrap_SHA256(const unsigned char *data, size_t size, unsigned char *digest)
{
    touch(data, size);
    return memset(digest, 0, SHA256_DIGEST_LENGTH);
}

bool __wrap_binary_survives_trial(struct blob native, uint64_t device)
{
    touch(native.data, native.size);
    return !driver_fails();
}

void __wrap_handoff_report(const struct worker_report *report)
{
}

bool __real_make_parent_folders(const char *path);

bool __wrap_make_parent_folders(const char *path)
{
    size_t length = strlen(scratch_folder);
    REQUIRE(strncmp(path, scratch_folder, length) == 0 && path[length] == '/');
    REQUIRE(!strstr(path + length, "/../") && strcmp(strrchr(path, '/'), "/..") != 0);
    has_stored_files = true;
    return __real_make_parent_folders(path);
}

int __real_mkdirat(int parent, const char *name, mode_t mode);
int __real_symlinkat(const char *target, int parent, const char *name);

/* It comes before each step along a client's path, so this stops one that would lead outside. */
int __wrap_mkdirat(int parent, const char *name, mode_t mode)
{
    REQUIRE(!strchr(name, '/') && strcmp(name, "..") != 0);
    return __real_mkdirat(parent, name, mode);
}

int __wrap_symlinkat(const char *target, int parent, const char *name)
{
    char path[PATH_MAX], real[PATH_MAX];
    if (__real_symlinkat(target, parent, name) != 0) return -1;
    snprintf(path, sizeof path, "/proc/self/fd/%d/%s", parent, name);
    REQUIRE(!realpath(path, real) || (strstr(real, scratch_folder) == real && strstr(real, "/root")));
    return 0;
}

static void admit_peer(uint32_t peer)
{
    pthread_mutex_unlock(&session_loop.lock);
    peers_admit(&(struct caller){.fd = -1, .preamble = {.role = ROLE_MESSAGES, .peer = peer}}, false,
                &(struct problem){0});
    pthread_mutex_lock(&session_loop.lock);
}

static void block_making(uint32_t id)
{
    if (is_blocked) order_end_making(&blocked);
    is_blocked = id != 0;
    if (id) order_begin_making(&blocked, id);
    session_wake();
}

static void take_cue(uint32_t cue, uint32_t number)
{
    if (cue == CUE_DRIVER_FAILS) driver_fail_after(number);
    if (cue == CUE_PEER_CALLS) admit_peer(number);
    if (cue == CUE_LIMIT_MEMORY) limits_set(&(struct worker_setup){.most_memory = number});
    if (cue == CUE_BLOCK_MAKING) block_making(number);
    if (cue == CUE_TURN_AWAY) executor_reject_client("the script", number);
}

static void serve(void)
{
    static const struct stage_hooks hooks = {take_cue, driver_work};
    struct problem problem;
    stage_open(current, &hooks);
    devices_load("", false, &problem);
    devices_offer(NULL, &problem);
    role_keep(); /* the stage has one thread */
    REQUIRE(executor_start(&(struct connection){0}, "the script"));
    stage_run_threads();
}

void *__real_tsearch(const void *key, void **root, int (*compare)(const void *, const void *));

/* The C library allocates the nodes, so the end of a life cannot free them. */
void *__wrap_tsearch(const void *key, void **root, int (*compare)(const void *, const void *))
{
    __lsan_disable();
    void *node = __real_tsearch(key, root, compare);
    __lsan_enable();
    return node;
}

void harness_set_up(void)
{
    setenv("YONDER_DISABLE", "watch", 1); /* its descriptors would outlive a script */
}

void harness_run(struct blob script)
{
    current = script;
    is_blocked = false;
    life_run(serve);
    if (!has_stored_files) return;
    REQUIRE(chdir(scratch_folder) == 0);
    remove_tree("yonder");
    has_stored_files = false;
}
