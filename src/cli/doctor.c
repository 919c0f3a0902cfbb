#include "cli/doctor.h"

#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/show.h"
#include "client/session/nodes.h"

#include <stdarg.h>
#include <stdio.h>

static const char help[] =
    "Usage: yonder doctor [--on NODE[,NODE...]]\n\n"
    "Checks the OpenCL loader, this machine's drivers and the node list; then each node's name, port, key\n"
    "and versions, a test kernel, and the link's speed. Says what to do about a fault, and then fails.\n\n"
    "  --on NODES  as for 'yonder run'\n";

static unsigned faults;

bool doctor_say(enum finding finding, const char *check, const char *format, ...)
{
    static const char *const words[] = {[FINE] = "ok", [NOTE] = "note", [FAULT] = "FAIL"};
    struct bytes line = {0};
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    bytes_printf(&line, "  %-5s %-9s %s", words[finding], check, text);
    print_line(&line);
    faults += finding == FAULT;
    return finding != FAULT;
}

/* Without warnings, which cluster_open will give. */
static struct node_list read_list(const char *on)
{
    enum log_level level = log_route.level;
    log_route.level = LOG_ERROR;
    struct node_list list = on ? node_list_parse(on, "--on") : node_list_read();
    log_route.level = level;
    return list;
}

static bool uses_this_machine(const struct node_list *list, const char *on)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->names[i].kind == NODE_LOCAL) return true;
    return !list->count && !list->mistakes && !on;
}

static void judge_list(const struct node_list *list, bool opened)
{
    if (list->mistakes || !opened)
        doctor_say(FAULT, "nodes", "not all of the list can be used; correct what standard error names");
    else if (list->count)
        doctor_say(FINE, "nodes", "%zu listed", list->count);
    else
        doctor_say(
            NOTE, "nodes",
            "none is configured, so programs use 'local'; name others with --on, in YONDER_NODES or in "
            "~/.config/yonder/nodes");
}

static void dial_nodes(void)
{
    LOCKED;
    nodes_connect(true);
}

static void check_nodes(void)
{
    dial_nodes();
    for (struct node *node = nodes; node; node = node->next) {
        struct bytes heading = {0};
        bytes_printf(&heading, "%s", node->name.text);
        print_line(&heading);
        if (doctor_check_connection(node)) doctor_check_work(node);
    }
    client_stop();
}

static void check_all(const char *on)
{
    struct node_list list = read_list(on);
    struct cluster cluster;
    puts("this machine");
    doctor_check_loader();
    doctor_check_drivers(uses_this_machine(&list, on));
    doctor_check_network();
    bool opened = cluster_open(&cluster, on) == 0;
    judge_list(&list, opened);
    free(list.names);
    if (!opened) return;
    check_nodes();
    cluster_close(&cluster);
}

int doctor_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"on", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *on = NULL;
    while (next_option(argc, argv, options, help) != -1) on = optarg;
    expect_no_operands(argc, argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    check_all(on);
    if (faults)
        printf("%u %s.\n", faults, faults == 1 ? "check failed" : "checks failed; start with the first");
    else
        puts("All is well.");
    return faults > 0;
}
