/* What every carrier promises. RDMA runs on libfabric's tcp provider, unless RDMA_TEST_HOST gives the address
 * of an InfiniBand or RoCE device. */
#include "carriers/pair.h"
#include "carriers/suites.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 8 * MEBIBYTE };

static const struct kind *kind;
static uint8_t *source, *sink;

TEST(any_send_meets_any_receive)
{
    static const size_t sizes[] = {1, 300, (64 << 10) - 1, 64 << 10, MEBIBYTE + 1, 5 * MEBIBYTE + 7};
    struct pair pair = open_pair(kind);
    for (size_t i = 0; i < COUNT(sizes); i++)
        for (int lent = 0; lent < 4; lent++)
            transfer(pair, source + i, sink + lent, sizes[i], lent & 1, lent & 2);
    close_pair(pair);
}

TEST(random_cuts_pass_both_ways_on_several_connections)
{
    struct pair pairs[] = {open_pair(kind), open_pair(kind)};
    struct traffic ends[2 * COUNT(pairs)];
    pthread_t threads[COUNT(ends)];
    for (size_t i = 0; i < COUNT(ends); i++) {
        ends[i] = (struct traffic){i % 2 ? pairs[i / 2].taker : pairs[i / 2].offerer, i + 1, 24 * MEBIBYTE};
        assert_int_equal(pthread_create(&threads[i], NULL, run_traffic, &ends[i]), 0);
    }
    for (size_t i = 0; i < COUNT(ends); i++) pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT(ends); i++)
        if (ends[i].mishap) fail_msg("end %zu: %s", i, ends[i].mishap);
    for (size_t i = 0; i < COUNT(pairs); i++) close_pair(pairs[i]);
}

/* A few wake-ups may be left over from earlier. */
static bool falls_asleep(struct carrier *carrier, short events)
{
    for (int tries = 0; tries < 20; tries++) {
        if (carrier->type->ready(carrier, events, true)) return false;
        if (carrier->type->arm(carrier, events) && !poll(&(struct pollfd){carrier->fd, POLLIN}, 1, 30))
            return true;
    }
    return false;
}

static void assert_wakes(struct carrier *carrier, short events)
{
    assert_int_equal(poll(&(struct pollfd){carrier->fd, POLLIN}, 1, PATIENCE / MILLISECOND), 1);
    while (!(carrier->type->ready(carrier, events, true) & events))
        assert_true(await_events(carrier, events));
}

TEST(a_receiver_sleeps_until_data_comes)
{
    struct pair pair = open_pair(kind);
    for (int round = 0; round < 2; round++) {
        assert_true(falls_asleep(pair.taker, POLLIN));
        assert_int_equal(pair.offerer->type->send(pair.offerer, source, 1, false), 1);
        assert_wakes(pair.taker, POLLIN);
        assert_false(pair.taker->type->arm(pair.taker, POLLIN));
        assert_int_equal(pair.taker->type->receive(pair.taker, sink, SIZE, false), 1);
    }
    close_pair(pair);
}

TEST(a_sender_sleeps_until_there_is_room)
{
    struct pair pair = open_pair(kind);
    struct carrier *out = pair.offerer, *in = pair.taker;
    size_t sent = 0;
    do {
        sent += out->type->send(out, source + sent, SIZE - sent, false);
        assert_true(sent < SIZE);
        in->type->ready(in, 0, false);
    } while (!falls_asleep(out, POLLOUT));
    for (size_t got = 0; got < sent / 4 * 3; got += in->type->receive(in, sink, SIZE, false))
        assert_true(await_events(in, POLLIN));
    assert_wakes(out, POLLOUT);
    close_pair(pair);
}

