/* What programs that were written for, or built against, another libcci.so.2 rely on. */
#include <cci.h>

/* Before any other header: cci.h must declare the first line's names, and leave the second's free. */
_Static_assert(sizeof(FILE) + sizeof(struct timeval) + sizeof(struct iovec) + sizeof(pid_t) + EINVAL, "");
enum { send, recv, crc32 };

#include "fixture.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define IS(expression, type) assert_true(__builtin_types_compatible_p(__typeof__(expression) *, type *))
#define FIELD(tag, name, type, offset)                                               \
    assert_true(_Generic(&((struct tag *)0)->name, type * : true, default : false)); \
    assert_int_equal(offsetof(struct tag, name), offset)
// NOLINTEND(bugprone-macro-parentheses)
#define SIGNATURE(function, ...) \
    assert_true(_Generic(&function, int (*)(__VA_ARGS__) : true, default : false))
#define NAMED(name, value) \
    {                      \
#name, name, value \
    }

struct constant {
    const char *name;
    int actual, expected;
};

static const struct constant statuses[] = {
    NAMED(CCI_SUCCESS, 0),
    NAMED(CCI_ERROR, 1),
    NAMED(CCI_ERR_DISCONNECTED, 2),
    NAMED(CCI_ERR_RNR, 3),
    NAMED(CCI_ERR_DEVICE_DEAD, 4),
    NAMED(CCI_ERR_RMA_HANDLE, 5),
    NAMED(CCI_ERR_RMA_OP, 6),
    NAMED(CCI_ERR_NOT_IMPLEMENTED, 7),
    NAMED(CCI_ERR_NOT_FOUND, 8),
    NAMED(CCI_EINVAL, EINVAL),
    NAMED(CCI_ETIMEDOUT, ETIMEDOUT),
    NAMED(CCI_ENOMEM, ENOMEM),
    NAMED(CCI_ENODEV, ENODEV),
    NAMED(CCI_ENETDOWN, ENETDOWN),
    NAMED(CCI_EBUSY, EBUSY),
    NAMED(CCI_ERANGE, ERANGE),
    NAMED(CCI_EAGAIN, EAGAIN),
    NAMED(CCI_ENOBUFS, ENOBUFS),
    NAMED(CCI_EMSGSIZE, EMSGSIZE),
    NAMED(CCI_ENOMSG, ENOMSG),
    NAMED(CCI_EADDRNOTAVAIL, EADDRNOTAVAIL),
    NAMED(CCI_ECONNREFUSED, ECONNREFUSED),
};

static const struct constant event_types[] = {
    NAMED(CCI_EVENT_NONE, 0),
    NAMED(CCI_EVENT_SEND, 1),
    NAMED(CCI_EVENT_RECV, 2),
    NAMED(CCI_EVENT_CONNECT, 3),
    NAMED(CCI_EVENT_CONNECT_REQUEST, 4),
    NAMED(CCI_EVENT_ACCEPT, 5),
    NAMED(CCI_EVENT_KEEPALIVE_TIMEDOUT, 6),
    NAMED(CCI_EVENT_ENDPOINT_DEVICE_FAILED, 7),
};

static const struct constant others[] = {
    NAMED(CCI_ABI_VERSION, 2),
    NAMED(CCI_CONN_REQ_LEN, 1024),
    NAMED(CCI_FLAG_BLOCKING, 0x01),
    NAMED(CCI_FLAG_NO_COPY, 0x02),
    NAMED(CCI_FLAG_SILENT, 0x08),
    NAMED(CCI_FLAG_READ, 0x10),
    NAMED(CCI_FLAG_WRITE, 0x20),
    NAMED(CCI_FLAG_FENCE, 0x40),
    NAMED(CCI_CONN_ATTR_RO, 0),
    NAMED(CCI_CONN_ATTR_RU, 1),
    NAMED(CCI_CONN_ATTR_UU, 2),
    NAMED(CCI_CONN_ATTR_UU_MC_TX, 3),
    NAMED(CCI_CONN_ATTR_UU_MC_RX, 4),
    NAMED(CCI_OPT_ENDPT_SEND_TIMEOUT, 0),
    NAMED(CCI_OPT_ENDPT_RECV_BUF_COUNT, 1),
    NAMED(CCI_OPT_ENDPT_SEND_BUF_COUNT, 2),
    NAMED(CCI_OPT_ENDPT_KEEPALIVE_TIMEOUT, 3),
    NAMED(CCI_OPT_ENDPT_URI, 4),
    NAMED(CCI_OPT_ENDPT_RMA_ALIGN, 5),
    NAMED(CCI_OPT_CONN_SEND_TIMEOUT, 6),
    NAMED(CCI_OPT_CONN_KEEPALIVE_TIMEOUT, 7),
};

