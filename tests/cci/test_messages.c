/* Sends, their flags, buffers, and the descriptor. */
#include "fixture.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

static atomic_uint received;

static void count_in_order(cci_event_t *event)
{
    CHECK(event->type == CCI_EVENT_RECV && *(const uint32_t *)event->recv.ptr == received);
    received++;
}

static void serve_numbers(void)
{
    received = 0;
    serve(&server, count_in_order);
}

static int send_number(cci_connection_t *connection, uint32_t number, int flags)
{
    return cci_send(connection, &number, sizeof number, CONTEXT(number), flags);
}

static void expect_number(struct side *side, uint32_t number)
{
    expect_message(side, &number, sizeof number);
}

static void check_size(struct pair pair, uint32_t size)
{
    char *sent = (char *)noise(size + 1) + 1, *buffer = memcpy(zeros(size), sent, size);
    OK(cci_send(pair.client, buffer, size, sent, 0));
    memset(buffer, 0, size);
    cci_event_t *event = expect(&server, CCI_EVENT_RECV);
    const char *data = event->recv.ptr;
    assert_ptr_equal(event->recv.connection, pair.server);
    assert_int_equal(event->recv.len, size);
    if (size) {
        assert_int_equal((uintptr_t)data % 8, 0);
        CHECK(memcmp(data, sent, size) == 0);
        assert_int_equal(data[size], 0);
    }
    OK(cci_return_event(event));
    event = expect(&client, CCI_EVENT_SEND);
    OK(event->send.status);
    assert_ptr_equal(event->send.connection, pair.client);
    assert_ptr_equal(event->send.context, sent);
    OK(cci_return_event(event));
}

/* Downwards, so that a reused buffer has no zero byte by chance. */
TEST_EACH_KIND(every_size_arrives_aligned_and_terminated)
{
    struct pair pair = connect_pair(kind);
    uint32_t largest = pair.client->max_send_size;
    check_size(pair, largest);
    check_size(pair, largest - 1);
    for (uint32_t power = 1U << 30; power > 32; power /= 2)
        for (uint32_t size = power + 1; size >= power - 1 && size <= largest; size--) check_size(pair, size);
    for (uint32_t size = 34; size-- > 0;) check_size(pair, size);
}

TEST(five_bytes_of_a_shorter_message_can_be_read)
{
    struct pair pair = connect_pair(RO);
    OK(cci_send(pair.client, "a", 1, NULL, 0));
    char copy[5];
    memcpy(copy, expect(&server, CCI_EVENT_RECV)->recv.ptr, sizeof copy);
    assert_memory_not_equal(copy, "abcde", sizeof copy);
    assert_string_equal(copy, "a");
}

TEST_EACH_KIND(sendv_gathers)
{
    struct pair pair = connect_pair(kind);
    struct iovec parts[] = {{"one ", 4}, {NULL, 0}, {"two", 3}};
    OK(cci_sendv(pair.client, parts, COUNT(parts), CONTEXT(1), 0));
    expect_message(&server, "one two", 7);
    OK(cci_sendv(pair.client, NULL, 0, CONTEXT(2), 0));
    expect_message(&server, NULL, 0);
    OK(completion(&client, CONTEXT(1)));
    OK(completion(&client, CONTEXT(2)));

    size_t count = pair.client->max_send_size < 2000 ? pair.client->max_send_size : 2000;
    char *bytes = noise(count);
    struct iovec *many = zeros(count * sizeof *many);
    for (size_t i = 0; i < count; i++) many[i] = (struct iovec){bytes + i, 1};
    OK(cci_sendv(pair.client, many, count, NULL, 0));
    expect_message(&server, bytes, count);
}

TEST_EACH_KIND(sends_check_their_arguments)
{
    struct pair pair = connect_pair(kind);
    uint32_t largest = pair.client->max_send_size;
    char *bytes = zeros(largest + 1);
    GIVES(CCI_EINVAL, cci_send(NULL, "x", 1, NULL, 0));
    GIVES(CCI_EINVAL, cci_sendv(NULL, &(struct iovec){"x", 1}, 1, NULL, 0));
    GIVES(CCI_EMSGSIZE, cci_send(pair.client, bytes, largest + 1, NULL, 0));
    GIVES(CCI_EMSGSIZE, cci_send(pair.client, bytes, UINT32_MAX, NULL, 0));
    GIVES(CCI_EMSGSIZE, cci_sendv(pair.client, (struct iovec[]){{bytes, largest}, {bytes, 1}}, 2, NULL, 0));
    GIVES(CCI_EMSGSIZE, cci_sendv(pair.client, (struct iovec[]){{bytes, 2}, {bytes, SIZE_MAX}}, 2, NULL, 0));
    exchange(pair);
}

