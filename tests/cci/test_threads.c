/* Threads, the program's and the library's; signals; fork. */
#include "fixture.h"
#include "peer.h"

#include <dirent.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 4, EACH = 500, MESSAGES = THREADS * EACH, SLICE = 100000 };

static cci_connection_t *shared;
static cci_rma_handle_t *remote;
static atomic_int finished, completions, answers;
static atomic_bool completed[MESSAGES], answered[MESSAGES];

static void run_workers(void (*body)(void *))
{
    finished = 0;
    client.served = true;
    for (int i = 0; i < THREADS; i++) start_thread(body, CONTEXT(i));
    AWAIT(finished == THREADS);
    end_threads();
}

static void tally(cci_event_t *event)
{
    if (event->type == CCI_EVENT_SEND) {
        OK(event->send.status);
        CHECK(!atomic_exchange(&completed[(uintptr_t)event->send.context], true));
        completions++;
    } else {
        CHECK(event->type == CCI_EVENT_RECV);
        CHECK(!atomic_exchange(&answered[*(const uint32_t *)event->recv.ptr], true));
        answers++;
    }
}

static void send_and_reap(void *index)
{
    for (uint32_t i = (uintptr_t)index; i < MESSAGES && !stopping;) {
        int status = cci_send(shared, &i, sizeof i, CONTEXT(i), 0);
        CHECK(status == CCI_SUCCESS || status == CCI_ENOBUFS);
        if (status == CCI_SUCCESS) i += THREADS;
        if (status != CCI_SUCCESS || i % 7 == 0) handle_one_event(&client, tally);
    }
    while ((completions < MESSAGES || answers < MESSAGES) && !stopping) handle_one_event(&client, tally);
    finished++;
}

TEST_RELIABLE(threads_share_a_connection_and_each_event_comes_once)
{
    completions = answers = 0;
    for (size_t i = 0; i < MESSAGES; i++) completed[i] = answered[i] = false;
    set_option(client.endpoint, CCI_OPT_ENDPT_SEND_BUF_COUNT, 64);
    shared = connect_pair(kind).client;
    serve(&server, echo);
    serve(&server, echo);
    run_workers(send_and_reap);
    expect_no_event(&client);
}

static void write_and_read_back(void *index)
{
    static uint8_t buffers[THREADS][2 * SLICE];
    uint8_t *bytes = buffers[(uintptr_t)index];
    uint64_t offset = (uintptr_t)index * SLICE;
    for (int round = 0; round < 25; round++) {
        cci_rma_handle_t *local;
        memset(bytes, 1 + round * THREADS + (int)(uintptr_t)index, SLICE);
        OK(cci_rma_register(client.endpoint, bytes, 2 * SLICE, 0, &local));
        OK(cci_rma(shared, NULL, 0, local, 0, remote, offset, SLICE, NULL, WRITE | CCI_FLAG_BLOCKING));
        OK(cci_rma(shared, NULL, 0, local, SLICE, remote, offset, SLICE, NULL, READ | CCI_FLAG_BLOCKING));
        CHECK(memcmp(bytes, bytes + SLICE, SLICE) == 0);
        OK(cci_rma_deregister(client.endpoint, local));
    }
    finished++;
}

static void refuse_any(cci_event_t *event)
{
    fail_at(__FILE__, __LINE__, cci_event_type_str(event->type));
}

TEST(threads_block_in_rma_while_another_polls)
{
    shared = connect_pair(RU).client;
    remote = new_region(&server, zeros(THREADS * SLICE), THREADS * SLICE, READ | WRITE).handle;
    serve(&server, refuse_any);
    serve(&client, refuse_any);
    run_workers(write_and_read_back);
}

static void ignore(cci_event_t *event)
{
    (void)event;
}

/* The end that finishes first must go on acknowledging. */
static void send_blocking_and_stay(void *connection)
{
    for (int i = 0; i < 200; i++) OK(cci_send(connection, "ping", 4, NULL, CCI_FLAG_BLOCKING));
    finished++;
    bool is_client = ((cci_connection_t *)connection)->endpoint == client.endpoint;
    while (!stopping) handle_one_event(is_client ? &client : &server, ignore);
}

TEST(both_ends_block_at_once)
{
    struct pair pair = connect_pair(RO);
    finished = 0;
    client.served = server.served = true;
    start_thread(send_blocking_and_stay, (void *)pair.client);
    start_thread(send_blocking_and_stay, (void *)pair.server);
    AWAIT(finished == 2);
}

static void hang_up_on_the_answer(cci_event_t *event)
{
    if (event->type == CCI_EVENT_CONNECT) {
        OK(event->connect.status);
        OK(cci_send(event->connect.connection, "ping", 4, NULL, CCI_FLAG_BLOCKING));
    } else {
        CHECK(event->type == CCI_EVENT_RECV);
        OK(cci_disconnect(event->recv.connection));
        answers++;
    }
}

static void connect_repeatedly(void *index)
{
    enum { ROUNDS = 5 };
    (void)index;
    for (int round = 0; round < ROUNDS; round++) {
        cci_endpoint_t *own;
        OK(cci_create_endpoint(NULL, 0, &own, NULL));
        OK(cci_connect(client.endpoint, server.uri, NULL, 0, round % 2 ? RO : RU, NULL, 0, NULL));
        set_option(client.endpoint, CCI_OPT_ENDPT_KEEPALIVE_TIMEOUT, UINT32_MAX);
        handle_one_event(&client, hang_up_on_the_answer);
        OK(cci_destroy_endpoint(own));
    }
    while (answers < THREADS * ROUNDS && !stopping) handle_one_event(&client, hang_up_on_the_answer);
    finished++;
}

