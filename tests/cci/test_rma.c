/* Remote memory access. */
#include "fixture.h"

#include <sys/mman.h>

enum { SIZE = 4096 };
static const int directions[] = {WRITE, READ};

/* TSan cannot see an order that the wire imposes, but sees the server's lock. */
static void meet_the_server(void)
{
    option(server.endpoint, CCI_OPT_ENDPT_SEND_TIMEOUT);
}

/* Gives the status of the operation's event. */
static int move(struct pair pair, struct region local, uint64_t local_offset, cci_rma_handle_t *remote,
                uint64_t remote_offset, uint64_t size, int flags)
{
    meet_the_server();
    OK(cci_rma(pair.client, NULL, 0, local.handle, local_offset, remote, remote_offset, size, remote, flags));
    int status = completion(&client, remote);
    meet_the_server();
    return status;
}

static void check_move(struct pair pair, size_t local_offset, size_t remote_offset, size_t size,
                       int direction)
{
    enum { MARGIN = 64 };
    size_t total = local_offset + remote_offset + size + MARGIN;
    bool writes = direction == WRITE;
    struct region local = new_region(&client, writes ? noise(total) : zeros(total), total, 0);
    struct region remote = new_region(&server, writes ? zeros(total) : noise(total), total, direction);
    struct cci_rma_handle copy = *remote.handle;
    OK(move(pair, local, local_offset, &copy, remote_offset, size, direction));
    OK(cci_rma_deregister(client.endpoint, local.handle));
    OK(cci_rma_deregister(server.endpoint, remote.handle));

    const uint8_t *target = writes ? remote.bytes : local.bytes;
    size_t start = writes ? remote_offset : local_offset;
    CHECK(memcmp(local.bytes + local_offset, remote.bytes + remote_offset, size) == 0);
    CHECK(!is_zero(writes ? local.bytes : remote.bytes, total));
    CHECK(is_zero(target, start) && is_zero(target + start + size, total - start - size));
}

TEST_RELIABLE(rma_moves_exactly_its_range_unseen)
{
    struct pair pair = connect_pair(kind);
    for (size_t i = 0; i < COUNT(directions); i++) {
        for (size_t size = 1; size <= MIB; size *= 4) {
            check_move(pair, 0, 0, size, directions[i]);
            check_move(pair, 3, 4099, size + 1, directions[i]);
        }
    }
    exchange(pair);
}

TEST(rma_moves_large_ranges)
{
    struct pair pair = connect_pair(RU);
    check_move(pair, 1, 7, 24 * MIB + 5, WRITE);
    check_move(pair, 7, 1, 24 * MIB + 5, READ);
}

TEST(large_region_is_registered_untouched_and_reached_beyond_4_gib)
{
    require(sizeof(size_t) == 8, "64-bit pointers");
    require(!on("verbs"), "a transport that does not pin memory");
    const uint64_t size = 4100 * (uint64_t)MIB, offset = size - SIZE;
    uint8_t *bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(bytes != MAP_FAILED, "4 GiB of address space");
    struct region local = new_region(&client, noise(SIZE), SIZE, 0);
    struct region remote = new_region(&server, bytes, size, WRITE);
    OK(move(connect_pair(RO), local, 0, remote.handle, offset, SIZE, WRITE));
    OK(cci_rma_deregister(server.endpoint, remote.handle));
    assert_memory_equal(bytes + offset, local.bytes, SIZE);
    unsigned char resident;
    CHECK(mincore(bytes + 64 * MIB, 1, &resident) == 0 && !(resident & 1));
    munmap(bytes, size);
}

TEST(registration_checks_its_arguments)
{
    cci_rma_handle_t *handle;
    char *bytes = zeros(8);
    GIVES(CCI_EINVAL, cci_rma_register(NULL, bytes, 8, READ, &handle));
    GIVES(CCI_EINVAL, cci_rma_register(client.endpoint, NULL, 8, READ, &handle));
    GIVES(CCI_EINVAL, cci_rma_register(client.endpoint, bytes, 0, READ, &handle));
    GIVES(CCI_EINVAL, cci_rma_register(client.endpoint, bytes, 8, READ, NULL));
    OK(cci_rma_register(client.endpoint, bytes, 8, READ, &handle));
    GIVES(CCI_EINVAL, cci_rma_deregister(NULL, handle));
    GIVES(CCI_EINVAL, cci_rma_deregister(client.endpoint, NULL));
    assert_int_not_equal(cci_rma_deregister(server.endpoint, handle), CCI_SUCCESS);
    OK(cci_rma_deregister(client.endpoint, handle));
}

