/* The client under a program, with nodes that the script plays: their devices, replies and reports. The
 * script's first record chooses the program and its settings. */
#include "client/core/client.h"
#include "client/core/trace.h"
#include "client/fake_server.h"
#include "client/programs.h"
#include "client/session/private_servers.h"
#include "common/life.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>

enum { TWO_NODES = 1 << 8, MIRRORED = 1 << 9, TRACED = 1 << 10, RECOVERS = 1 << 11, HAS_SPARE = 1 << 12 };

static struct blob current;
static uint32_t choice;
static enum upset upset;
static unsigned upset_after;

/* Only the client's dialling threads are ever joined. */
int __wrap_pthread_join(pthread_t thread, void **result)
{
    stage_run_threads();
    return 0;
}

int __wrap_pthread_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
    return 0;
}

/* Nothing may last from one script to the next: neither a store of binaries, nor OpenSSL's own state. */
char *__wrap_cache_path(const char *name)
{
    return NULL;
}

unsigned char *__wrap_SHA256(const unsigned char *data, size_t size, unsigned char *digest)
{
    touch(data, size);
    return memset(digest, 0, SHA256_DIGEST_LENGTH);
}

static void run_program(void)
{
    setenv("YONDER_NODES", choice & TWO_NODES ? "one,two" : "one", 1);
    setenv("YONDER_MIRROR", choice & MIRRORED ? "1" : "0", 1);
    setenv("YONDER_RUN_TRACE", choice & TRACED ? "/dev/null" : "", 1);
    setenv("YONDER_RECOVER", choice & RECOVERS ? "1" : "0", 1);
    setenv("YONDER_SPARES", choice & HAS_SPARE ? "two" : "", 1);
    setenv("YONDER_PARK_LIMIT", "3", 1);
    trace_start();
    stage_open(current, &server_hooks);
    bool has_context = false;
    program_run(choice % TWO_NODES, &has_context);
    stage_play_out(&client_loop);
    REQUIRE(!has_context); /* which every command and object holds */
}

void harness_set_up(void)
{
    setenv("YONDER_DISABLE", "watch", 1); /* its descriptors would outlive a script */
    private_servers_add("one:25025", PRIVATE_SOCKET, "one");
    private_servers_add("two:25025", PRIVATE_SOCKET, "two");
}

void harness_run(struct blob script)
{
    struct cursor in = cursor_over(script);
    struct record first;
    if (!record_next(&in, &first)) return;
    current = cursor_rest(&in);
    in = cursor_over(first.body);
    choice = cursor_u32(&in);
    life_run(run_program);
}

static void record_seed(void)
{
    struct bytes script = {0};
    char name[32];
    cue_put(&script, CUE_OWN, choice);
    server_improvise(&script, upset, upset_after);
    run_program();
    snprintf(name, sizeof name, "program-%x-%u-%u", choice, upset, upset_after);
    seed_keep(name, &script);
}

void harness_make_seeds(void)
{
    static const struct {
        uint32_t settings;
        enum upset upset;
        unsigned after;
    } variants[] = {{0},
                    {TWO_NODES},
                    {MIRRORED | TRACED},
                    {0, UPSET_DRAIN, 4},
                    {HAS_SPARE, UPSET_DRAIN, 5},
                    {TWO_NODES | HAS_SPARE, UPSET_DRAIN, 9},
                    {RECOVERS, UPSET_LOSS, 6},
                    {RECOVERS, UPSET_DELAY, 4},
                    {TWO_NODES | RECOVERS, UPSET_LOSS, 9}};
    for (unsigned program = 0; program < program_count; program++) {
        for (size_t i = 0; i < COUNT(variants); i++) {
            choice = program | variants[i].settings;
            upset = variants[i].upset;
            upset_after = variants[i].after;
            life_run(record_seed);
        }
    }
}
