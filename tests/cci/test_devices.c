/* cci_init, the configuration, devices and endpoints. */
#include "fixture.h"
#include "peer.h"
#include "relay.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define LOOPBACK "transport = tcp\nip = 127.0.0.1\n"

static int init(void)
{
    return cci_init(CCI_ABI_VERSION, 0, &(uint32_t){0});
}

static int restart_with(const char *config)
{
    stop_library();
    write_config(config);
    return init();
}

static cci_device_t *const *devices(void)
{
    cci_device_t *const *list = NULL;
    OK(cci_get_devices(&list));
    return list;
}

static const char *device_names(void)
{
    const char *names = "";
    for (cci_device_t *const *device = devices(); *device; device++)
        names = text("%s%s%s", names, *names ? " " : "", (*device)->name);
    return names;
}

static bool has_setting(cci_device_t *device, const char *setting)
{
    for (const char *const *entry = device->conf_argv; *entry; entry++)
        if (strcmp(*entry, setting) == 0) return true;
    return false;
}

static void assert_matches(const char *actual, const char *pattern)
{
    if (fnmatch(pattern, actual, 0) != 0) fail_msg("\"%s\" does not match \"%s\"", actual, pattern);
}

/* What restart_with writes to standard error. */
static const char *log_of_restart(const char *config, int expected)
{
    stop_library();
    write_config(config);
    int saved = dup(STDERR_FILENO), file = memfd_create("log", MFD_CLOEXEC);
    CHECK(saved >= 0 && file >= 0 && dup2(file, STDERR_FILENO) >= 0);
    int status = init();
    dup2(saved, STDERR_FILENO);
    char *log = zeros(4096);
    CHECK(pread(file, log, 4095, 0) >= 0);
    close(file);
    close(saved);
    GIVES(expected, status);
    return log;
}

TEST(init_checks_its_arguments)
{
    stop_library();
    GIVES(CCI_EINVAL, cci_init(CCI_ABI_VERSION, 0, NULL));
    GIVES(CCI_EINVAL, cci_init(CCI_ABI_VERSION - 1, 0, &(uint32_t){0}));
    GIVES(CCI_EINVAL, cci_init(CCI_ABI_VERSION + 1, 0, &(uint32_t){0}));
    GIVES(CCI_ERROR, cci_finalize());
}

TEST(calls_before_init_fail)
{
    stop_library();
    assert_int_not_equal(cci_get_devices(&(cci_device_t *const *){NULL}), CCI_SUCCESS);
    assert_int_not_equal(cci_create_endpoint(NULL, 0, &(cci_endpoint_t *){NULL}, NULL), CCI_SUCCESS);
}

TEST(init_is_counted)
{
    struct pair pair = connect_pair(RO);
    cci_device_t *device = devices()[0];
    OK(init());
    OK(cci_finalize());
    exchange(pair);
    assert_ptr_equal(devices()[0], device);
    OK(cci_finalize());
    GIVES(CCI_ERROR, cci_finalize());
}

TEST(finalize_meets_events_connections_and_registrations)
{
    struct pair pair = connect_pair(RO);
    new_region(&server, zeros(100), 100, WRITE);
    OK(cci_send(pair.client, "held", 4, NULL, 0));
    OK(cci_send(pair.client, "queued", 6, NULL, 0));
    expect(&server, CCI_EVENT_RECV);
    request(server.uri, RU);
    OK(cci_finalize());
    start_library();
    open_side(&client);
    open_side(&server);
    exchange(connect_pair(RO));
}

TEST(device_describes_its_section)
{
    GIVES(CCI_EINVAL, cci_get_devices(NULL));
    OK(restart_with(text("%scolour = blue\n", device_section("mine", "127.0.0.1"))));
    assert_string_equal(device_names(), "mine");
    cci_device_t *device = devices()[0];
    assert_string_equal(device->transport, transport);
    assert_true(device->up);
    assert_true(device->max_send_size >= 128);
    assert_true(has_setting(device, "colour=blue"));
    assert_true(has_setting(device, on("sm") ? text("path=%s", scratch) : "ip=127.0.0.1"));
    assert_int_equal(device->pci.domain & device->pci.bus & device->pci.dev & device->pci.func, UINT32_MAX);
}

TEST(devices_come_by_default_and_then_priority)
{
    OK(restart_with("[low]\n" LOOPBACK "priority = 1\ndefault = 0\n[chosen]\n" LOOPBACK
                    "priority = 0\ndefault = 1\n[high]\n" LOOPBACK "priority = 100\n[plain]\n" LOOPBACK));
    assert_string_equal(device_names(), "chosen high plain low");
    open_side(&client);
    assert_ptr_equal(client.endpoint->device, devices()[0]);
    cci_endpoint_t *endpoint;
    OK(cci_create_endpoint(devices()[2], 0, &endpoint, NULL));
    assert_ptr_equal(endpoint->device, devices()[2]);
}