static void assert_values(const struct constant *constants, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (constants[i].actual != constants[i].expected)
            fail_msg("%s is %d", constants[i].name, constants[i].actual);
}

TEST(constants_have_their_values)
{
    assert_values(statuses, COUNT(statuses));
    assert_values(event_types, COUNT(event_types));
    assert_values(others, COUNT(others));
}

TEST(statuses_have_names_even_before_init)
{
    assert_string_equal(cci_strerror(client.endpoint, CCI_EAGAIN), "CCI_EAGAIN");
    stop_library();
    for (size_t i = 0; i < COUNT(statuses); i++)
        assert_string_equal(cci_strerror(NULL, statuses[i].actual), statuses[i].name);
    assert_string_equal(cci_strerror(NULL, 9), "unknown error");
    assert_string_equal(cci_strerror(NULL, -1), "unknown error");
    assert_string_equal(cci_strerror(NULL, 100000), "unknown error");
}

TEST(event_types_have_names)
{
    for (size_t i = 0; i < COUNT(event_types); i++)
        assert_string_equal(cci_event_type_str(event_types[i].actual), event_types[i].name);
    assert_string_equal(cci_event_type_str(COUNT(event_types)), "Unknown event");
}

TEST(typedefs_keep_their_const)
{
    IS(cci_device_t, const struct cci_device);
    IS(cci_endpoint_t, const struct cci_endpoint);
    IS(cci_connection_t, const struct cci_connection);
    IS(cci_rma_handle_t, const struct cci_rma_handle);
    IS(cci_event_t, const union cci_event);
    IS(cci_alignment_t, struct cci_alignment);
    IS(cci_status_t, enum cci_status);
    IS(cci_conn_attribute_t, enum cci_conn_attribute);
    IS(cci_event_type_t, enum cci_event_type);
    IS(cci_opt_name_t, enum cci_opt_name);
    IS(cci_endpoint_flags_t, enum cci_endpoint_flags);
    IS(cci_event_send_t, struct cci_event_send);
    IS(cci_event_recv_t, struct cci_event_recv);
    IS(cci_event_connect_t, struct cci_event_connect);
    IS(cci_event_connect_request_t, struct cci_event_connect_request);
    IS(cci_event_accept_t, struct cci_event_accept);
    IS(cci_event_keepalive_timedout_t, struct cci_event_keepalive_timedout);
    IS(cci_event_endpoint_device_failed_t, struct cci_event_endpoint_device_failed);
    IS(cci_os_handle_t, int);
    IS(cci_opt_handle_t, const void);
}

TEST(objects_have_their_layout)
{
    require(sizeof(void *) == 8, "64-bit pointers");
    FIELD(cci_device, name, const char *, 0);
    FIELD(cci_device, transport, const char *, 8);
    FIELD(cci_device, up, unsigned, 16);
    FIELD(cci_device, info, const char *, 24);
    FIELD(cci_device, conf_argv, const char *const *, 32);
    FIELD(cci_device, max_send_size, uint32_t, 40);
    FIELD(cci_device, rate, uint64_t, 48);
    FIELD(cci_device, pci.domain, uint32_t, 56);
    FIELD(cci_device, pci.bus, uint32_t, 60);
    FIELD(cci_device, pci.dev, uint32_t, 64);
    FIELD(cci_device, pci.func, uint32_t, 68);
    FIELD(cci_endpoint, device, cci_device_t *, 0);
    FIELD(cci_connection, max_send_size, uint32_t, 0);
    FIELD(cci_connection, endpoint, cci_endpoint_t *, 8);
    FIELD(cci_connection, attribute, cci_conn_attribute_t, 16);
    FIELD(cci_connection, context, void *, 24);
    FIELD(cci_rma_handle, stuff[3], uint64_t, 24);
    assert_int_equal(sizeof(cci_rma_handle_t), 32);
    FIELD(cci_alignment, rma_write_local_addr, uint32_t, 0);
    FIELD(cci_alignment, rma_write_remote_addr, uint32_t, 4);
    FIELD(cci_alignment, rma_write_length, uint32_t, 8);
    FIELD(cci_alignment, rma_read_local_addr, uint32_t, 12);
    FIELD(cci_alignment, rma_read_remote_addr, uint32_t, 16);
    FIELD(cci_alignment, rma_read_length, uint32_t, 20);
    assert_int_equal(sizeof(cci_alignment_t), 24);
}