TEST(rma_checks_its_arguments)
{
    struct pair pair = connect_pair(RO);
    cci_rma_handle_t *local = new_region(&client, zeros(8), 8, 0).handle;
    cci_rma_handle_t *remote = new_region(&server, zeros(8), 8, READ | WRITE).handle;
    uint32_t too_long = pair.client->max_send_size + 1;
    GIVES(CCI_EINVAL, cci_rma(NULL, NULL, 0, local, 0, remote, 0, 8, NULL, WRITE));
    GIVES(CCI_EINVAL, cci_rma(pair.client, NULL, 0, NULL, 0, remote, 0, 8, NULL, WRITE));
    GIVES(CCI_EINVAL, cci_rma(pair.client, NULL, 0, local, 0, NULL, 0, 8, NULL, WRITE));
    GIVES(CCI_EINVAL, cci_rma(pair.client, NULL, 0, local, 0, remote, 0, 0, NULL, WRITE));
    GIVES(CCI_EINVAL, cci_rma(pair.client, NULL, 0, local, 0, remote, 0, 8, NULL, 0));
    GIVES(CCI_EINVAL, cci_rma(pair.client, NULL, 0, local, 0, remote, 0, 8, NULL, READ | WRITE));
    GIVES(CCI_EINVAL, cci_rma(connect_pair(UU).client, NULL, 0, local, 0, remote, 0, 8, NULL, WRITE));
    GIVES(CCI_EMSGSIZE, cci_rma(pair.client, zeros(too_long), too_long, local, 0, remote, 0, 8, NULL, WRITE));
    GIVES(CCI_ERR_RMA_HANDLE, cci_rma(pair.client, NULL, 0, remote, 0, remote, 0, 8, NULL, WRITE));
    exchange(pair);
}

TEST_RELIABLE(ranges_outside_a_region_are_refused)
{
    const struct {
        uint64_t offset, size;
    } ranges[] = {{0, SIZE + 1},
                  {1, SIZE},
                  {SIZE, 1},
                  {SIZE + 1, 1},
                  {UINT64_MAX, 1},
                  {UINT64_MAX, 2},
                  {(uint64_t)-SIZE, SIZE},
                  {UINT64_C(1) << 32, 1},
                  {0, MIB}};
    struct pair pair = connect_pair(kind);
    uint8_t *guarded = zeros(MIB + SIZE);
    struct region small_local = new_region(&client, guarded + SIZE, SIZE, 0);
    struct region small_remote = new_region(&server, guarded + SIZE, SIZE, READ | WRITE);
    struct region large_local = new_region(&client, noise(MIB), MIB, 0);
    struct region large_remote = new_region(&server, noise(MIB), MIB, READ | WRITE);
    const uint8_t *original = memcpy(zeros(MIB), large_local.bytes, MIB);
    for (size_t i = 0; i < COUNT(ranges) * 2; i++) {
        uint64_t offset = ranges[i / 2].offset, size = ranges[i / 2].size;
        int direction = directions[i % 2];
        GIVES(CCI_ERR_RMA_HANDLE, cci_rma(pair.client, NULL, 0, small_local.handle, offset,
                                          large_remote.handle, 0, size, NULL, direction));
        GIVES(CCI_ERR_RMA_HANDLE, move(pair, large_local, 0, small_remote.handle, offset, size, direction));
    }
    GIVES(CCI_ERR_RMA_HANDLE, cci_rma(pair.client, NULL, 0, small_local.handle, 2, large_remote.handle, 2,
                                      UINT64_MAX, NULL, READ));
    CHECK(is_zero(guarded, MIB + SIZE) && memcmp(large_local.bytes, original, MIB) == 0);
    OK(move(pair, large_local, MIB - 1, small_remote.handle, SIZE - 1, 1, WRITE));
    exchange(pair);
}

