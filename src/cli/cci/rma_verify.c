#include "cli/cci/data.h"
#include "cli/cci/side.h"

#include <stdlib.h>
#include <zlib.h>

const char usage[] = "usage: rma_verify -s [-B|-I]\n"
                     "       rma_verify -h URI [OPTION...]\n"
                     "Makes an RMA of each length, and compares the CRC-32 of both ends.\n"
                     "  -s        be the server\n"
                     "  -h URI    be the client of this server\n"
                     "  -c KIND   RU (the default) or RO\n"
                     "  -w, -r    write (the default), or read\n"
                     "  -i COUNT  transfers of each length (1)\n"
                     "  -l BYTES  the largest length (that of -R, or 4194304)\n"
                     "  -R BYTES  the length to register (that of -l)\n"
                     "  -o BYTES  the local offset\n"
                     "  -O BYTES  the remote offset\n"
                     "  -B        wait on the endpoint's descriptor\n"
                     "  -I        get the descriptor, but poll\n";

enum { USUAL_LENGTH = 4 << 20, MOST_DUMPED_BYTES = 128, DUMPED_BYTES_A_LINE = 16 };

struct plan {
    char tag[TAG_BYTES];
    uint32_t rma_flag, registered_length;
};

/* The completion message of an RMA. The answer to it is the range's CRC. */
struct question {
    uint64_t offset, length;
    uint64_t serial; /* counts from 0, so that the server notices a message that is lost or repeated */
    uint64_t unused;
};

struct verification {
    struct side side;
    struct plan plan;
    cci_conn_attribute_t attribute;
    uint32_t repeats, largest_length, local_offset, remote_offset;

    cci_connection_t *control, *data;
    uint8_t *buffer;
    cci_rma_handle_t *local;
    struct cci_rma_handle remote;
    uint64_t serial;
};

static uint32_t crc_of(const uint8_t *data, size_t length)
{
    return (uint32_t)crc32_z(0, data, length);
}

/* The server */

static void answer(struct verification *test, cci_event_t *event)
{
    struct question question;
    take_message(event, &question, sizeof question);
    uint64_t size = test->plan.registered_length;
    if (question.serial != test->serial++ || question.offset > size ||
        question.length > size - question.offset)
        fail("a completion message is wrong, or out of turn");
    uint32_t crc = crc_of(test->buffer + question.offset, question.length);
    send_message(test->control, &crc, sizeof crc, NULL, CCI_FLAG_SILENT);
}

/* The client ends with its verdict, on the control connection. */
static bool run_server(struct verification *test)
{
    test->buffer = allocate(test->plan.registered_length);
    fill_pattern(test->buffer, test->plan.registered_length, 0);
    test->local =
        register_memory(&test->side, test->buffer, test->plan.registered_length, (int)test->plan.rma_flag);
    send_message(test->control, test->local, sizeof *test->local, NULL, CCI_FLAG_SILENT);

    cci_event_t *event;
    while ((event = await_event(&test->side, CCI_EVENT_RECV))->recv.connection == test->data)
        answer(test, event);
    uint8_t passed;
    take_message(event, &passed, sizeof passed);
    if (!passed) fputs("The client reported a failure.\n", stderr);
    return passed;
}

/* The client */

static void dump(const uint8_t *data, uint32_t length)
{
    for (uint32_t i = 0; i < length; i++) {
        bool ends_line = i + 1 == length || (i + 1) % DUMPED_BYTES_A_LINE == 0;
        fprintf(stderr, "%c%02x%s", i % DUMPED_BYTES_A_LINE ? ' ' : '\t', data[i], ends_line ? "\n" : "");
    }
}

static bool transfer_and_compare(struct verification *test, uint32_t length)
{
    struct question question = {test->remote_offset, length, test->serial++, 0};
    /* New bytes each time, so that what an earlier transfer has left cannot pass. */
    uint8_t *data = test->buffer + test->local_offset;
    fill_pattern(data, length, test->serial);
    int status = cci_rma(test->data, &question, sizeof question, test->local, test->local_offset,
                         &test->remote, test->remote_offset, length, NULL, (int)test->plan.rma_flag);
    if (status == CCI_SUCCESS) status = await_completion(&test->side);
    if (status != CCI_SUCCESS) {
        fprintf(stderr, "RMA failed with %s.\n", cci_strerror(test->side.endpoint, (cci_status_t)status));
        return false;
    }
    uint32_t remote_crc;
    await_message(&test->side, &remote_crc, sizeof remote_crc);
    if (remote_crc == crc_of(data, length)) return true;
    fputs("Server reported CRC failed.\n", stderr);
    return false;
}