TEST_EACH_KIND(burst_completes_in_posting_order)
{
    enum { BURST = 64 };
    struct pair pair = connect_pair(kind);
    for (uint32_t i = 0; i < BURST; i++) OK(send_number(pair.client, i, 0));
    for (uint32_t i = 0; i < BURST; i++) OK(completion(&client, CONTEXT(i)));
    uint64_t seen = 0;
    for (uint32_t i = 0; i < BURST; i++) {
        uint32_t number = *(const uint32_t *)expect(&server, CCI_EVENT_RECV)->recv.ptr;
        if (kind == RO) assert_int_equal(number, i);
        seen |= UINT64_C(1) << number;
    }
    assert_int_equal(seen, UINT64_MAX);
    exchange(pair);
}

TEST(both_ends_send_more_than_the_wire_holds)
{
    struct pair pair = connect_pair(RO);
    uint32_t size = pair.client->max_send_size, count = 8 * MIB / size < 1000 ? 8 * MIB / size : 1000;
    const char *bytes = noise(size + count);
    for (uint32_t i = 0; i < count; i++) {
        OK(cci_send(pair.client, bytes + i, size, NULL, CCI_FLAG_SILENT));
        OK(cci_send(pair.server, bytes + i, size, NULL, CCI_FLAG_SILENT));
    }
    for (uint32_t i = 0; i < count; i++) {
        expect_message(&server, bytes + i, size);
        expect_message(&client, bytes + i, size);
    }
}

TEST_EACH_KIND(send_ignores_the_flags_of_rma)
{
    struct pair pair = connect_pair(kind);
    const int flags[] = {READ, WRITE, READ | WRITE};
    for (size_t i = 0; i < COUNT(flags); i++) {
        OK(cci_send(pair.client, "bye", 3, CONTEXT(i), flags[i]));
        expect_message(&server, "bye", 3);
        OK(completion(&client, CONTEXT(i)));
    }
}

TEST_EACH_KIND(silent_send_has_no_event)
{
    struct pair pair = connect_pair(kind);
    OK(send_number(pair.client, 1, CCI_FLAG_SILENT));
    expect_number(&server, 1);
    exchange(pair);
}

TEST_EACH_KIND(no_copy_send_arrives)
{
    struct pair pair = connect_pair(kind);
    uint32_t size = pair.client->max_send_size;
    char *sent = noise(size), *buffer = memcpy(zeros(size), sent, size);
    OK(cci_send(pair.client, buffer, size, buffer, CCI_FLAG_NO_COPY));
    OK(completion(&client, buffer));
    memset(buffer, 0, size);
    expect_message(&server, sent, size);
}

TEST(later_completion_covers_a_silent_no_copy_send)
{
    struct pair pair = connect_pair(RO);
    char *buffer = text("lent");
    OK(cci_send(pair.client, buffer, 4, NULL, CCI_FLAG_NO_COPY | CCI_FLAG_SILENT));
    OK(send_and_wait(pair.client));
    memset(buffer, 0, 4);
    expect_message(&server, "lent", 4);
}

TEST_EACH_KIND(blocking_send_has_no_event)
{
    struct pair pair = connect_pair(kind);
    serve_numbers();
    for (uint32_t i = 0; i < 20; i++) OK(send_number(pair.client, i, CCI_FLAG_BLOCKING));
    AWAIT(received == 20);
    expect_no_event(&client);
}

TEST(blocking_send_leaves_other_events_queued)
{
    struct pair pair = connect_pair(RO);
    serve_numbers();
    OK(send_number(pair.client, 0, 0));
    OK(send_number(pair.client, 1, CCI_FLAG_BLOCKING));
    OK(completion(&client, CONTEXT(0)));
    expect_no_event(&client);
}

static void flood_without_reaping(uint32_t count)
{
    struct pair pair = connect_pair(RO);
    serve_numbers();
    for (uint32_t i = 0; i < count; i++) {
        int status;
        for (int64_t end = now() + DEADLINE; (status = send_number(pair.client, i, 0)) == CCI_ENOBUFS;) {
            CHECK(now() < end);
            sched_yield();
        }
        OK(status);
    }
    for (uint32_t i = 0; i < count; i++) OK(completion(&client, CONTEXT(i)));
    AWAIT(received == count);
}

