#include "mpi/ghost/settings.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define WITH(...) read_in_child((char *[]){__VA_ARGS__, NULL})

/* A process reads them only once. */
static struct ghost_settings read_in_child(char **environment)
{
    struct ghost_settings settings;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    if (fork() == 0) {
        environ = environment;
        _exit(!write_all(ends[1], ghost_settings(), sizeof settings));
    }
    close(ends[1]);
    assert_int_equal(read(ends[0], &settings, sizeof settings), sizeof settings);
    close(ends[0]);
    wait(NULL);
    return settings;
}

static void defaults(void **state)
{
    (void)state;
    struct ghost_settings got = WITH("CSP_NG=");
    assert_true(got.ghosts == 1 && got.serve_rma && !got.serve_pt2pt && got.async_windows && !got.verbose);
    assert_true(got.domain == DOMAIN_MACHINE && got.least_offloaded_size == 8192 && got.queue_cells == 64);
    assert_true(!got.balances && !got.forces_locks && !got.profiles && got.checks_rma);
    assert_string_equal(got.problem.text, "");
}

static void numbers_and_words(void **state)
{
    (void)state;
    struct ghost_settings got =
        WITH("CSP_NG=3", "CSP_OFFLOAD_MIN_MSGSZ=5000000000", "CSP_OFFLOAD_SHMQ_NCELLS=0",
             "CSP_ASYNC_CONFIG=off", "CSP_TOPO=socket", "CSP_RMA_ERR_CHECK=0");
    assert_true(got.ghosts == 3 && got.least_offloaded_size == 5000000000 && got.queue_cells == 0);
    assert_true(!got.async_windows && got.domain == DOMAIN_SOCKET && !got.checks_rma);
    assert_int_equal(WITH("CSP_TOPO=sock").domain, DOMAIN_SOCKET);
    assert_int_equal(WITH("CSP_TOPO=numanode").domain, DOMAIN_NUMA);
}

static void lists_ignore_unknown_words(void **state)
{
    (void)state;
    struct ghost_settings got = WITH("CSP_ASYNC_MODE=pt2pt|what", "CSP_VERBOSE=errors,what;conf_win|warn");
    assert_true(got.serve_pt2pt && !got.serve_rma);
    assert_int_equal(got.verbose, VERBOSE_ERR | VERBOSE_CONF_WIN | VERBOSE_WARN);
    assert_string_equal(got.problem.text, "");
    got = WITH("CSP_ASYNC_MODE=pt2pt;rma");
    assert_true(got.serve_pt2pt && got.serve_rma);
    assert_true(WITH("CSP_ASYNC_MODE=what").serve_rma);
}

static void levels_of_verbosity(void **state)
{
    (void)state;
    const unsigned first = VERBOSE_ERR | VERBOSE_CONF_G, second = first | VERBOSE_WARN;
    const unsigned third = second | VERBOSE_CONF_WIN | VERBOSE_CONF_COMM;
    assert_int_equal(WITH("CSP_VERBOSE=0").verbose, 0);
    assert_int_equal(WITH("CSP_VERBOSE=1").verbose, first);
    assert_int_equal(WITH("CSP_VERBOSE=Y").verbose, first);
    assert_int_equal(WITH("CSP_VERBOSE=2").verbose, second);
    assert_int_equal(WITH("CSP_VERBOSE=3").verbose, third);
    assert_int_equal(WITH("CSP_VERBOSE=4").verbose, third | VERBOSE_INFO);
}

static void switches_overrule_what_is_implied(void **state)
{
    (void)state;
    struct ghost_settings got = WITH("CSP_RUMTIME_LOAD_OPT=byte", "CSP_VERBOSE=info");
    assert_true(got.balances && got.balance == BALANCE_BYTES && got.profiles);
    got = WITH("CSP_RUNTIME_LOAD_OPT=op", "CSP_RUNTIME_LOAD=off", "CSP_VERBOSE=info", "CSP_PROFILE=off");
    assert_true(!got.balances && got.balance == BALANCE_OPERATIONS && !got.profiles);
    got = WITH("CSP_RUNTIME_LOAD_LOCK=force");
    assert_true(got.balances && got.forces_locks);
}

static void bad_values_are_named(void **state)
{
    (void)state;
    char *const bad[] = {"CSP_NG=-1",
                         "CSP_NG=two",
                         "CSP_NG=1x",
                         "CSP_NG=4294967297",
                         "CSP_ASYNC_CONFIG=auto",
                         "CSP_VERBOSE=-1",
                         "CSP_TOPO=core",
                         "CSP_OFFLOAD_MIN_MSGSZ=-8",
                         "CSP_OFFLOAD_MIN_MSGSZ=99999999999999999999",
                         "CSP_OFFLOAD_SHMQ_NCELLS=-1",
                         "CSP_RUMTIME_LOAD_OPT=fast",
                         "CSP_RUNTIME_LOAD_LOCK=never",
                         "CSP_RUNTIME_LOAD=2",
                         "CSP_PROFILE=maybe",
                         "CSP_RMA_ERR_CHECK=maybe"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        struct ghost_settings got = WITH(bad[i]);
        size_t name_length = strcspn(bad[i], "=");
        assert_memory_equal(got.problem.text, bad[i], name_length);
        assert_non_null(strstr(got.problem.text, bad[i] + name_length + 1));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(numbers_and_words),
        cmocka_unit_test(lists_ignore_unknown_words),
        cmocka_unit_test(levels_of_verbosity),
        cmocka_unit_test(switches_overrule_what_is_implied),
        cmocka_unit_test(bad_values_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