TEST(remote_region_grants_only_its_flags)
{
    const int grants[] = {0, READ, WRITE, READ | WRITE};
    struct pair pair = connect_pair(RO);
    for (size_t i = 0; i < COUNT(grants) * 2; i++) {
        int grant = grants[i / 2], direction = directions[i % 2];
        struct region local = new_region(&client, noise(SIZE), SIZE, 0);
        struct region remote = new_region(&server, noise(SIZE), SIZE, grant);
        GIVES(grant & direction ? CCI_SUCCESS : CCI_ERR_RMA_HANDLE,
              move(pair, local, 0, remote.handle, 0, SIZE, direction));
        OK(cci_rma_deregister(server.endpoint, remote.handle));
        assert_int_equal(memcmp(local.bytes, remote.bytes, SIZE) == 0, (grant & direction) != 0);
    }
}

/* Some of a handle's bits may mean nothing, but none may widen what it grants. */
TEST(forged_handle_grants_nothing)
{
    struct pair pair = connect_pair(RO);
    uint8_t *guarded = zeros(3 * SIZE);
    struct region local = new_region(&client, noise(2 * SIZE), 2 * SIZE, 0);
    struct region remote = new_region(&server, guarded + SIZE, SIZE, READ);
    for (int bit = 0; bit < 256; bit++) {
        struct cci_rma_handle forged = *remote.handle;
        forged.stuff[bit / 64] ^= UINT64_C(1) << bit % 64;
        GIVES(CCI_ERR_RMA_HANDLE, move(pair, local, 0, &forged, 0, 8, WRITE));
        GIVES(CCI_ERR_RMA_HANDLE, move(pair, local, 0, &forged, 0, SIZE + 1, READ));
    }
    GIVES(CCI_ERR_RMA_HANDLE, move(pair, local, 0, zeros(sizeof *remote.handle), 0, 8, READ));
    GIVES(CCI_ERR_RMA_HANDLE, move(pair, local, 0, noise(sizeof *remote.handle), 0, 8, READ));
    CHECK(is_zero(guarded, 3 * SIZE) && !is_zero(local.bytes, 8));
}

TEST(handle_of_another_endpoint_grants_nothing)
{
    open_side(&third);
    struct region local = new_region(&client, noise(8), 8, 0);
    struct region own = new_region(&server, zeros(8), 8, WRITE),
                  foreign = new_region(&third, zeros(8), 8, WRITE);
    GIVES(CCI_ERR_RMA_HANDLE, move(connect_pair(RO), local, 0, foreign.handle, 0, 8, WRITE));
    CHECK(is_zero(own.bytes, 8) && is_zero(foreign.bytes, 8));
}

TEST(stale_handle_does_not_reach_a_reused_address)
{
    struct pair pair = connect_pair(RO);
    struct region local = new_region(&client, noise(SIZE), SIZE, 0);
    struct region remote = new_region(&server, zeros(SIZE), SIZE, WRITE);
    struct cci_rma_handle stale = *remote.handle;
    OK(cci_rma_deregister(server.endpoint, remote.handle));
    GIVES(CCI_ERR_RMA_HANDLE, move(pair, local, 0, &stale, 0, SIZE, WRITE));
    remote = new_region(&server, remote.bytes, SIZE, WRITE);
    GIVES(CCI_ERR_RMA_HANDLE, move(pair, local, 0, &stale, 0, SIZE, WRITE));
    CHECK(is_zero(remote.bytes, SIZE));
    OK(move(pair, local, 0, remote.handle, 0, SIZE, WRITE));
}

TEST(overlapping_regions_are_independent)
{
    struct pair pair = connect_pair(RO);
    struct region local = new_region(&client, noise(SIZE), SIZE, 0);
    struct region whole = new_region(&server, zeros(SIZE), SIZE, READ);
    struct region part = new_region(&server, whole.bytes + 100, 8, WRITE);
    OK(move(pair, local, 0, part.handle, 0, 8, WRITE));
    OK(cci_rma_deregister(server.endpoint, part.handle));
    OK(move(pair, local, 8, whole.handle, 100, 8, READ));
    assert_memory_equal(local.bytes + 8, local.bytes, 8);
}

