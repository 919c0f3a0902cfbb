#include "cli/cci/data.h"
#include "cli/cci/side.h"

#include <inttypes.h>
#include <stdlib.h>

const char usage[] = "usage: stream -s [-b|-o]\n"
                     "       stream -h URI [OPTION...]\n"
                     "Sends messages of each size one way, as fast as they go.\n"
                     "  -s          be the server\n"
                     "  -h URI      be the client of this server\n"
                     "  -c KIND     UU (the default), RU or RO\n"
                     "  -t SECONDS  the time for each size (10); may be a fraction\n"
                     "  -i COUNT    messages in flight (16)\n"
                     "  -b          wait on the endpoint's descriptor\n"
                     "  -o          get the descriptor, but poll\n";

/* On the control connection. The server repeats each but the last when it has obeyed. */
struct order {
    enum { BEGIN_SIZE, END_SIZE, STOP } kind;
    uint32_t size;
    uint64_t sent;
};

struct stream {
    struct side side;
    cci_conn_attribute_t attribute;
    double seconds;
    uint32_t window;

    cci_connection_t *control, *data;
    uint8_t *buffer;

    /* The present size. */
    uint32_t size;
    uint64_t count;
    double start;
};

static void begin_size(struct stream *test, uint32_t size)
{
    test->size = size;
    test->count = 0;
    test->start = seconds_now();
}

static void print_row(const struct stream *test, const char *direction)
{
    double megabytes = (double)test->count * test->size / 1e6 / (seconds_now() - test->start);
    printf("%s: %7u\t%12" PRIu64 "\t%8.2f Mb/s\t%8.2f MB/s\n", direction, test->size, test->count,
           8 * megabytes, megabytes);
}

/* The server */

static bool is_reliable(const struct stream *test)
{
    return test->data->attribute != CCI_CONN_ATTR_UU;
}

/* A datagram of an earlier size may come late. */
static void count_message(struct stream *test, cci_event_t *event)
{
    uint32_t size = event->recv.len;
    if (size == test->size)
        test->count++;
    else if (is_reliable(test))
        fail("expected a message of %u bytes, but got %u", test->size, size);
    bool is_first = size == test->size && test->count == 1;
    if (is_first && !has_pattern(event->recv.ptr, size, size))
        fail("a message of %u bytes has changed", size);
    return_event(event);
}

static struct order count_until_order(struct stream *test)
{
    cci_event_t *event;
    while ((event = await_event(&test->side, CCI_EVENT_RECV))->recv.connection == test->data)
        count_message(test, event);
    struct order order;
    take_message(event, &order, sizeof order);
    return order;
}

/* The order may have overtaken messages, but all of them have been sent: silence means a loss. */
static void count_the_rest(struct stream *test, uint64_t sent)
{
    test->side.has_keepalive = false;
    while (test->count < sent) count_message(test, await_event(&test->side, CCI_EVENT_RECV));
    test->side.has_keepalive = true;
    if (test->count > sent)
        fail("%" PRIu64 " messages were sent, but %" PRIu64 " arrived", sent, test->count);
}

static void run_server(struct stream *test)
{
    puts("\tBytes\t     # Rcvd\t     Rcvd");
    for (struct order order; (order = count_until_order(test)).kind != STOP;) {
        if (order.kind == BEGIN_SIZE) {
            begin_size(test, order.size);
        } else {
            if (is_reliable(test)) count_the_rest(test, order.sent);
            print_row(test, "recv");
        }
        send_message(test->control, &order, sizeof order, NULL, CCI_FLAG_SILENT);
    }
}

/* The client */

static void give_order(struct stream *test, struct order order)
{
    send_message(test->control, &order, sizeof order, NULL, CCI_FLAG_BLOCKING);
    if (order.kind != STOP) await_message(&test->side, &order, sizeof order);
}

/* Says whether the library had a buffer for it. */
static bool post(const struct stream *test, bool must_go)
{
    int status = cci_send(test->data, test->buffer, test->size, NULL, 0);
    if (status != CCI_ENOBUFS)
        check(status, "cci_send");
    else if (must_go)
        send_message(test->data, test->buffer, test->size, NULL, 0);
    return status == CCI_SUCCESS || must_go;
}

static void send_for_a_while(struct stream *test)
{
    uint32_t in_flight = 0;
    for (bool has_time = true; has_time || in_flight; in_flight--, test->count++) {
        while (has_time && in_flight < test->window && post(test, in_flight == 0)) in_flight++;
        check(await_completion(&test->side), "a send");
        has_time = seconds_now() - test->start < test->seconds;
    }
}

static void run_client(struct stream *test)
{
    puts("\tBytes\t     # Sent\t     Sent");
    test->buffer = allocate(test->data->max_send_size);
    for (uint32_t size = 1; size && size <= test->data->max_send_size; size *= 2) {
        fill_pattern(test->buffer, size, size);
        give_order(test, (struct order){BEGIN_SIZE, size, 0});
        begin_size(test, size);
        send_for_a_while(test);
        print_row(test, "sent");
        give_order(test, (struct order){END_SIZE, size, test->count});
    }
    give_order(test, (struct order){STOP, 0, 0});
}

static void make_connections(struct stream *test)
{
    struct side *side = &test->side;
    char control_tag[TAG_BYTES] = "stream control", data_tag[TAG_BYTES] = "stream data";
    if (side->is_server) {
        test->control = accept_client(side, control_tag, TAG_BYTES);
        test->data = accept_client(side, data_tag, TAG_BYTES);
    } else {
        test->control = connect_to_server(side, CCI_CONN_ATTR_RU, control_tag, TAG_BYTES);
        test->data = connect_to_server(side, test->attribute, data_tag, TAG_BYTES);
    }
}

/* The command line */

static double parse_seconds(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds > 0 && seconds < 1e9)) fail("'%s' is not a positive number of seconds", text);
    return seconds;
}

static void take_flag(struct stream *test, int flag)
{
    switch (flag) {
    case 's': test->side.is_server = true; break;
    case 'h': test->side.server_uri = optarg; break;
    case 'c': test->attribute = parse_attribute(optarg); break;
    case 't': test->seconds = parse_seconds(optarg); break;
    case 'i': test->window = parse_number(optarg, 1); break;
    case 'b': test->side.waits_on_fd = true; break;
    case 'o': test->side.polls_despite_fd = true; break;
    }
}

int main(int argc, char **argv)
{
    struct stream test = {
        .side.connections_to_make = 2, .attribute = CCI_CONN_ATTR_UU, .seconds = 10, .window = 16};
    for (int flag; (flag = next_flag(argc, argv, "sh:c:t:i:bo", NULL)) != -1;) take_flag(&test, flag);
    open_side(&test.side);
    make_connections(&test);
    (test.side.is_server ? run_server : run_client)(&test);
    close_side(&test.side);
    return 0;
}
