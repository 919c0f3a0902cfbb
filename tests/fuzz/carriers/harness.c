/* What carries streams in place of a socket: ssh's tunnel, the ring in shared memory, and RDMA. */
#include "carriers/parts.h"

#include <signal.h>

static const struct {
    const char *name;
    void (*play)(struct cursor script);
    void (*seed)(struct bytes *script);
} parts[] = {
    {"tunnel", tunnel_play, tunnel_seed},
    {"ring", ring_play, ring_seed},
    {"fabric", fabric_play, fabric_seed},
};

void harness_set_up(void)
{
    signal(SIGPIPE, SIG_IGN);
}

void harness_make_seeds(void)
{
    for (uint32_t i = 0; i < COUNT(parts); i++) {
        struct bytes script = {0};
        record_put(&script, i, (struct blob){0});
        parts[i].seed(&script);
        seed_keep(parts[i].name, &script);
    }
}

void harness_run(struct blob script)
{
    struct cursor in = cursor_over(script);
    struct record first;
    if (record_next(&in, &first)) parts[first.tag % COUNT(parts)].play(in);
}
