/* Runs the registered tests or one role, and owns their threads. */
#include "fixture.h"
#include "peer.h"

#include <fnmatch.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { MAX_BODIES = 256, MAX_THREADS = 16, WATCHDOG_SECONDS = 120 };

const char *transport, *progress;
char scratch[64] = "/tmp/cci-XXXXXX"; /* short, since a socket's path must fit under it */
atomic_bool stopping;

static struct body {
    const char *name;
    void (*run)(void);
    bool is_role;
} bodies[MAX_BODIES];
static size_t body_count;

static struct thread {
    pthread_t id;
    void (*body)(void *);
    void *argument;
} threads[MAX_THREADS];
static size_t thread_count;
static atomic_int thread_failures;

static struct sigaction original_crash_action;

void register_body(const char *name, void (*body)(void), bool is_role)
{
    if (body_count == MAX_BODIES) abort();
    bodies[body_count++] = (struct body){name, body, is_role};
}

bool on(const char *transport_name)
{
    return strcmp(transport, transport_name) == 0;
}

bool caller_drives(void)
{
    return strcmp(progress, "caller") == 0;
}

void require(bool condition, const char *what)
{
    if (condition) return;
    print_message("needs %s\n", what);
    skip();
    abort(); /* not reached, which cmocka does not declare */
}

void fail_at(const char *file, int line, const char *what)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
    if (gettid() != getpid()) {
        thread_failures++;
        pthread_exit(NULL);
    }
    _fail(file, line);
    abort();
}

void check_status(int status, int expected, const char *call, const char *file, int line)
{
    if (status == expected) return;
    fprintf(stderr, "%s (%d) in place of %s\n", cci_strerror(NULL, status), status,
            cci_strerror(NULL, expected));
    fail_at(file, line, call);
}

static void *run_thread(void *argument)
{
    const struct thread *thread = argument;
    thread->body(thread->argument);
    return NULL;
}

void start_thread(void (*body)(void *), void *argument)
{
    CHECK(thread_count < MAX_THREADS);
    struct thread *thread = &threads[thread_count];
    *thread = (struct thread){.body = body, .argument = argument};
    CHECK(pthread_create(&thread->id, NULL, run_thread, thread) == 0);
    thread_count++;
}

void end_threads(void)
{
    stopping = true;
    while (thread_count) pthread_join(threads[--thread_count].id, NULL);
    stopping = client.served = server.served = third.served = false;
}

static int tear_down(void **state)
{
    (void)state;
    kill_peers();
    end_threads();
    stop_library();
    free_memory();
    return atomic_exchange(&thread_failures, 0);
}

static void run_body(void **state)
{
    /* cmocka would jump out of a crash, hiding a sanitizer's report and leaving the library's locks held. */
    sigaction(SIGSEGV, &original_crash_action, NULL);
    alarm(WATCHDOG_SECONDS);
    start_library();
    open_side(&client);
    open_side(&server);
    ((const struct body *)*state)->run();
}

static int run_matching(const char *pattern)
{
    static struct CMUnitTest selected[MAX_BODIES];
    size_t count = 0;
    for (struct body *body = bodies; body < bodies + body_count; body++)
        if (!body->is_role && fnmatch(pattern, body->name, 0) == 0)
            selected[count++] = (struct CMUnitTest){body->name, run_body, NULL, tear_down, body};
    if (count == 0) {
        print_error("no test matches\n");
        return EXIT_FAILURE;
    }
    sigaction(SIGSEGV, NULL, &original_crash_action);
    return _cmocka_run_group_tests("cci", selected, count, NULL, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int play_role(const char *name, const char *folder)
{
    snprintf(scratch, sizeof scratch, "%s", folder);
    setenv("CMOCKA_TEST_ABORT", "1", true); /* outside a test, cmocka would exit without its message */
    die_with_parent();
    for (struct body *body = bodies; body < bodies + body_count; body++) {
        if (!body->is_role || strcmp(body->name, name) != 0) continue;
        body->run();
        return tear_down(NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        print_error("usage: %s sock|tcp|sm|verbs thread|caller [PATTERN]\n", argv[0]);
        return EXIT_FAILURE;
    }
    transport = argv[1];
    progress = argv[2];
    setenv("YONDER_PROGRESS", progress, true);
    setenv("FI_PROVIDER", "tcp", true);
    if (argc == 6 && strcmp(argv[3], "--role") == 0) return play_role(argv[4], argv[5]);

    setenv("YONDER_TIMEOUT", "1000", true); /* so that no heartbeat makes up for a missed wake-up */
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!mkdtemp(scratch)) return EXIT_FAILURE;
    int status = run_matching(argc > 3 ? argv[3] : "*");
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return status;
}
