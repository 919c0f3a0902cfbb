#include "cli/commands.h"
#include "net/tcp/socket.h"
#include "server/listener.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>

static const char help[] =
    "Usage: yonder serve [--listen HOST[:PORT]] [--platform NAME] [--key FILE] [--allow-plain-data]\n\n"
    "Shares this machine's OpenCL devices with whoever has the key, until SIGINT or SIGTERM.\n\n"
    "  --listen HOST[:PORT]  default 127.0.0.1:25025; 0.0.0.0 or [::] for every address; port 0 picks a free "
    "one\n"
    "  --platform NAME       only the platforms whose name contains NAME\n"
    "  --key FILE            made if it is missing (default: YONDER_KEY, else ~/.config/yonder/key)\n"
    "  --allow-plain-data    let clients with YONDER_PLAIN_DATA=1 send buffer contents unencrypted\n";

static void announce(int socket)
{
    struct address address;
    char text[ADDRESS_TEXT_SIZE];
    if (tcp_own_address(socket, &address)) printf("listening on %s\n", address_format(&address, text));
    fflush(stdout);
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

int serve_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"listen", required_argument, NULL, 'l'}, {"platform", required_argument, NULL, 'p'},
        {"key", required_argument, NULL, 'k'},    {"allow-plain-data", no_argument, NULL, 'a'},
        {"help", no_argument, NULL, 'h'},         {0}};
    /* Two spares, so that a client which follows another at once finds one warm. */
    struct listener_options listener = {.spares = 2, .ready = announce};
    const char *listen = "127.0.0.1", *key_file = NULL;
    for (int option; (option = next_option(argc, argv, options, help)) != -1;) {
        if (option == 'l') listen = optarg;
        if (option == 'k') key_file = optarg;
        if (option == 'p') snprintf(listener.setup.platform, sizeof listener.setup.platform, "%s", optarg);
        if (option == 'a') listener.setup.allow_plain_data = true;
    }
    expect_no_operands(argc, argv);

    struct problem problem;
    struct address address;
    if (!address_parse(listen, &address, &problem)) return complain(EXIT_USAGE, "--listen: %s", problem.text);
    listener.stop = stop_signals();
    bool served = provide_key(key_file, &listener.setup, &problem) &&
                  (listener.socket = tcp_listen(&address, &problem)) >= 0 &&
                  listener_run(&listener, &problem);
    return served ? 0 : complain(1, "%s", problem.text);
}
