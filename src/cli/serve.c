#include "cli/commands.h"
#include "cli/serving.h"

#include <stdio.h>

static const char help[] =
    "Usage: yonder serve [--listen HOST[:PORT]] [--platform NAME] [--key FILE] [--allow-plain-data]\n\n"
    "Shares this machine's OpenCL devices with whoever has the key, until SIGINT or SIGTERM.\n\n"
    "  --listen HOST[:PORT]  default 127.0.0.1:25025; 0.0.0.0 or [::] for every address; port 0 picks a free "
    "one\n"
    "  --platform NAME       only the platforms whose name contains NAME\n"
    "  --key FILE            made if it is missing (default: YONDER_KEY, else ~/.config/yonder/key)\n"
    "  --allow-plain-data    let clients with YONDER_PLAIN_DATA=1 send buffer contents unencrypted\n";

int serve_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"listen", required_argument, NULL, 'l'}, {"platform", required_argument, NULL, 'p'},
        {"key", required_argument, NULL, 'k'},    {"allow-plain-data", no_argument, NULL, 'a'},
        {"help", no_argument, NULL, 'h'},         {0}};
    struct worker_setup setup = {0};
    const char *listen = "127.0.0.1", *key_file = NULL;
    for (int option; (option = next_option(argc, argv, options, help)) != -1;) {
        if (option == 'l') listen = optarg;
        if (option == 'k') key_file = optarg;
        if (option == 'p') snprintf(setup.platform, sizeof setup.platform, "%s", optarg);
        if (option == 'a') setup.allow_plain_data = true;
    }
    expect_no_operands(argc, argv);

    struct problem problem;
    struct address address;
    if (!address_parse(listen, &address, &problem)) return complain(EXIT_USAGE, "--listen: %s", problem.text);
    return serve_until_stopped(&address, key_file, &setup, &problem) ? 0 : complain(1, "%s", problem.text);
}
