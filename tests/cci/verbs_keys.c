/* What the device's keys open to a peer that goes around the library. That peer has a connection of its own,
 * and is told every key ever made for a region. The library is linked in, so that both share one device.
 *
 * Usage: cci_verbs_keys [cached], where `cached` says that libfabric's registration cache is on. */
#include "../unit/carriers/pair.h"
#include "base/containers.h"
#include "net/transport/fabric/channel.h"

#include <cci.h>
#include <rdma/fi_domain.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZE = 4 * SMALLEST_LOAN, READ = CCI_FLAG_READ, WRITE = CCI_FLAG_WRITE };

static bool cached;
static struct fabric_device *device;
static cci_endpoint_t *owner, *partner;

/* ---- The peer with the keys ---- */

static struct fi_ops_mr *real_registrar, watched_registrar;
static struct key {
    uintptr_t base;
    size_t size;
    uint64_t value;
} keys[64];
static size_t key_count;

static int register_watched(struct fid *domain, const void *base, size_t size, uint64_t access,
                            uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **region,
                            void *context)
{
    int result = real_registrar->reg(domain, base, size, access, offset, key, flags, region, context);
    if (result != 0 || access & FI_RECV) return result; /* the latter are the connections' own buffers */
    assert_true(key_count < COUNT(keys));
    keys[key_count++] = (struct key){(uintptr_t)base, size, fi_mr_key(*region)};
    return result;
}

static struct channel *channel_of(struct carrier *carrier)
{
    return CONTAINER_OF(carrier, struct channel, carrier);
}

/* A loan makes the taker read with the key, and a refusal ends its connection. */
static bool opens(struct key key, const uint8_t *byte)
{
    struct pair pair = open_pair(&fabric_kind);
    bool by_address = device->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
    struct loan_terms terms = {(uintptr_t)byte - (by_address ? 0 : key.base), key.value, 1};
    assert_true(fabric_post(channel_of(pair.offerer), MESSAGE_LOAN, BLOB_OF(terms)));
    uint8_t copy = 0;
    size_t got = 0;
    for (int64_t deadline = clock_now() + PATIENCE; !got && !pair.taker->failure;) {
        assert_true(clock_now() < deadline);
        pair.offerer->type->ready(pair.offerer, 0, false);
        got = pair.taker->type->receive(pair.taker, &copy, 1, false);
    }
    close_pair(pair);
    if (got) assert_int_equal(copy, *byte);
    return got;
}

static bool is_readable(const uint8_t *byte)
{
    for (size_t i = 0; i < key_count; i++)
        if ((uintptr_t)byte - keys[i].base < keys[i].size && opens(keys[i], byte)) return true;
    return false;
}

/* ---- The owner of the memory, and its partner ---- */

/* Never unmapped, so that no test meets the keys of another. */
static uint8_t *new_memory(size_t size, int value)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    return memset(memory, value, size);
}

static cci_rma_handle_t *registered(cci_endpoint_t *endpoint, void *memory, size_t size, int flags)
{
    cci_rma_handle_t *handle;
    assert_int_equal(cci_rma_register(endpoint, memory, size, flags, &handle), CCI_SUCCESS);
    return handle;
}

/* The partner accepts whoever calls. */
static union cci_event next_event_of_owner(cci_event_type_t type)
{
    cci_event_t *event;
    for (int64_t deadline = clock_now() + PATIENCE; cci_get_event(owner, &event) != CCI_SUCCESS;) {
        assert_true(clock_now() < deadline);
        if (cci_get_event(partner, &event) != CCI_SUCCESS) continue;
        if (event->type == CCI_EVENT_CONNECT_REQUEST) cci_accept(event, NULL);
        cci_return_event(event);
    }
    union cci_event copy = *event;
    cci_return_event(event);
    assert_int_equal(copy.type, type);
    return copy;
}

static cci_connection_t *connect_to_partner(void)
{
    char *uri;
    assert_int_equal(cci_get_opt(partner, CCI_OPT_ENDPT_URI, &uri), CCI_SUCCESS);
    assert_int_equal(cci_connect(owner, uri, NULL, 0, CCI_CONN_ATTR_RO, NULL, 0, NULL), CCI_SUCCESS);
    free(uri);
    cci_event_connect_t result = next_event_of_owner(CCI_EVENT_CONNECT).connect;
    assert_int_equal(result.status, CCI_SUCCESS);
    return result.connection;
}