TEST(failed_rma_is_never_silent_and_sends_no_message)
{
    struct pair pair = connect_pair(RO);
    struct region local = new_region(&client, zeros(8), 8, 0), remote = new_region(&server, zeros(8), 8, 0);
    for (size_t i = 0; i < COUNT(directions); i++) {
        OK(cci_rma(pair.client, "done", 4, local.handle, 0, remote.handle, 0, 8, CONTEXT(1),
                   directions[i] | CCI_FLAG_SILENT));
        GIVES(CCI_ERR_RMA_HANDLE, completion(&client, CONTEXT(1)));
        exchange(pair);
    }
}

TEST_RELIABLE(completion_message_follows_the_written_data)
{
    const size_t size = 4 * MIB;
    struct pair pair = connect_pair(kind);
    struct region local = new_region(&client, noise(size), size, 0);
    struct region remote = new_region(&server, zeros(size), size, WRITE);
    uint32_t length = pair.client->max_send_size;
    char *sent = noise(length), *message = memcpy(zeros(length), sent, length);
    OK(cci_rma(pair.client, message, length, local.handle, 0, remote.handle, 0, size, CONTEXT(1), WRITE));
    memset(message, 0, length);
    expect_message(&server, sent, length);
    CHECK(memcmp(local.bytes, remote.bytes, size) == 0);
    OK(completion(&client, CONTEXT(1)));
    exchange(pair);
}

TEST_RELIABLE(completion_message_frees_the_data_that_was_read)
{
    const size_t size = 8 * MIB;
    struct pair pair = connect_pair(kind);
    const uint8_t *original = noise(size);
    struct region local = new_region(&client, zeros(size), size, 0);
    struct region remote = new_region(&server, memcpy(zeros(size), original, size), size, READ);
    OK(cci_rma(pair.client, "read", 4, local.handle, 0, remote.handle, 0, size, CONTEXT(1), READ));
    expect_message(&server, "read", 4);
    memset(remote.bytes, 0, size);
    OK(completion(&client, CONTEXT(1)));
    CHECK(memcmp(local.bytes, original, size) == 0);
    exchange(pair);
}

TEST(completion_messages_keep_their_place_on_ro)
{
    enum { OPERATIONS = 30 };
    struct pair pair = connect_pair(RO);
    struct region local = new_region(&client, noise(2 * MIB), 2 * MIB, 0);
    struct region remote = new_region(&server, noise(2 * MIB), 2 * MIB, READ | WRITE);
    for (uint32_t i = 0; i < OPERATIONS; i++) {
        size_t offset = i % 3 == 1 ? 0 : MIB, size = i % 2 ? MIB : 16;
        if (i % 3 == 0)
            OK(cci_send(pair.client, &i, sizeof i, CONTEXT(i), 0));
        else
            OK(cci_rma(pair.client, &i, sizeof i, local.handle, offset, remote.handle, offset, size,
                       CONTEXT(i), offset ? READ : WRITE));
    }
    for (uint32_t i = 0; i < OPERATIONS; i++) expect_message(&server, &i, sizeof i);
    for (uint32_t i = 0; i < OPERATIONS; i++) OK(completion(&client, CONTEXT(i)));
}

TEST(completion_message_waits_for_a_receive_buffer)
{
    set_option(server.endpoint, CCI_OPT_ENDPT_RECV_BUF_COUNT, 1);
    struct pair pair = connect_pair(RO);
    struct region local = new_region(&client, noise(MIB), MIB, 0);
    struct region remote = new_region(&server, zeros(MIB), MIB, READ | WRITE);
    for (size_t i = 0; i < COUNT(directions); i++) {
        OK(send_and_wait(pair.client));
        OK(cci_rma(pair.client, "done", 4, local.handle, 0, remote.handle, 0, MIB, CONTEXT(1),
                   directions[i]));
        run_for(10);
        expect_message(&server, "ping", 4);
        expect_message(&server, "done", 4);
        OK(completion(&client, CONTEXT(1)));
        CHECK(memcmp(local.bytes, remote.bytes, MIB) == 0);
    }
}

