/* Bad bytes end their own connection, and nothing else. */
#include "fixture.h"
#include "relay.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

static bool was_hung_up_on(int fd)
{
    char bytes[256];
    ssize_t size = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);
    return size == 0 || (size < 0 && errno != EAGAIN);
}

TEST(garbage_on_the_tcp_port_is_hung_up_on)
{
    enum { SIZE = 4096 };
    require(!on("sm"), "a TCP port");
    struct pair bystander = connect_pair(RO);
    const void *samples[] = {noise(SIZE), noise(SIZE), zeros(SIZE), memset(zeros(SIZE), 0xff, SIZE),
                             text("%-*s", SIZE, "GET / HTTP/1.1\r\n\r\n")};
    for (size_t i = 0; i < COUNT(samples); i++) {
        int fd = connected_socket(SOCK_STREAM, port_of(server.uri));
        CHECK(send(fd, samples[i], SIZE, MSG_NOSIGNAL) > 0);
        AWAIT(was_hung_up_on(fd));
        close(fd);
        exchange(bystander);
    }
}

TEST(callers_that_say_little_starve_nobody_and_cannot_pile_up)
{
    require(!on("sm"), "a TCP port");
    int fds[300];
    for (size_t i = 0; i < COUNT(fds); i++) {
        fds[i] = connected_socket(SOCK_STREAM, port_of(server.uri));
        if (i % 2) CHECK(send(fds[i], "\1", 1, MSG_NOSIGNAL) == 1);
        if (i % 32 == 0) run_for(1); /* or the listener's queue could overflow */
    }
    struct pair pair = connect_pair(RO);
    AWAIT(was_hung_up_on(fds[0]));
    for (size_t i = 0; i < COUNT(fds); i++) close(fds[i]);
    exchange(pair);
}

TEST(garbage_on_the_udp_port_is_dropped)
{
    require(on("sock"), "a UDP port");
    struct pair pair = connect_pair(UU);
    int fd = connected_socket(SOCK_DGRAM, port_of(server.uri));
    for (size_t size = 0; size < 65000; size += size < 40 ? 1 : size) {
        CHECK(send(fd, noise(size), size, 0) == (ssize_t)size);
        CHECK(send(fd, zeros(size), size, 0) == (ssize_t)size);
        exchange(pair);
    }
    close(fd);
}

static void check_blotted_frame(enum direction direction)
{
    const char *uri = start_relay();
    struct pair bystander = connect_pair(RO);
    request(uri, RO);
    cci_connection_t *accepted = accept_request(&server);
    struct pair pair = {expect_connection(&client), accepted};
    exchange(pair);
    relay_blot(direction);
    GIVES(CCI_ERR_DISCONNECTED, send_and_wait(direction == TO_SERVER ? pair.client : pair.server));
    assert_true(relay_has_struck());
    GIVES(CCI_ERR_DISCONNECTED, send_and_wait(direction == TO_SERVER ? pair.server : pair.client));
    exchange(bystander);
}

TEST(damaged_frame_to_the_server_ends_its_connection)
{
    check_blotted_frame(TO_SERVER);
}

TEST(damaged_frame_to_the_client_ends_its_connection)
{
    check_blotted_frame(TO_CLIENT);
}

enum { OPEN = 16, GUARD = 4096 };

static void accept_and_check(cci_event_t *event)
{
    if (event->type == CCI_EVENT_CONNECT_REQUEST) {
        CHECK(event->request.data_len <= CCI_CONN_REQ_LEN && event->request.attribute <= UU);
        cci_accept(event, NULL);
    }
    if (event->type == CCI_EVENT_RECV) CHECK(event->recv.len <= event->recv.connection->max_send_size);
}