static bool verify_length(struct verification *test, uint32_t length)
{
    fprintf(stderr, "Testing length %9u ... ", length);
    for (uint32_t i = 0; i < test->repeats; i++)
        if (!transfer_and_compare(test, length)) return false;
    fputs("success.\n", stderr);
    if (length <= MOST_DUMPED_BYTES) dump(test->buffer + test->local_offset, length);
    return true;
}

static bool run_client(struct verification *test)
{
    /* A range outside the registration is for the library to refuse, so the memory is there all the same. */
    size_t registered = test->plan.registered_length,
           used = (size_t)test->local_offset + test->largest_length;
    test->buffer = allocate(used > registered ? used : registered);
    test->local = register_memory(&test->side, test->buffer, registered, 0);
    await_message(&test->side, &test->remote, sizeof test->remote);

    fprintf(stderr, "Testing with local_offset %u remote_offset %u reg_len %zu length %u\n",
            test->local_offset, test->remote_offset, registered, test->largest_length);
    uint8_t passed = true;
    for (uint64_t length = 1; passed && length <= test->largest_length; length *= 2)
        passed = verify_length(test, (uint32_t)length);
    send_message(test->control, &passed, sizeof passed, NULL, CCI_FLAG_BLOCKING);
    return passed;
}

static void make_connections(struct verification *test)
{
    struct side *side = &test->side;
    char data_tag[TAG_BYTES] = "rma_verify data";
    if (side->is_server) {
        test->control = accept_client(side, &test->plan, sizeof test->plan);
        test->data = accept_client(side, data_tag, TAG_BYTES);
    } else {
        test->control = connect_to_server(side, CCI_CONN_ATTR_RU, &test->plan, sizeof test->plan);
        test->data = connect_to_server(side, test->attribute, data_tag, TAG_BYTES);
    }
}

/* The command line */

static void take_flag(struct verification *test, int flag)
{
    switch (flag) {
    case 's': test->side.is_server = true; break;
    case 'h': test->side.server_uri = optarg; break;
    case 'c': test->attribute = parse_attribute(optarg); break;
    case 'w': test->plan.rma_flag |= CCI_FLAG_WRITE; break;
    case 'r': test->plan.rma_flag |= CCI_FLAG_READ; break;
    case 'i': test->repeats = parse_number(optarg, 1); break;
    case 'l': test->largest_length = parse_number(optarg, 1); break;
    case 'R': test->plan.registered_length = parse_number(optarg, 1); break;
    case 'o': test->local_offset = parse_number(optarg, 0); break;
    case 'O': test->remote_offset = parse_number(optarg, 0); break;
    case 'B': test->side.waits_on_fd = true; break;
    case 'I': test->side.polls_despite_fd = true; break;
    }
}

static void complete_plan(struct verification *test)
{
    struct plan *plan = &test->plan;
    if (test->attribute == CCI_CONN_ATTR_UU) fail_usage("RMA needs -c RU or -c RO");
    if (plan->rma_flag == (CCI_FLAG_READ | CCI_FLAG_WRITE)) fail_usage("give either -w or -r");
    if (!plan->rma_flag) plan->rma_flag = CCI_FLAG_WRITE;
    if (!test->largest_length)
        test->largest_length = plan->registered_length ? plan->registered_length : USUAL_LENGTH;
    if (!plan->registered_length) plan->registered_length = test->largest_length;
}

int main(int argc, char **argv)
{
    struct verification test = {
        .side.connections_to_make = 2, .plan.tag = "rma_verify", .attribute = CCI_CONN_ATTR_RU, .repeats = 1};
    for (int flag; (flag = next_flag(argc, argv, "sh:c:wri:l:R:o:O:BI", NULL)) != -1;) take_flag(&test, flag);
    complete_plan(&test);
    open_side(&test.side);
    make_connections(&test);
    bool passed = (test.side.is_server ? run_server : run_client)(&test);
    if (passed) printf("%s done\n", test.side.is_server ? "server" : "client");
    close_side(&test.side);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