TEST_RELIABLE(fence_orders_a_read_after_a_write)
{
    const size_t size = 4 * MIB;
    struct pair pair = connect_pair(kind);
    struct region source = new_region(&client, noise(size), size, 0),
                  back = new_region(&client, zeros(8), 8, 0);
    struct region remote = new_region(&server, zeros(size), size, READ | WRITE);
    OK(cci_rma(pair.client, NULL, 0, source.handle, 0, remote.handle, 0, size, NULL,
               WRITE | CCI_FLAG_SILENT));
    OK(move(pair, back, 0, remote.handle, size - 8, 8, READ | CCI_FLAG_FENCE));
    assert_memory_equal(back.bytes, source.bytes + size - 8, 8);
    exchange(pair);
}

TEST_RELIABLE(fence_orders_writes_after_a_read_and_a_write)
{
    const size_t size = 8 * MIB, tail = size - 8;
    const int silent = CCI_FLAG_SILENT;
    struct pair pair = connect_pair(kind);
    struct region back = new_region(&client, noise(size), size, 0),
                  source = new_region(&client, noise(size), size, 0);
    struct region remote = new_region(&server, zeros(size), size, READ | WRITE);
    OK(cci_rma(pair.client, NULL, 0, back.handle, 0, remote.handle, 0, size, NULL, READ | silent));
    OK(move(pair, source, 0, remote.handle, tail, 8, WRITE | CCI_FLAG_FENCE));
    OK(cci_rma(pair.client, NULL, 0, source.handle, 0, remote.handle, 0, size, NULL, WRITE | silent));
    OK(move(pair, source, 8, remote.handle, tail, 8, WRITE | CCI_FLAG_FENCE));
    OK(cci_rma_deregister(client.endpoint, back.handle));
    OK(cci_rma_deregister(server.endpoint, remote.handle));
    CHECK(is_zero(back.bytes, size));
    assert_memory_equal(remote.bytes + tail, source.bytes + 8, 8);
}

TEST_RELIABLE(blocking_rma_returns_its_status)
{
    struct pair pair = connect_pair(kind);
    struct region local = new_region(&client, noise(2 * MIB), 2 * MIB, 0);
    cci_rma_handle_t *remote = new_region(&server, zeros(MIB), MIB, READ | WRITE).handle;
    const int blocking = CCI_FLAG_BLOCKING;
    serve(&server, echo);
    OK(cci_rma(pair.client, NULL, 0, local.handle, 0, remote, 0, MIB, NULL, WRITE | blocking));
    OK(cci_rma(pair.client, NULL, 0, local.handle, MIB, remote, 0, MIB, NULL, READ | blocking));
    CHECK(memcmp(local.bytes, local.bytes + MIB, MIB) == 0);
    GIVES(CCI_ERR_RMA_HANDLE,
          cci_rma(pair.client, NULL, 0, local.handle, 0, remote, 1, MIB, NULL, READ | blocking));
    expect_no_event(&client);
}

TEST_RELIABLE(both_ends_read_and_write_at_once)
{
    enum { PARTS = 8, PART = 1 << 20, HALF = PARTS * PART };
    struct pair pair = connect_pair(kind);
    cci_connection_t *connections[] = {pair.client, pair.server};
    struct side *sides[] = {&client, &server};
    struct region sources[2], targets[2];
    for (int end = 0; end < 2; end++) {
        sources[end] = new_region(sides[end], noise(HALF), HALF, READ);
        targets[end] = new_region(sides[end], zeros(2 * HALF), 2 * HALF, WRITE);
    }
    for (size_t i = 0; i < 2 * PARTS; i++) {
        size_t end = i % 2, at = i / 2 * PART;
        OK(cci_rma(connections[end], NULL, 0, targets[end].handle, at, sources[!end].handle, at, PART, NULL,
                   READ));
        OK(cci_rma(connections[end], NULL, 0, sources[end].handle, at, targets[!end].handle, HALF + at, PART,
                   NULL, WRITE));
    }
    for (int i = 0; i < 4 * PARTS; i++) OK(completion(sides[i % 2], NULL));
    for (int end = 0; end < 2; end++) {
        OK(cci_rma_deregister(sides[end]->endpoint, targets[end].handle));
        CHECK(memcmp(targets[end].bytes, sources[!end].bytes, HALF) == 0);
        CHECK(memcmp(targets[end].bytes + HALF, sources[!end].bytes, HALF) == 0);
    }
}