TEST(unusable_sections_are_skipped)
{
    OK(restart_with("[none]\nip = 127.0.0.1\n[unknown]\ntransport = pigeon\n[empty]\n"
                    "[elsewhere]\ntransport = tcp\nip = 192.0.2.77\n[nowhere]\ntransport = tcp\n"
                    "[by-interface]\ntransport = tcp\ninterface = lo\n"));
    assert_string_equal(device_names(), "by-interface");
    open_side(&client);
    assert_matches(client.uri, "tcp://127.0.0.1:*");
}

TEST(config_reads_as_people_save_it)
{
    OK(restart_with("\xef\xbb\xbf# devices\r\n\r\n[one] # the first\r\n  transport=tcp\r\n"
                    "\tip\t=  127.0.0.1 # here\r\n  colour = red#or so"));
    assert_string_equal(device_names(), "one");
    assert_true(has_setting(devices()[0], "ip=127.0.0.1"));
    assert_true(has_setting(devices()[0], "colour=red"));
}

TEST(bad_config_is_reported_with_file_and_line)
{
    const char *log = log_of_restart("[one]\n" LOOPBACK "nonsense\n", CCI_ERROR);
    assert_matches(log, text("*%s*4*", getenv("CCI_CONFIG")));
    setenv("CCI_CONFIG", text("%s/missing", scratch), true);
    GIVES(CCI_ERROR, init());
    GIVES(CCI_ERROR, cci_finalize());
}

TEST(cci_ctp_selects_transports)
{
    const char *config = "[t]\n" LOOPBACK "priority = 60\n[s]\ntransport = sock\nip = 127.0.0.1\n";
    const char *cases[][2] = {{"sock", "s"}, {"sock,tcp", "t s"}, {"^sock", "t"}, {"^tcp,sm", "s"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        stop_library();
        setenv("CCI_CTP", cases[i][0], true);
        OK(restart_with(config));
        assert_string_equal(device_names(), cases[i][1]);
    }
    stop_library();
    setenv("CCI_CTP", "pigeon", true);
    GIVES(CCI_ERR_NOT_FOUND, init());
}

TEST(cci_debug_logs_to_standard_error)
{
    stop_library();
    setenv("CCI_DEBUG", "conn,all", true);
    const char *log = log_of_restart("[one]\n" LOOPBACK, CCI_SUCCESS);
    unsetenv("CCI_DEBUG");
    assert_string_equal(log_of_restart("[one]\n" LOOPBACK, CCI_SUCCESS), "");
    assert_matches(log, text("cci:%d:*", getpid()));
}

TEST(endpoint_calls_check_their_arguments)
{
    cci_endpoint_t *endpoint;
    GIVES(CCI_EINVAL, cci_create_endpoint(NULL, 0, NULL, NULL));
    GIVES(CCI_EINVAL, cci_create_endpoint_at(NULL, on("sm") ? "1/2" : "0", 0, &endpoint, NULL));
    GIVES(CCI_EINVAL, cci_create_endpoint_at(devices()[0], "no service", 0, &endpoint, NULL));
    GIVES(CCI_EINVAL, cci_destroy_endpoint(NULL));
}

TEST(endpoints_have_uris_of_their_own)
{
    char host[256] = "";
    CHECK(gethostname(host, sizeof host - 1) == 0);
    assert_matches(server.uri, on("sm") ? text("sm://%s/%s/%d/[0-9]*", scratch, host, getpid())
                                        : text("%s://127.0.0.1:[1-9]*", transport));
    assert_string_not_equal(client.uri, server.uri);
}

static bool open_server_at(const char *service)
{
    cci_endpoint_t *endpoint;
    cci_os_handle_t fd;
    if (cci_create_endpoint_at(devices()[0], service, 0, &endpoint, &fd) != CCI_SUCCESS) return false;
    adopt_endpoint(&server, endpoint, fd);
    return true;
}

TEST(service_fixes_the_address_and_is_free_again_at_once)
{
    close_side(&server);
    const char *service = "12/34";
    /* Another program may take a port between our finding it free and using it. */
    for (int port, attempts = 0; !server.endpoint; attempts++) {
        CHECK(attempts < 5);
        close(bound_socket(&port));
        if (!on("sm")) service = text("%d", port);
        open_server_at(service);
    }
    assert_matches(server.uri, text("*[:/]%s", service));
    assert_false(open_server_at(service));
    exchange(connect_pair(RO));
    close_side(&server);
    assert_true(open_server_at(service));
    exchange(connect_pair(RO));
}

TEST(sm_takes_its_numbers_and_size_from_the_config)
{
    require(on("sm"), "sm");
    OK(restart_with(text("%spid = 77\nid = 5\nmss = 1024\n", device_section("mine", NULL))));
    open_side(&client);
    open_side(&server);
    assert_matches(client.uri, "*/77/5");
    assert_matches(server.uri, "*/77/6");
    assert_int_equal(connect_pair(RO).client->max_send_size, 1024);
}

TEST(ends_agree_on_the_smaller_message_size)
{
    const char *small =
        text("%s%s = 512\n", device_section("small", "127.0.0.1"), on("sm") ? "pid = 7\nmss" : "mtu");
    OK(restart_with(text("%sdefault = 1\nmss = 4096\n%s", device_section("large", "127.0.0.1"), small)));
    require(!on("verbs"), "a transport with a key for the size");
    cci_endpoint_t *endpoint;
    cci_os_handle_t fd;
    OK(cci_create_endpoint(devices()[1], 0, &endpoint, &fd));
    adopt_endpoint(&server, endpoint, fd);
    open_side(&client);
    struct pair pair = connect_pair(RO);
    assert_true(devices()[0]->max_send_size > 512);
    assert_in_range(pair.client->max_send_size, 128, 512);
    assert_int_equal(pair.server->max_send_size, pair.client->max_send_size);
}

/* In a network namespace */

static void configure(unsigned long command, struct ifreq *request, const char *interface)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    snprintf(request->ifr_name, sizeof request->ifr_name, "%s", interface);
    CHECK(fd >= 0 && ioctl(fd, command, request) == 0);
    close(fd);
}

