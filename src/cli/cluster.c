#include "cli/cluster.h"

#include "base/settings.h"
#include "cli/commands.h"
#include "client/node_list.h"
#include "net/local.h"
#include "server/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* In a group of its own, so that it outlasts the program's handling of a signal from the terminal. */
static _Noreturn void be_private_server(int socket, int lifeline)
{
    struct problem problem;
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    struct listener_options options = {.socket = socket, .stop = lifeline, .spares = 1};
    _exit(listener_run(&options, &problem) ? 0 : complain(1, "%s", problem.text));
}

static int start_private_server(struct cluster *cluster)
{
    struct problem problem;
    char name[LOCAL_NAME_SIZE];
    int ends[2], socket = local_listen(name, &problem);
    if (socket < 0) return complain(1, "%s", problem.text);
    if (pipe2(ends, O_CLOEXEC) != 0 || (cluster->server = fork()) < 0)
        return complain(1, "cannot start the private server: %s", strerror(errno));
    if (cluster->server == 0) {
        close(ends[1]);
        be_private_server(socket, ends[0]);
    }
    close(socket);
    close(ends[0]);
    cluster->lifeline = ends[1];
    setenv("YONDER_LOCAL_SERVER", name, 1);
    return 0;
}

/* Descendants get the list itself: they may change their directory, and a bad line should be reported once.
 */
static bool export_nodes(const struct node_list *list)
{
    struct bytes text = {0};
    bool has_local = list->count == 0;
    for (size_t i = 0; i < list->count; i++) {
        bytes_printf(&text, "%s%s", i ? "," : "", list->names[i].text);
        has_local |= list->names[i].local;
    }
    setenv("YONDER_NODES", list->count ? bytes_text(&text) : "local", 1);
    bytes_free(&text);
    return has_local;
}

int cluster_open(struct cluster *cluster, const char *on)
{
    *cluster = (struct cluster){0};
    signal(SIGCHLD, SIG_DFL);
    struct node_list list = on ? node_list_parse(on, "--on") : node_list_read();
    /* Falling back to this machine would hide the mistake. */
    bool usable = list.count || !(on || list.mistakes), has_local = usable && export_nodes(&list);
    free(list.names);
    if (!usable)
        return list.mistakes ? EXIT_USAGE : complain(EXIT_USAGE, "--on names no node; write NODE[,NODE...]");
    return has_local ? start_private_server(cluster) : 0;
}

void cluster_close(struct cluster *cluster)
{
    if (cluster->server <= 0) return;
    close(cluster->lifeline);
    waitpid(cluster->server, NULL, 0);
}