/* Once it is deregistered, the region is made inaccessible: any further use would crash or fail. */
TEST(region_is_left_alone_after_a_disconnect_in_mid_transfer)
{
    const size_t size = 16 * MIB;
    for (size_t i = 0; i < COUNT(directions); i++) {
        struct pair pair = connect_pair(RO);
        void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(bytes != MAP_FAILED);
        struct region local = new_region(&client, bytes, size, 0);
        struct region remote = new_region(&server, zeros(size), size, READ | WRITE);
        OK(cci_rma(pair.client, NULL, 0, local.handle, 0, remote.handle, 0, size, CONTEXT(1), directions[i]));
        OK(cci_disconnect(pair.client));
        int status = completion(&client, CONTEXT(1));
        assert_true(status == CCI_ERR_DISCONNECTED || status == CCI_SUCCESS);
        OK(cci_rma_deregister(client.endpoint, local.handle));
        CHECK(mprotect(bytes, size, PROT_NONE) == 0);
        GIVES(CCI_ERR_DISCONNECTED, send_and_wait(pair.server));
        OK(cci_rma_deregister(server.endpoint, remote.handle));
        munmap(bytes, size);
    }
}

/* Far more than `sm` has send buffers, and than may be under way. */
TEST_RELIABLE(burst_of_rmas_is_accepted_and_keeps_its_order)
{
    enum { BURST = 8192, ROUND = 64, WORD = sizeof(uint64_t) };
    set_option(client.endpoint, CCI_OPT_ENDPT_SEND_BUF_COUNT, 1);
    set_option(server.endpoint, CCI_OPT_ENDPT_RECV_BUF_COUNT, BURST);
    struct pair pair = connect_pair(kind);
    struct region source = new_region(&client, noise(BURST * WORD), BURST * WORD, 0),
                  back = new_region(&client, zeros(BURST * WORD), BURST * WORD, 0),
                  remote = new_region(&server, zeros(WORD), WORD, READ | WRITE);
    /* All go to one word, and each round ends by reading what was written last. */
    for (uint32_t i = 0; i < BURST; i++) {
        bool reads = i % ROUND == ROUND - 1;
        OK(cci_rma(pair.client, i % 2 ? &i : NULL, i % 2 ? sizeof i : 0, (reads ? back : source).handle,
                   i * WORD, remote.handle, 0, WORD, CONTEXT(i), reads ? READ | CCI_FLAG_FENCE : WRITE));
    }
    OK(cci_send(pair.client, "last", 4, CONTEXT(BURST), 0));
    for (uint32_t i = 0; i <= BURST; i++) OK(completion(&client, CONTEXT(i)));
    for (uint32_t i = 1; i < BURST; i += 2) expect_message(&server, &i, sizeof i);
    expect_message(&server, "last", 4);
    for (size_t i = ROUND - 1; i < BURST; i += ROUND)
        assert_memory_equal(back.bytes + i * WORD, source.bytes + (i - 1) * WORD, WORD);
}

TEST(rmas_neither_take_nor_free_send_buffers)
{
    set_option(client.endpoint, CCI_OPT_ENDPT_SEND_BUF_COUNT, 1);
    set_option(server.endpoint, CCI_OPT_ENDPT_RECV_BUF_COUNT, 1);
    struct pair pair = connect_pair(RO);
    struct region local = new_region(&client, noise(8), 8, 0),
                  remote = new_region(&server, zeros(8), 8, WRITE);
    /* The first message takes the only receive buffer, so that nothing after it completes. */
    OK(cci_rma(pair.client, "0", 1, local.handle, 0, remote.handle, 0, 8, CONTEXT(0), WRITE));
    OK(completion(&client, CONTEXT(0)));
    OK(cci_rma(pair.client, "1", 1, local.handle, 0, remote.handle, 0, 8, CONTEXT(1), WRITE));
    OK(cci_send(pair.client, "2", 1, CONTEXT(2), 0));
    GIVES(CCI_ENOBUFS, cci_send(pair.client, "x", 1, NULL, 0));
    OK(cci_rma(pair.client, "3", 1, local.handle, 0, remote.handle, 0, 8, CONTEXT(3), WRITE));
    for (int i = 0; i < 4; i++) expect_message(&server, text("%d", i), 1);
    for (int i = 1; i < 4; i++) OK(completion(&client, CONTEXT(i)));
    exchange(pair);
}