TEST(events_have_their_layout)
{
    require(sizeof(void *) == 8, "64-bit pointers");
    FIELD(cci_event_send, status, cci_status_t, 4);
    FIELD(cci_event_send, connection, cci_connection_t *, 8);
    FIELD(cci_event_send, context, void *, 16);
    FIELD(cci_event_recv, len, uint32_t, 4);
    FIELD(cci_event_recv, ptr, const void *, 8);
    FIELD(cci_event_recv, connection, cci_connection_t *, 16);
    FIELD(cci_event_connect, status, cci_status_t, 4);
    FIELD(cci_event_connect, context, void *, 8);
    FIELD(cci_event_connect, connection, cci_connection_t *, 16);
    FIELD(cci_event_connect_request, data_len, uint32_t, 4);
    FIELD(cci_event_connect_request, data_ptr, const void *, 8);
    FIELD(cci_event_connect_request, attribute, cci_conn_attribute_t, 16);
    FIELD(cci_event_accept, status, cci_status_t, 4);
    FIELD(cci_event_accept, context, void *, 8);
    FIELD(cci_event_accept, connection, cci_connection_t *, 16);
    FIELD(cci_event_keepalive_timedout, connection, cci_connection_t *, 8);
    FIELD(cci_event_endpoint_device_failed, endpoint, cci_endpoint_t *, 8);
    assert_int_equal(sizeof(cci_event_t), 24);
}

TEST(functions_have_their_signatures)
{
    typedef const void *in;
    SIGNATURE(cci_init, uint32_t, uint32_t, uint32_t *);
    SIGNATURE(cci_finalize, void);
    SIGNATURE(cci_get_devices, cci_device_t *const **);
    SIGNATURE(cci_create_endpoint, cci_device_t *, int, cci_endpoint_t **, int *);
    SIGNATURE(cci_create_endpoint_at, cci_device_t *, const char *, int, cci_endpoint_t **, int *);
    SIGNATURE(cci_destroy_endpoint, cci_endpoint_t *);
    SIGNATURE(cci_connect, cci_endpoint_t *, const char *, in, uint32_t, cci_conn_attribute_t, in, int,
              const struct timeval *);
    SIGNATURE(cci_accept, cci_event_t *, in);
    SIGNATURE(cci_reject, cci_event_t *);
    SIGNATURE(cci_disconnect, cci_connection_t *);
    SIGNATURE(cci_get_event, cci_endpoint_t *, cci_event_t **);
    SIGNATURE(cci_return_event, cci_event_t *);
    SIGNATURE(cci_arm_os_handle, cci_endpoint_t *, int);
    SIGNATURE(cci_set_opt, in, cci_opt_name_t, in);
    SIGNATURE(cci_get_opt, in, cci_opt_name_t, void *);
    SIGNATURE(cci_send, cci_connection_t *, in, uint32_t, in, int);
    SIGNATURE(cci_sendv, cci_connection_t *, const struct iovec *, uint32_t, in, int);
    SIGNATURE(cci_rma_register, cci_endpoint_t *, void *, uint64_t, int, cci_rma_handle_t **);
    SIGNATURE(cci_rma_deregister, cci_endpoint_t *, cci_rma_handle_t *);
    SIGNATURE(cci_rma, cci_connection_t *, in, uint32_t, cci_rma_handle_t *, uint64_t, cci_rma_handle_t *,
              uint64_t, uint64_t, in, int);
}

static const char *library_file(void)
{
    struct link_map *map;
    void *library = dlopen("libcci.so.2", RTLD_NOW | RTLD_NOLOAD);
    CHECK(library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0);
    struct stat status;
    int fd = open(map->l_name, O_RDONLY | O_CLOEXEC);
    CHECK(fd >= 0 && fstat(fd, &status) == 0);
    char *file = zeros(status.st_size);
    CHECK(read(fd, file, status.st_size) == status.st_size);
    close(fd);
    dlclose(library);
    return file;
}

/* Programs have variables called send and recv, to which the library's calls would be bound. */
TEST(library_exports_only_its_functions_and_calls_neither_send_nor_recv)
{
    const char *file = library_file();
    const ElfW(Shdr) *sections = (const void *)(file + ((const ElfW(Ehdr) *)file)->e_shoff),
                     *table = sections;
    while (table->sh_type != SHT_DYNSYM) table++;
    const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);
    int exported = 0;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const char *name = file + sections[table->sh_link].sh_offset + symbols[i].st_name;
        assert_string_not_equal(name, "send");
        assert_string_not_equal(name, "recv");
        if (symbols[i].st_shndx == SHN_UNDEF || symbols[i].st_shndx == SHN_ABS || !*name) continue;
        if (strncmp(name, "cci_", 4) != 0) fail_msg("%s is exported", name);
        exported++;
    }
    assert_int_equal(exported, 21);
}
