#include "peer.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t children[16];
static const char handle_request[] = "your handle, please";
static struct region offered;
static bool told_to_exit;

static pid_t spawn(const char *role, const char *role_progress, int timeout, int output)
{
    pid_t *slot = children;
    while (*slot) CHECK(++slot < children + COUNT(children));
    const char *arguments[] = {"cci_suite", transport, role_progress, "--role", role, scratch, NULL};
    size_t count = 0;
    while (environ[count]) count++;
    /* Ours comes first, and so counts; setenv would race with the library's threads. */
    char **environment = zeros((count + 2) * sizeof *environment);
    environment[0] = timeout ? text("YONDER_TIMEOUT=%.3f", timeout / 1000.0) : NULL;
    memcpy(environment + (timeout != 0), environ, count * sizeof *environ);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int error = posix_spawn(slot, "/proc/self/exe", &actions, NULL, (char **)arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    CHECK(error == 0);
    return *slot;
}

int wait_for_exit(pid_t pid)
{
    int status;
    CHECK(waitpid(pid, &status, 0) == pid);
    for (size_t i = 0; i < COUNT(children); i++)
        if (children[i] == pid) children[i] = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int run_role(const char *role, int timeout)
{
    return wait_for_exit(spawn(role, progress, timeout, STDOUT_FILENO));
}

struct peer start_peer(const char *peer_progress, int timeout)
{
    int ends[2];
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    pid_t pid = spawn("echoing_peer", peer_progress, timeout, ends[1]);
    close(ends[1]);
    char *uri = zeros(512);
    ssize_t length = read(ends[0], uri, 511);
    close(ends[0]);
    CHECK(length > 0);
    return (struct peer){pid, uri};
}

struct cci_rma_handle peer_handle(cci_connection_t *connection)
{
    OK(cci_send(connection, handle_request, sizeof handle_request, NULL, CCI_FLAG_BLOCKING));
    cci_event_t *event = expect(&client, CCI_EVENT_RECV);
    assert_int_equal(event->recv.len, sizeof(cci_rma_handle_t));
    struct cci_rma_handle handle = *(cci_rma_handle_t *)event->recv.ptr;
    OK(cci_return_event(event));
    return handle;
}

void stop_peer(struct peer peer)
{
    int status;
    CHECK(kill(peer.pid, SIGSTOP) == 0);
    CHECK(waitpid(peer.pid, &status, WUNTRACED) == peer.pid && WIFSTOPPED(status));
}

void kill_peers(void)
{
    for (size_t i = 0; i < COUNT(children); i++)
        if (children[i] && kill(children[i], SIGKILL) == 0) wait_for_exit(children[i]);
}

void die_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void answer(cci_event_t *event)
{
    uint32_t length = event->type == CCI_EVENT_RECV ? event->recv.len : 0;
    if (length == 3)
        told_to_exit = true;
    else if (length == sizeof handle_request)
        OK(cci_send(event->recv.connection, offered.handle, sizeof *offered.handle, NULL, 0));
    else
        echo(event);
}

ROLE(echoing_peer)
{
    start_library();
    open_side(&server);
    offered = new_region(&server, zeros(PEER_REGION), PEER_REGION, READ | WRITE);
    CHECK(write(STDOUT_FILENO, server.uri, strlen(server.uri)) > 0);
    while (!told_to_exit) handle_one_event(&server, answer);
    close_side(&server);
}
