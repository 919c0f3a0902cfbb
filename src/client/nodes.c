#include "client/nodes.h"

#include "base/settings.h"
#include "client/platform.h"
#include "net/tls.h"

#include <sys/random.h>

struct node *nodes;

static enum { UNTRIED, DIALLING, CONNECTED } state;
static size_t dials_left;

static bool prepare(struct node *node)
{
    struct destination *to = &node->destination;
    to->address = node->name.address;
    to->plain_data = settings()->plain_data;
    if (getrandom(&to->id, sizeof to->id, 0) != sizeof to->id)
        return FAIL(&node->problem, "no random numbers");
    if (node->name.local)
        return (to->local_name = setting_text("YONDER_LOCAL_SERVER")) ||
               FAIL(&node->problem, "there is no private server; start the program with 'yonder run'");
    char *path = key_path(NULL, &node->problem);
    bool loaded = path && key_load(path, &to->key, &node->problem);
    free(path);
    return loaded && (tls_init(client_stop) || FAIL(&node->problem, "OpenSSL cannot set up TLS 1.3"));
}

static void greet(struct node *node)
{
    struct bytes answer;
    cl_int status = node_ask(node, REQUEST(hello, 0), &answer);
    struct blob excuse = value_in(&answer);
    if (status == CL_SUCCESS && !excuse.size) {
        node->catalogue = answer;
        return;
    }
    struct problem problem = node->problem;
    if (excuse.size) problem_set(&problem, "%.*s", (int)excuse.size, (const char *)excuse.data);
    bytes_free(&answer);
    if (node->link) link_close(node->link, "it has no devices");
    loop_poll(&client_loop);
    node->problem = problem;
}

static void *dial(void *argument)
{
    struct node *node = argument;
    struct connection connection;
    bool reached = prepare(node) && handshake_dial(&node->destination, &connection, &node->problem);
    LOCKED;
    if (reached && node_attach(node, &connection)) greet(node);
    dials_left--;
    loop_notify(&client_loop);
    return NULL;
}

static bool all_dialled(void *unused)
{
    (void)unused;
    return dials_left == 0;
}

static bool is_connected(void *unused)
{
    (void)unused;
    return state == CONNECTED;
}

static void dial_all(void)
{
    struct node_list list = node_list_read();
    for (size_t i = 0; i < list.count; i++) {
        struct node *node = calloc(1, sizeof *node);
        if (!node) break;
        node->name = list.names[i];
        DL_APPEND(nodes, node);
        if (thread_start(NULL, "yonder-dial", dial, node))
            dials_left++;
        else
            problem_set(&node->problem, "cannot start a thread");
    }
    free(list.names);
    loop_wait(&client_loop, all_dialled, NULL, 0, NEVER);
}

static void welcome(struct node *node, bool quiet)
{
    if (node->catalogue.size) platforms_add_devices(node);
    if (!node->catalogue.size && !quiet) log_warning("node %s: %s", node->name.text, node->problem.text);
    if (node->link && !node->name.local && settings()->plain_data && !node->plain_data)
        log_warning("node %s: data stays encrypted, as the server runs without --allow-plain-data",
                    node->name.text);
}

void nodes_connect(bool quiet)
{
    if (state == DIALLING) loop_wait(&client_loop, is_connected, NULL, 0, NEVER);
    if (state == CONNECTED) return;
    state = DIALLING;
    if (!setting_text("YONDER_IN_WORKER")) {
        client_start();
        dial_all();
    }
    struct node *node;
    DL_FOREACH (nodes, node) welcome(node, quiet);
    state = CONNECTED;
    loop_notify(&client_loop);
}

void nodes_after_fork(void)
{
    struct node *node;
    /* The threads that wait for these exist only in the parent. */
    DL_FOREACH (nodes, node) node->calls = NULL;
    if (state == DIALLING) state = CONNECTED;
}