TEST(what_was_delivered_outlives_its_sender)
{
    struct pair pair = open_pair(kind);
    struct carrier *out = pair.offerer;
    size_t sent = out->type->send(out, source, SIZE, false);
    assert_true(sent > 0);
    for (int64_t deadline = clock_now() + PATIENCE; !out->type->delivered(out);
         assert_true(clock_now() < deadline))
        pair.taker->type->ready(pair.taker, 0, false);
    out->type->close(out);
    assert_int_equal(receive_to_end(pair.taker, false), sent);
    assert_int_equal(pair.taker->type->ready(pair.taker, POLLIN | POLLOUT, false), POLLIN | POLLOUT);
    pair.taker->type->close(pair.taker);
}

/* Returns what has been sent. */
static size_t start_transfer(struct pair pair, const uint8_t *from, uint8_t *to)
{
    size_t sent = 0, got = 0;
    for (int64_t deadline = clock_now() + PATIENCE; got == 0; assert_true(clock_now() < deadline)) {
        sent += pair.offerer->type->send(pair.offerer, from + sent, SIZE - sent, true);
        got = pair.taker->type->receive(pair.taker, to, SIZE, true);
    }
    return sent;
}

TEST(a_receiver_that_stops_fails_the_sender_and_keeps_its_memory)
{
    struct pair pair = open_pair(kind);
    struct carrier *out = pair.offerer;
    size_t sent = start_transfer(pair, source, sink);
    pair.taker->type->stop(pair.taker);
    pair.taker->type->stop(pair.taker);
    memset(sink, 0, SIZE);
    while (!out->failure) {
        sent += out->type->send(out, source + sent, SIZE - sent, true);
        assert_true(sent < SIZE && await_events(out, POLLOUT));
    }
    assert_int_equal(pair.taker->type->receive(pair.taker, sink, SIZE, true), 0);
    assert_true(sink[0] == 0 && memcmp(sink, sink + 1, SIZE - 1) == 0);
    close_pair(pair);
}

TEST(a_sender_that_stops_fails_the_receiver_and_keeps_its_memory)
{
    struct pair pair = open_pair(kind);
    uint8_t *lent = new_pattern(SIZE);
    pair.offerer->type->send(pair.offerer, lent, SIZE, true);
    pair.offerer->type->stop(pair.offerer);
    memset(lent, 0, SIZE);
    assert_true(receive_to_end(pair.taker, true) < SIZE);
    close_pair(pair);
    free(lent);
}

/* Takes the offer on its standard input, says so, and lends until it is killed. */
static int be_a_victim(const char *name)
{
    uint8_t offer[LARGEST_OFFER];
    struct problem problem;
    ssize_t size = read(STDIN_FILENO, offer, sizeof offer);
    kind = strcmp(name, "shm") == 0 ? &shm_kind : &fabric_kind;
    struct carrier *carrier =
        size > 0 ? kind->take(STDIN_FILENO, (struct blob){offer, size}, &problem) : NULL;
    if (!carrier || write(STDIN_FILENO, "", 1) != 1 || !await_connection(carrier)) _exit(1);
    source = new_pattern(SIZE);
    for (size_t sent = 0; sent < SIZE && !carrier->failure && await_events(carrier, POLLOUT);)
        sent += carrier->type->send(carrier, source + sent, SIZE - sent, true);
    _exit(1);
}

TEST(a_killed_peer_gives_a_failure)
{
    int sockets[2];
    struct bytes offer = {0};
    struct problem problem;
    open_sockets(sockets);
    struct carrier *carrier = kind->offer(sockets[0], &offer, &problem);
    assert_true(write_all(sockets[0], offer.data, offer.size));
    pid_t victim = start_role("victim", kind == &shm_kind ? "KIND=shm" : "KIND=fabric", sockets[1]);
    assert_int_equal(poll(&(struct pollfd){sockets[0], POLLIN}, 1, PATIENCE / MILLISECOND), 1);
    assert_true(await_connection(carrier));
    while (!carrier->type->ready(carrier, POLLIN, false)) assert_true(await_events(carrier, POLLIN));

    int status;
    kill(victim, SIGKILL);
    assert_true(receive_to_end(carrier, true) < SIZE);
    assert_true(waitpid(victim, &status, 0) == victim && WIFSIGNALED(status));
    assert_int_equal(carrier->type->send(carrier, source, 1, false), 0);
    carrier->type->close(carrier);
    close_sockets(sockets);
    bytes_free(&offer);
}

