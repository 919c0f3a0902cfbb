#include "cli/cci/data.h"
#include "cli/cci/side.h"

const char usage[] = "usage: pingpong -s [-R] [-S SERVICE] [-b|-o]\n"
                     "       pingpong -h URI [OPTION...]\n"
                     "Times messages or RMA of each size, with one in flight.\n"
                     "  -s          be the server\n"
                     "  -h URI      be the client of this server\n"
                     "  -c KIND     UU (the default), RU or RO\n"
                     "  -i COUNT    timed rounds (16384); halved at each size from 64 KiB\n"
                     "  -W COUNT    rounds to warm up (1024); halved likewise\n"
                     "  -n          send with CCI_FLAG_NO_COPY; UU only\n"
                     "  -w, -r      time RMA writes, or reads; RU or RO only\n"
                     "  -m BYTES    the largest RMA (4194304)\n"
                     "  -C          add a completion message to each RMA\n"
                     "  -z BYTES    time only this size\n"
                     "  -b          wait on the endpoint's descriptor\n"
                     "  -o          get the descriptor, but poll\n"
                     "  -S SERVICE  listen there on the first device: a port, or N/M for sm\n"
                     "  -R          reject every client\n";

enum { STOP_BYTES = 3, HALVING_SIZE = 64 << 10, SEED = 1 };

struct plan {
    char tag[TAG_BYTES];
    uint32_t rma_flag;  /* READ, WRITE, or 0 for messages */
    uint32_t rma_bytes; /* of the largest that is made */
    uint32_t no_copy;
};

struct pingpong {
    struct side side;
    struct plan plan;
    cci_conn_attribute_t attribute;
    uint32_t rounds, warm_up_rounds, rma_limit, only_size;
    bool has_only_size, has_completion_message, rejects;

    cci_connection_t *connection;
    uint8_t *buffer;
    cci_rma_handle_t *local;
    struct cci_rma_handle remote;
};

/* Small messages need no completion, as their answer shows. NO_COPY may not go with SILENT on UU. */
static int send_flags(const struct plan *plan)
{
    return plan->no_copy ? CCI_FLAG_NO_COPY : CCI_FLAG_SILENT;
}

/* Writes the pages of the target too, so that no page fault is timed. */
static void prepare_rma_buffer(struct pingpong *test, bool is_source, int access)
{
    test->buffer = allocate(test->plan.rma_bytes);
    fill_pattern(test->buffer, test->plan.rma_bytes, is_source ? SEED : SEED + 1);
    test->local = register_memory(&test->side, test->buffer, test->plan.rma_bytes, access);
}

static void check_rma_buffer(const struct pingpong *test)
{
    if (!has_pattern(test->buffer, test->plan.rma_bytes, SEED)) fail("the RMA has delivered wrong bytes");
}

/* The server */

/* With NO_COPY the message is sent from its event, which the completion gives back. */
static void echo(const struct pingpong *test, cci_event_t *event)
{
    send_message(test->connection, event->recv.ptr, event->recv.len, event, send_flags(&test->plan));
    if (!test->plan.no_copy) return_event(event);
}

static void answer_until_stopped(struct pingpong *test)
{
    for (;;) {
        cci_event_t *event = await_event(&test->side, ANY_EVENT);
        bool stops = event->type == CCI_EVENT_RECV && event->recv.len == STOP_BYTES;
        if (event->type == CCI_EVENT_RECV && !stops && !test->plan.rma_flag) {
            echo(test, event);
            continue;
        }
        if (event->type == CCI_EVENT_SEND) {
            check((int)event->send.status, "a send");
            if (test->plan.no_copy) return_event(event->send.context);
        }
        return_event(event);
        if (stops) return;
    }
}

static _Noreturn void reject_everyone(struct side *side)
{
    for (;;) {
        cci_event_t *request = await_event(side, CCI_EVENT_CONNECT_REQUEST);
        check(cci_reject(request), "cci_reject");
        return_event(request);
    }
}

static void run_server(struct pingpong *test)
{
    if (test->rejects) reject_everyone(&test->side);
    test->connection = accept_client(&test->side, &test->plan, sizeof test->plan);
    if (test->plan.rma_flag) {
        prepare_rma_buffer(test, test->plan.rma_flag == CCI_FLAG_READ, (int)test->plan.rma_flag);
        send_message(test->connection, test->local, sizeof *test->local, NULL, CCI_FLAG_BLOCKING);
    }
    answer_until_stopped(test);
    if (test->plan.rma_flag == CCI_FLAG_WRITE) check_rma_buffer(test);
}

/* The client */

static void exchange_message(struct pingpong *test, uint32_t size, bool compares)
{
    send_message(test->connection, test->buffer, size, NULL, send_flags(&test->plan));
    cci_event_t *answer = await_event(&test->side, CCI_EVENT_RECV);
    if (answer->recv.len != size || (compares && !has_pattern(answer->recv.ptr, size, SEED)))
        fail("a message of %u bytes has come back changed", size);
    return_event(answer);
    if (test->plan.no_copy) check(await_completion(&test->side), "a send");
}