/* An alias that goes down loses its address. */
static void set_up(const char *interface, bool up)
{
    configure(SIOCSIFFLAGS, &(struct ifreq){.ifr_flags = up ? IFF_UP : 0}, interface);
}

static void add_address(const char *alias, const char *ip)
{
    struct ifreq request = {0};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr(ip)};
    memcpy(&request.ifr_addr, &address, sizeof address);
    configure(SIOCSIFADDR, &request, alias);
}

static void enter_own_network(void)
{
    if (unshare(CLONE_NEWNET) != 0) exit(ROLE_SKIPPED);
    set_up("lo", true);
}

static void run_in_own_network(const char *role)
{
    require(!on("sm"), "a transport with an IP address");
    int status = run_role(role, 0);
    require(status != ROLE_SKIPPED, "the right to make a network namespace");
    assert_int_equal(status, 0);
}

ROLE(machine_with_only_loopback)
{
    enter_own_network();
    setenv("CCI_CONFIG", "", true);
    setenv("CCI_CTP", "sock,tcp", true);
    OK(init());
    open_side(&client);
    open_side(&server);
    exchange(connect_pair(RO));
    stop_library();
    setenv("CCI_CTP", "sm", true);
    OK(init());
    assert_string_equal(device_names(), text("sm%d", getpid()));
}

TEST(devices_exist_without_a_config)
{
    run_in_own_network("machine_with_only_loopback");
}

ROLE(machine_with_its_interface_down)
{
    enter_own_network();
    set_up("lo", false);
    OK(restart_with(text("[down]\n" LOOPBACK "default = 1\n[up]\ntransport = sm\npath = %s\n", scratch)));
    assert_string_equal(device_names(), "up down");
    assert_false(devices()[1]->up);
    cci_endpoint_t *endpoint;
    int status = cci_create_endpoint(devices()[1], 0, &endpoint, NULL);
    assert_true(status == CCI_ENODEV || status == CCI_ENETDOWN);
    OK(restart_with("[down]\n" LOOPBACK));
    GIVES(CCI_ENODEV, cci_create_endpoint(NULL, 0, &endpoint, NULL));
}

TEST(device_that_is_down_comes_last_and_gives_no_endpoint)
{
    run_in_own_network("machine_with_its_interface_down");
}

ROLE(machine_that_loses_an_address)
{
    enter_own_network();
    add_address("lo:1", "192.0.2.1");
    OK(restart_with(device_section("doomed", "192.0.2.1")));
    open_side(&client);
    open_side(&server);
    struct pair pair = connect_pair(RO);
    exchange(pair);
    set_up("lo:1", false);
    assert_ptr_equal(expect(&client, CCI_EVENT_ENDPOINT_DEVICE_FAILED)->dev_failed.endpoint, client.endpoint);
    assert_ptr_equal(expect(&server, CCI_EVENT_ENDPOINT_DEVICE_FAILED)->dev_failed.endpoint, server.endpoint);
    GIVES(CCI_ERR_DEVICE_DEAD, cci_connect(client.endpoint, server.uri, NULL, 0, RO, NULL, 0, NULL));
    int status = send_and_wait(pair.client);
    assert_true(status == CCI_ERR_DEVICE_DEAD || status == CCI_ERR_DISCONNECTED);
    expect_no_event(&client);
}

TEST(endpoint_fails_when_its_address_is_removed)
{
    run_in_own_network("machine_that_loses_an_address");
}