TEST(flood_of_sends_needs_no_reaping)
{
#ifdef __SANITIZE_THREAD__
    flood_without_reaping(20000); /* still more than there are send buffers */
#else
    flood_without_reaping(100000);
#endif
}

TEST(retrying_alone_frees_send_buffers)
{
    set_option(client.endpoint, CCI_OPT_ENDPT_SEND_BUF_COUNT, 2);
    flood_without_reaping(200);
}

TEST_RELIABLE(buffers_run_out_on_both_sides_and_come_back)
{
    set_option(server.endpoint, CCI_OPT_ENDPT_RECV_BUF_COUNT, 2);
    set_option(client.endpoint, CCI_OPT_ENDPT_SEND_BUF_COUNT, 3);
    struct pair pair = connect_pair(kind);
    cci_event_t *held[2], *none;
    for (size_t i = 0; i < COUNT(held); i++) {
        OK(send_and_wait(pair.client));
        held[i] = expect(&server, CCI_EVENT_RECV);
    }
    for (uint32_t i = 0; i < 3; i++) OK(send_number(pair.client, i, 0));
    run_for(20);
    GIVES(CCI_ENOBUFS, send_number(pair.client, 3, 0));
    GIVES(CCI_ENOBUFS, cci_get_event(server.endpoint, &none));
    expect_no_event(&client);

    OK(cci_return_event(held[1]));
    AWAIT(send_number(pair.client, 3, 0) == CCI_SUCCESS);
    for (uint32_t i = 0; i < 4; i++) expect_number(&server, i);
    for (uint32_t i = 0; i < 4; i++) OK(completion(&client, CONTEXT(i)));
    assert_string_equal(held[0]->recv.ptr, "ping");
    GIVES(CCI_EAGAIN, cci_get_event(server.endpoint, &none));
}

TEST(end_without_receive_buffers_still_completes_its_sends)
{
    set_option(server.endpoint, CCI_OPT_ENDPT_RECV_BUF_COUNT, 1);
    struct pair pair = connect_pair(RO);
    OK(send_and_wait(pair.client));
    expect(&server, CCI_EVENT_RECV);
    OK(send_number(pair.client, 1, 0));
    run_for(5);
    OK(send_and_wait(pair.server));
}

TEST(unreliable_sends_complete_without_receive_buffers)
{
    set_option(server.endpoint, CCI_OPT_ENDPT_RECV_BUF_COUNT, 1);
    struct pair pair = connect_pair(UU);
    for (int i = 0; i < 10; i++) OK(send_and_wait(pair.client));
    expect(&server, CCI_EVENT_RECV);
    run_for(5);
    GIVES(CCI_ENOBUFS, cci_get_event(server.endpoint, &(cci_event_t *){NULL}));
}

/* There is an event to take at each call, so the library must look for input without having run dry. */
TEST(steady_sender_still_receives)
{
    struct pair reliable = connect_pair(RO), unreliable = connect_pair(UU);
    OK(send_number(reliable.server, 1, CCI_FLAG_SILENT));
    cci_event_type_t type = CCI_EVENT_SEND;
    for (int64_t end = now() + DEADLINE; type == CCI_EVENT_SEND;) {
        CHECK(now() < end);
        int status = send_number(unreliable.client, 2, 0);
        CHECK(status == CCI_SUCCESS || status == CCI_ENOBUFS);
        cci_event_t *event = next_event(&client);
        type = event->type;
        OK(cci_return_event(event));
    }
    assert_int_equal(type, CCI_EVENT_RECV);
}

static bool times_out_as_not_ready(int timeout)
{
    set_option(server.endpoint, CCI_OPT_ENDPT_RECV_BUF_COUNT, 1);
    struct pair pair = connect_pair(RO);
    OK(send_and_wait(pair.client));
    set_option(pair.client, CCI_OPT_CONN_SEND_TIMEOUT, timeout * 1000);
    int64_t start = now();
    OK(send_number(pair.client, 1, 0));
    if (send_number(pair.client, 2, 0) != CCI_SUCCESS) return false;
    if (completion(&client, CONTEXT(1)) != CCI_ERR_RNR) return false;
    assert_true(now() - start >= timeout - 1);
    GIVES(CCI_ERR_RNR, completion(&client, CONTEXT(2)));
    GIVES(CCI_ERR_RNR, send_number(pair.client, 3, 0));
    return true;
}