/* It stays under way until the next look at events, since the endpoints have no threads. */
static cci_connection_t *start_rma(cci_rma_handle_t *local, uint8_t *remote_memory, int direction)
{
    cci_connection_t *connection = connect_to_partner();
    cci_rma_handle_t *remote = registered(partner, remote_memory, SIZE, direction);
    assert_int_equal(cci_rma(connection, NULL, 0, local, 0, remote, 0, SIZE, NULL, direction), CCI_SUCCESS);
    return connection;
}

static void finish_rma(cci_connection_t *connection, const uint8_t *local, const uint8_t *remote)
{
    assert_int_equal(next_event_of_owner(CCI_EVENT_SEND).send.status, CCI_SUCCESS);
    assert_memory_equal(local, remote, SIZE);
    cci_disconnect(connection);
}

/* ---- Tests ---- */

TEST(only_the_read_flag_opens_a_region_and_only_while_it_is_registered)
{
    const int grants[] = {READ, READ | WRITE, 0, WRITE};
    for (size_t i = 0; i < COUNT(grants); i++) {
        uint8_t *memory = new_memory(SIZE, 1);
        cci_rma_handle_t *handle = registered(owner, memory, SIZE, grants[i]);
        assert_int_equal(is_readable(memory), (grants[i] & READ) && !cached);
        assert_int_equal(cci_rma_deregister(owner, handle), CCI_SUCCESS);
        assert_false(is_readable(memory));
    }
}

TEST(an_rma_does_not_open_its_local_region)
{
    const int directions[] = {WRITE, READ};
    for (size_t i = 0; i < COUNT(directions); i++) {
        uint8_t *local = new_memory(SIZE, 1), *remote = new_memory(SIZE, 2);
        cci_connection_t *connection = start_rma(registered(owner, local, SIZE, 0), remote, directions[i]);
        assert_false(is_readable(local));
        finish_rma(connection, local, remote);
        assert_false(is_readable(local));
    }
}

TEST(an_rma_does_not_keep_the_key_of_an_overlapping_region_alive)
{
    uint8_t *local = new_memory(2 * SIZE, 1), *remote = new_memory(SIZE, 2);
    cci_rma_handle_t *part = registered(owner, local, SIZE, READ);
    cci_rma_handle_t *whole = registered(owner, local, 2 * SIZE, READ);
    cci_connection_t *connection = start_rma(part, remote, WRITE);
    assert_int_equal(cci_rma_deregister(owner, whole), CCI_SUCCESS);
    assert_false(is_readable(local + SIZE));
    finish_rma(connection, local, remote);
}

TEST(an_abandoned_rma_leaves_no_key)
{
    uint8_t *local = new_memory(SIZE, 1);
    cci_rma_handle_t *handle = registered(owner, local, SIZE, READ);
    cci_disconnect(start_rma(handle, new_memory(SIZE, 2), WRITE));
    assert_int_equal(cci_rma_deregister(owner, handle), CCI_SUCCESS);
    assert_false(is_readable(local));
}

static int set_up(void **state)
{
    (void)state;
    int config = memfd_create("config", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", config);
    dprintf(config, "[device]\ntransport = verbs\nip = %s\n", test_host());
    setenv("CCI_CONFIG", path, true);
    setenv("YONDER_PROGRESS", "caller", true);
    assert_int_equal(cci_init(CCI_ABI_VERSION, 0, &(uint32_t){0}), CCI_SUCCESS);
    close(config);

    struct pair pair = open_pair(&fabric_kind);
    device = channel_of(pair.offerer)->device;
    close_pair(pair);
    real_registrar = device->domain->mr;
    watched_registrar = *real_registrar;
    watched_registrar.reg = register_watched;
    device->domain->mr = &watched_registrar;
    return 0;
}

static int open_endpoints(void **state)
{
    (void)state;
    return cci_create_endpoint(NULL, 0, &owner, NULL) || cci_create_endpoint(NULL, 0, &partner, NULL);
}

static int tear_down(void **state)
{
    (void)state;
    return cci_finalize();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(only_the_read_flag_opens_a_region_and_only_while_it_is_registered,
                               open_endpoints),
        cmocka_unit_test_setup(an_rma_does_not_open_its_local_region, open_endpoints),
        cmocka_unit_test_setup(an_rma_does_not_keep_the_key_of_an_overlapping_region_alive, open_endpoints),
        cmocka_unit_test_setup(an_abandoned_rma_leaves_no_key, open_endpoints),
    };
    cached = argc > 1 && strcmp(argv[1], "cached") == 0;
    return cmocka_run_group_tests_name("keys", tests, set_up, tear_down);
}