TEST(a_child_lets_go_without_disturbing_its_parent)
{
    struct pair pair = open_pair(kind);
    pid_t child = fork();
    if (child == 0) {
        pair.offerer->type->disown(pair.offerer);
        pair.taker->type->disown(pair.taker);
        _exit(0);
    }
    int status;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    transfer(pair, source, sink, MEBIBYTE, true, true);
    assert_true(falls_asleep(pair.taker, POLLIN));
    pair.offerer->type->stop(pair.offerer);
    assert_wakes(pair.taker, POLLIN);
    close_pair(pair);
}

static void assert_refused(int socket, struct blob offer)
{
    struct problem problem = {""};
    assert_null(kind->take(socket, offer, &problem));
    assert_true(problem.text[0]);
}

TEST(bad_offers_are_refused)
{
    int sockets[2];
    struct bytes offer = {0};
    struct problem problem;
    open_sockets(sockets);
    struct carrier *offerer = kind->offer(sockets[0], &offer, &problem);
    size_t size = offer.size;
    bytes_put(&offer, "", 1);
    for (size_t wrong = 0; wrong <= offer.size; wrong++)
        if (wrong != size) assert_refused(sockets[1], (struct blob){offer.data, wrong});
    for (int filler = 0; filler <= 0xff; filler += 0xff) {
        memset(offer.data, filler, size);
        assert_refused(sockets[1], (struct blob){offer.data, size});
    }
    offerer->type->close(offerer);
    close_sockets(sockets);
    bytes_free(&offer);
}

TEST(a_withdrawn_offer_leads_nowhere)
{
    int sockets[2];
    struct bytes offer = {0};
    struct problem problem;
    open_sockets(sockets);
    struct carrier *offerer = kind->offer(sockets[0], &offer, &problem);
    offerer->type->close(offerer);
    struct carrier *taker = kind->take(sockets[1], bytes_blob(&offer), &problem);
    assert_true(!taker || (!await_connection(taker) && taker->failure));
    if (taker) taker->type->close(taker);
    close_sockets(sockets);
    bytes_free(&offer);
}

static int run_common_tests(const struct kind *tested)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_send_meets_any_receive),
        cmocka_unit_test(random_cuts_pass_both_ways_on_several_connections),
        cmocka_unit_test(a_receiver_sleeps_until_data_comes),
        cmocka_unit_test(a_sender_sleeps_until_there_is_room),
        cmocka_unit_test(what_was_delivered_outlives_its_sender),
        cmocka_unit_test(a_receiver_that_stops_fails_the_sender_and_keeps_its_memory),
        cmocka_unit_test(a_sender_that_stops_fails_the_receiver_and_keeps_its_memory),
        cmocka_unit_test(a_killed_peer_gives_a_failure),
        cmocka_unit_test(a_child_lets_go_without_disturbing_its_parent),
        cmocka_unit_test(bad_offers_are_refused),
        cmocka_unit_test(a_withdrawn_offer_leads_nowhere),
    };
    kind = tested;
    print_message("carrier: %s\n", kind->name);
    return cmocka_run_group_tests_name(kind->name, tests, NULL, NULL);
}

int main(int argc, char **argv)
{
    const char *victims_kind = getenv("KIND");
    if (argc > 1 && victims_kind && strcmp(argv[1], "victim") == 0) return be_a_victim(victims_kind);
#ifdef HAVE_LIBFABRIC
    if (argc > 1) return play_fabric_role(argv[1]);
#endif
    source = new_pattern(SIZE);
    sink = malloc(SIZE);
    int failures = run_common_tests(&shm_kind);
    failures += run_shm_tests();
#ifdef HAVE_LIBFABRIC
    failures += run_common_tests(&fabric_kind);
    failures += run_fabric_tests();
#endif
    free(source);
    free(sink);
    return failures != 0;
}