TEST(peer_without_room_gives_rnr)
{
    with_growing_timeout(50, times_out_as_not_ready);
}

static uint64_t tcp_bytes_received(void)
{
    uint64_t total = 0;
    for (int fd = 0; fd < 1024; fd++) {
        struct tcp_info info = {0};
        if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0)
            total += info.tcpi_bytes_received;
    }
    return total;
}

TEST_EACH_KIND(sock_uses_tcp_only_for_reliable_messages)
{
    enum { SIZE = 1000, ROUNDS = 10 };
    require(on("sock"), "sock");
    struct pair pair = connect_pair(kind);
    const char *bytes = noise(SIZE);
    uint64_t before = tcp_bytes_received();
    for (int i = 0; i < ROUNDS; i++) {
        OK(cci_send(i % 2 ? pair.server : pair.client, bytes, SIZE, NULL, CCI_FLAG_SILENT));
        expect_message(i % 2 ? &client : &server, bytes, SIZE);
    }
    uint64_t carried = tcp_bytes_received() - before;
    assert_true(kind == UU ? carried < SIZE : carried >= SIZE * ROUNDS);
}

/* The descriptor */

static bool is_readable(const struct side *side, int timeout)
{
    return poll(&(struct pollfd){.fd = side->fd, .events = POLLIN}, 1, timeout) == 1;
}

TEST(event_calls_check_their_arguments)
{
    cci_event_t *event;
    GIVES(CCI_EAGAIN, cci_get_event(client.endpoint, &event));
    GIVES(CCI_EINVAL, cci_get_event(NULL, &event));
    GIVES(CCI_EINVAL, cci_get_event(client.endpoint, NULL));
    GIVES(CCI_EINVAL, cci_return_event(NULL));
    OK(cci_arm_os_handle(client.endpoint, 0));
}

static void take_one_event_per_wait(struct side *side, cci_event_type_t type, int count)
{
    side->served = true; /* so that AWAIT polls only the other side */
    while (count > 0) {
        cci_event_t *event;
        AWAIT(is_readable(side, 0));
        if (cci_get_event(side->endpoint, &event) == CCI_EAGAIN) continue;
        assert_int_equal(event->type, type);
        OK(cci_return_event(event));
        count--;
    }
    side->served = false;
}

TEST_EACH_KIND(descriptor_stays_readable_while_events_are_queued)
{
    enum { BURST = 20 };
    struct pair pair = connect_pair(kind);
    for (int round = 0; round < 5; round++) {
        for (uint32_t i = 0; i < BURST; i++) OK(send_number(pair.client, i, CCI_FLAG_SILENT));
        take_one_event_per_wait(&server, CCI_EVENT_RECV, BURST);
        for (uint32_t i = 0; i < BURST; i++) OK(send_number(pair.client, 0, 0));
        take_one_event_per_wait(&client, CCI_EVENT_SEND, BURST);
        for (uint32_t i = 0; i < BURST; i++) expect_number(&server, 0);
    }
}

TEST(descriptor_announces_a_message_that_waited_for_a_buffer)
{
    set_option(server.endpoint, CCI_OPT_ENDPT_RECV_BUF_COUNT, 1);
    struct pair pair = connect_pair(RO);
    OK(send_and_wait(pair.client));
    cci_event_t *held = expect(&server, CCI_EVENT_RECV);
    OK(send_number(pair.client, 1, 0));
    run_for(10);
    OK(cci_return_event(held));
    AWAIT(server.first < server.end || is_readable(&server, 0));
    expect_number(&server, 1);
}

TEST_EACH_KIND(idle_descriptor_lets_the_program_sleep)
{
    exchange(connect_pair(kind));
    for (int64_t end = now() + DEADLINE; is_readable(&client, 10) || is_readable(&server, 0);) {
        CHECK(now() < end);
        expect_no_event(&client);
        expect_no_event(&server);
    }
}

TEST_EACH_KIND(endpoints_work_without_a_descriptor)
{
    struct side *sides[] = {&client, &server};
    for (size_t i = 0; i < COUNT(sides); i++) {
        cci_endpoint_t *endpoint;
        close_side(sides[i]);
        OK(cci_create_endpoint(NULL, 0, &endpoint, NULL));
        adopt_endpoint(sides[i], endpoint, -1);
    }
    struct pair pair = connect_pair(kind);
    for (int i = 0; i < 10; i++) exchange(pair);
}