static void transfer(struct pingpong *test, uint32_t size)
{
    const uint32_t *message = test->has_completion_message ? &size : NULL;
    check(cci_rma(test->connection, message, message ? sizeof *message : 0, test->local, 0, &test->remote, 0,
                  size, NULL, (int)test->plan.rma_flag),
          "cci_rma");
    check(await_completion(&test->side), "an RMA");
}

static void run_rounds(struct pingpong *test, uint32_t size, uint32_t rounds)
{
    if (test->plan.rma_flag)
        while (rounds--) transfer(test, size);
    else
        while (rounds--) exchange_message(test, size, false);
}

static void measure(struct pingpong *test, uint32_t size)
{
    if (!test->plan.rma_flag) exchange_message(test, size, true);
    run_rounds(test, size, test->warm_up_rounds);
    double start = seconds_now();
    run_rounds(test, size, test->rounds);
    double microseconds = (seconds_now() - start) * 1e6 / test->rounds / (test->plan.rma_flag ? 1 : 2);
    printf("%8u\t%8.2f us\t\t%8.2f MB/s\n", size, microseconds, size / microseconds);
}

static void measure_all_sizes(struct pingpong *test)
{
    uint32_t largest = test->plan.rma_flag ? test->plan.rma_bytes : test->connection->max_send_size;
    if (!test->plan.rma_flag) measure(test, 0);
    for (uint64_t size = 1; size <= largest; size *= 2) {
        if (size >= HALVING_SIZE) {
            test->rounds -= test->rounds / 2;
            test->warm_up_rounds /= 2;
        }
        measure(test, (uint32_t)size);
    }
}

static void run_client(struct pingpong *test)
{
    test->connection = connect_to_server(&test->side, test->attribute, &test->plan, sizeof test->plan);
    if (test->plan.rma_flag) {
        prepare_rma_buffer(test, test->plan.rma_flag == CCI_FLAG_WRITE, 0);
        await_message(&test->side, &test->remote, sizeof test->remote);
    } else {
        uint32_t most = test->connection->max_send_size;
        if (test->only_size > most) fail("a message has at most %u bytes here", most);
        test->buffer = allocate(most);
        fill_pattern(test->buffer, most, SEED);
    }
    printf("Bytes\t\tLatency (%s)\tThroughput\n", test->plan.rma_flag ? "round-trip" : "one-way");
    if (test->has_only_size)
        measure(test, test->only_size);
    else
        measure_all_sizes(test);
    send_message(test->connection, "bye", STOP_BYTES, NULL, CCI_FLAG_BLOCKING);
    if (test->plan.rma_flag == CCI_FLAG_READ) check_rma_buffer(test);
}

/* The command line */

static void take_flag(struct pingpong *test, int flag)
{
    switch (flag) {
    case 's': test->side.is_server = true; break;
    case 'h': test->side.server_uri = optarg; break;
    case 'c': test->attribute = parse_attribute(optarg); break;
    case 'i': test->rounds = parse_number(optarg, 1); break;
    case 'W': test->warm_up_rounds = parse_number(optarg, 0); break;
    case 'n': test->plan.no_copy = true; break;
    case 'w': test->plan.rma_flag |= CCI_FLAG_WRITE; break;
    case 'r': test->plan.rma_flag |= CCI_FLAG_READ; break;
    case 'm': test->rma_limit = parse_number(optarg, 1); break;
    case 'C': test->has_completion_message = true; break;
    case 'b': test->side.waits_on_fd = true; break;
    case 'o': test->side.polls_despite_fd = true; break;
    case 'S': test->side.service = optarg; break;
    case 'R': test->rejects = true; break;
    case 'z':
        test->only_size = parse_number(optarg, 0);
        test->has_only_size = true;
        break;
    }
}

static void complete_plan(struct pingpong *test)
{
    struct plan *plan = &test->plan;
    bool is_reliable = test->attribute != CCI_CONN_ATTR_UU;
    if (plan->rma_flag == (CCI_FLAG_READ | CCI_FLAG_WRITE)) fail_usage("give either -w or -r");
    if (plan->rma_flag && !is_reliable) fail_usage("RMA needs -c RU or -c RO");
    if (plan->no_copy && is_reliable) fail_usage("-n needs a UU connection");
    if (test->has_only_size && test->only_size == (plan->rma_flag ? 0 : STOP_BYTES))
        fail_usage("an RMA cannot be empty, and a message of 3 bytes stops the server");
    plan->rma_bytes = test->has_only_size ? test->only_size : 1;
    while (!test->has_only_size && plan->rma_bytes <= test->rma_limit / 2) plan->rma_bytes *= 2;
}

int main(int argc, char **argv)
{
    struct pingpong test = {
        .side.connections_to_make = 1,
        .plan.tag = "pingpong",
        .attribute = CCI_CONN_ATTR_UU,
        .rounds = 16384,
        .warm_up_rounds = 1024,
        .rma_limit = 4 << 20,
    };
    for (int flag; (flag = next_flag(argc, argv, "sh:c:i:W:nwrm:Cz:boS:R", NULL)) != -1;)
        take_flag(&test, flag);
    if (!test.side.is_server) complete_plan(&test);
    open_side(&test.side);
    (test.side.is_server ? run_server : run_client)(&test);
    printf("%s done\n", test.side.is_server ? "server" : "client");
    close_side(&test.side);
    return 0;
}
