#include "cli/serving.h"

#include "base/settings.h"
#include "net/tcp/socket.h"
#include "server/listener.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>

static void announce(int socket)
{
    struct address address;
    char text[ADDRESS_TEXT_SIZE] = "";
    if (tcp_own_address(socket, &address)) printf("listening on %s\n", address_format(&address, text));
    fflush(stdout);
    log_info("serving on %s", text);
}

/* A shell starts a background job with SIGINT ignored, and an ignored child signal would hide the workers'
 * ends. */
static int stop_signals(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    signal(SIGINT, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &stop, SFD_CLOEXEC);
}

static bool provide_key(const char *chosen, struct worker_setup *setup, struct problem *problem)
{
    char *path = key_path(chosen, problem);
    bool made = false;
    setup->has_key = path && key_load_or_make(path, &setup->key, &made, problem);
    if (made) log_info("made the key %s; 'yonder key' says how to copy it", path);
    free(path);
    return setup->has_key;
}

bool serve_until_stopped(const struct address *address, const char *key_file,
                         const struct worker_setup *setup, struct problem *problem)
{
    /* Two spares, so that a client which follows another at once finds one warm. */
    struct listener_options listener = {
        .stop = stop_signals(), .spares = 2, .setup = *setup, .ready = announce};
    return settings_allow_threads("a server", problem) && provide_key(key_file, &listener.setup, problem) &&
           (listener.socket = tcp_listen(address, problem)) >= 0 && listener_run(&listener, problem);
}