/* Any status will do, as long as each operation gets exactly one. */
static void converse(const char *uri, cci_rma_handle_t *local, cci_rma_handle_t *remote)
{
    OK(cci_connect(client.endpoint, uri, "hi", 2, RO, NULL, 0, NULL));
    cci_event_t *event = expect(&client, CCI_EVENT_CONNECT);
    cci_connection_t *connection = event->connect.connection;
    OK(cci_return_event(event));
    if (!connection) return;
    int pending = !cci_send(connection, "ping", 4, NULL, 0);
    pending += !cci_rma(connection, "w", 1, local, 0, remote, 0, OPEN, NULL, WRITE);
    pending += !cci_rma(connection, "r", 1, local, 0, remote, 0, OPEN, NULL, READ);
    while (pending > 0) {
        event = next_event(&client);
        pending -= event->type == CCI_EVENT_SEND;
        OK(cci_return_event(event));
    }
    OK(cci_disconnect(connection));
    while (cci_get_event(client.endpoint, &event) == CCI_SUCCESS) {
        assert_int_equal(event->type, CCI_EVENT_RECV);
        OK(cci_return_event(event));
    }
}

static void check_damage_to_each_byte(enum direction direction)
{
    const char *uri = start_relay();
    struct pair bystander = connect_pair(RO);
    uint8_t *near = zeros(2 * GUARD + OPEN), *far = zeros(2 * GUARD + OPEN);
    struct region local = new_region(&client, memset(near + GUARD, 1, OPEN), OPEN, 0);
    struct region remote = new_region(&server, memset(far + GUARD, 2, OPEN), OPEN, READ | WRITE);
    serve(&server, accept_and_check);
    long attempt = 0;
    do {
        relay_flip(direction, attempt / 2, attempt % 2 ? 0x01 : 0xf0);
        converse(uri, local.handle, remote.handle);
        attempt++;
    } while (relay_has_struck());
    assert_true(attempt > 2 * OPEN);
    OK(send_and_wait(bystander.client));
    end_threads();
    stop_library();
    CHECK(is_zero(near, GUARD) && is_zero(near + GUARD + OPEN, GUARD));
    CHECK(is_zero(far, GUARD) && is_zero(far + GUARD + OPEN, GUARD));
}

TEST(any_damaged_byte_leaves_the_server_sound)
{
    check_damage_to_each_byte(TO_SERVER);
}

TEST(any_damaged_byte_leaves_the_client_sound)
{
    check_damage_to_each_byte(TO_CLIENT);
}

struct mapping {
    void *start;
    size_t size;
};

/* A mapping of our own stays when the library drops its one, just as a peer's would. */
static struct mapping map_again(void *start, size_t size)
{
    void *place = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(place != MAP_FAILED && mremap(start, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place);
    return (struct mapping){place, size};
}

static size_t map_rings(struct mapping *rings, size_t capacity)
{
    size_t count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    for (char line[512], *rest; count < capacity && fgets(line, sizeof line, maps);) {
        if (!strstr(line, " rw-s ") || !strstr(line, "/memfd:")) continue;
        uintptr_t start = strtoul(line, &rest, 16);
        rings[count++] = (struct mapping){(void *)start, strtoul(rest + 1, NULL, 16) - start};
    }
    fclose(maps);
    for (size_t i = 0; i < count; i++) rings[i] = map_again(rings[i].start, rings[i].size);
    return count;
}

static void check_scribble(bool with_noise)
{
    require(on("sm"), "sm");
    struct pair pair = connect_pair(RO);
    exchange(pair);
    struct mapping rings[8];
    size_t count = map_rings(rings, COUNT(rings));
    assert_true(count > 0);
    struct pair bystander = connect_pair(RO);
    for (size_t i = 0; i < count; i++) {
        if (with_noise)
            memcpy(rings[i].start, noise(rings[i].size), rings[i].size);
        else
            memset(rings[i].start, 0xff, rings[i].size);
        munmap(rings[i].start, rings[i].size);
    }
    /* Both look first: a send would put a sound record in place of the damaged one. */
    expect_no_event(&client);
    expect_no_event(&server);
    GIVES(CCI_ERR_DISCONNECTED, send_and_wait(pair.client));
    GIVES(CCI_ERR_DISCONNECTED, send_and_wait(pair.server));
    exchange(bystander);
}

TEST(noise_on_the_ring_ends_its_connection)
{
    check_scribble(true);
}

TEST(ones_on_the_ring_end_its_connection)
{
    check_scribble(false);
}