TEST(threads_connect_and_disconnect_at_once)
{
    answers = 0;
    serve(&server, echo);
    run_workers(connect_repeatedly);
}

TEST(data_moves_while_the_program_computes)
{
    require(!caller_drives(), "a progress thread");
    const size_t size = 16 * MIB;
    struct pair pair = connect_pair(RO);
    struct region local = new_region(&client, noise(size), size, 0);
    struct region target = new_region(&server, zeros(size), size, WRITE);
    OK(cci_rma(pair.client, NULL, 0, local.handle, 0, target.handle, 0, size, CONTEXT(1), WRITE));
    cci_event_t *event;
    /* Neither end is called until the descriptor is readable, and then once is enough. */
    CHECK(poll(&(struct pollfd){.fd = client.fd, .events = POLLIN}, 1, DEADLINE) == 1);
    if (cci_get_event(client.endpoint, &event) == CCI_EAGAIN) event = expect(&client, CCI_EVENT_SEND);
    OK(event->send.status);
    OK(cci_rma_deregister(server.endpoint, target.handle));
    CHECK(memcmp(local.bytes, target.bytes, size) == 0);

    /* The origin is not called at all. */
    target = new_region(&server, zeros(size), size, WRITE);
    OK(cci_rma(pair.client, "done", 4, local.handle, 0, target.handle, 0, size, NULL, WRITE));
    expect_message(&server, "done", 4);
    CHECK(memcmp(local.bytes, target.bytes, size) == 0);
}

static int count_entries(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    CHECK(folder);
    for (const struct dirent *entry; (entry = readdir(folder));) count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static void use_the_library(void)
{
    start_library();
    open_side(&client);
    open_side(&server);
    exchange(connect_pair(UU));
    struct pair pair = connect_pair(RO);
    struct region local = new_region(&client, zeros(MIB), MIB, 0);
    OK(cci_rma(pair.client, NULL, 0, local.handle, 0, new_region(&server, zeros(MIB), MIB, READ).handle, 0,
               MIB, NULL, READ));
    OK(completion(&client, NULL));
}

/* A thread that left the signal unblocked would be chosen to die of it. */
static void assert_signal_waits_for_this_thread(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0 && kill(getpid(), SIGUSR1) == 0);
    assert_int_equal(sigwaitinfo(&set, NULL), SIGUSR1);
}

static void count_own_threads(void *count)
{
    *(int *)count = count_entries("/proc/self/task") - 1;
}

ROLE(host_of_the_library)
{
    /* Counted from a thread, because TSan starts one of its own along with the first. */
    int threads = 0;
    start_thread(count_own_threads, &threads);
    end_threads();
    AWAIT(count_entries("/proc/self/task") == threads);
    use_the_library();
    assert_int_equal(count_entries("/proc/self/task") > threads, !caller_drives());
    assert_signal_waits_for_this_thread();
    stop_library();
    AWAIT(count_entries("/proc/self/task") == threads);

    /* Counted only now, because libfabric stays loaded. */
    int descriptors = count_entries("/proc/self/fd");
    use_the_library();
    stop_library();
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

TEST(library_has_threads_only_if_allowed_and_leaves_nothing_behind)
{
    assert_int_equal(run_role("host_of_the_library", 0), 0);
}

static atomic_int interruptions;

static void count_interruption(int signal)
{
    (void)signal;
    interruptions++;
}

ROLE(program_with_a_timer)
{
    start_library();
    open_side(&client);
    struct peer peer = start_peer(progress, 0);
    struct region local = new_region(&client, noise(2 * MIB), 2 * MIB, 0);
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_interruption}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL) == 0);
    for (int round = 0; round < 5 || interruptions < 100; round++) {
        cci_connection_t *connection = connect_to(peer.uri, RO);
        struct cci_rma_handle handle = peer_handle(connection);
        OK(cci_rma(connection, NULL, 0, local.handle, 0, &handle, round, MIB, NULL,
                   WRITE | CCI_FLAG_BLOCKING));
        OK(cci_rma(connection, NULL, 0, local.handle, MIB, &handle, round, MIB, NULL,
                   READ | CCI_FLAG_BLOCKING));
        CHECK(memcmp(local.bytes, local.bytes + MIB, MIB) == 0);
        assert_true(echoes(connection));
        OK(cci_disconnect(connection));
    }
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
}

TEST(interrupted_system_calls_go_unnoticed)
{
    assert_int_equal(run_role("program_with_a_timer", 0), 0);
}

static void finalize_in_a_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        die_with_parent();
        _exit(cci_finalize());
    }
    assert_int_equal(wait_for_exit(child), CCI_SUCCESS);
}

TEST_EACH_KIND(child_that_finalizes_leaves_the_parent_unharmed)
{
    struct pair pair = connect_pair(kind);
    exchange(pair);
    finalize_in_a_child();
    exchange(pair);
    exchange(connect_pair(kind));
}

TEST(child_leaves_a_call_of_the_parent_alone)
{
    request(server.uri, RO);
    finalize_in_a_child();
    cci_connection_t *accepted = accept_request(&server);
    exchange((struct pair){expect_connection(&client), accepted});
}
