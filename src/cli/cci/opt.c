#include "cli/cci/program.h"

#include <stdlib.h>

const char usage[] = "usage: opt -G|--get [OPTION...]\n"
                     "       opt -S|--set OPTION...\n"
                     "Gets or sets options of an endpoint on the default device. -G alone shows all.\n"
                     "  -t, --tx_timeout[=N]  the send timeout, in microseconds\n"
                     "  -r, --rx_buf_cnt[=N]  the number of receive buffers\n"
                     "  -s, --tx_buf_cnt[=N]  the number of send buffers\n"
                     "  -k, --keepalive[=N]   the keepalive period, in microseconds\n"
                     "  -a, --align           the alignment that RMA needs\n"
                     "  -u, --uri             the endpoint's address\n"
                     "Without N, -S sets 0.\n";

static const struct option long_options[] = {
    {"get", no_argument, NULL, 'G'},
    {"set", no_argument, NULL, 'S'},
    {"tx_timeout", optional_argument, NULL, 't'},
    {"rx_buf_cnt", optional_argument, NULL, 'r'},
    {"tx_buf_cnt", optional_argument, NULL, 's'},
    {"keepalive", optional_argument, NULL, 'k'},
    {"align", no_argument, NULL, 'a'},
    {"uri", no_argument, NULL, 'u'},
    {NULL, 0, NULL, 0},
};

union value {
    uint32_t number;
    char *uri;
    cci_alignment_t alignment;
};

#define SELECTOR(letter, option)                             \
    {                                                        \
        .flag = (letter), .name = (option), .title = #option \
    }

static struct selector {
    int flag;
    cci_opt_name_t name;
    const char *title;
    bool is_chosen;
    union value new_value;
} selectors[] = {
    SELECTOR('t', CCI_OPT_ENDPT_SEND_TIMEOUT),   SELECTOR('r', CCI_OPT_ENDPT_RECV_BUF_COUNT),
    SELECTOR('s', CCI_OPT_ENDPT_SEND_BUF_COUNT), SELECTOR('k', CCI_OPT_ENDPT_KEEPALIVE_TIMEOUT),
    SELECTOR('a', CCI_OPT_ENDPT_RMA_ALIGN),      SELECTOR('u', CCI_OPT_ENDPT_URI),
};

enum { SELECTORS = sizeof selectors / sizeof *selectors };

static void choose(int flag, const char *value)
{
    for (struct selector *selector = selectors; selector < selectors + SELECTORS; selector++) {
        if (selector->flag != flag) continue;
        selector->is_chosen = true;
        selector->new_value.number = value ? parse_number(value, 0) : 0;
    }
}

static void print_alignment(const cci_alignment_t *alignment)
{
    printf("\trma_write_local_addr = %u\n", alignment->rma_write_local_addr);
    printf("\trma_write_remote_addr = %u\n", alignment->rma_write_remote_addr);
    printf("\trma_write_length = %u\n", alignment->rma_write_length);
    printf("\trma_read_local_addr = %u\n", alignment->rma_read_local_addr);
    printf("\trma_read_remote_addr = %u\n", alignment->rma_read_remote_addr);
    printf("\trma_read_length = %u\n", alignment->rma_read_length);
}

static bool report(cci_endpoint_t *endpoint, const char *call, int status)
{
    printf("\t%s() returned %s\n", call, cci_strerror(endpoint, (cci_status_t)status));
    return status == CCI_SUCCESS;
}

static void show(cci_endpoint_t *endpoint, cci_opt_name_t name)
{
    union value value;
    if (!report(endpoint, "cci_get_opt", cci_get_opt(endpoint, name, &value))) return;
    if (name == CCI_OPT_ENDPT_URI) {
        printf("\t(uri = %s)\n\n", value.uri);
        free(value.uri);
    } else if (name == CCI_OPT_ENDPT_RMA_ALIGN) {
        print_alignment(&value.alignment);
    } else {
        printf("\t(val = %u)\n", value.number);
    }
}

static void test(cci_endpoint_t *endpoint, const struct selector *selector, bool sets)
{
    printf("Testing %s\n", selector->title);
    show(endpoint, selector->name);
    if (sets && report(endpoint, "cci_set_opt", cci_set_opt(endpoint, selector->name, &selector->new_value)))
        show(endpoint, selector->name);
}

int main(int argc, char **argv)
{
    bool gets = false, sets = false, any_chosen = false;
    for (int flag; (flag = next_flag(argc, argv, "GStrskau", long_options)) != -1;) {
        gets |= flag == 'G';
        sets |= flag == 'S';
        any_chosen |= flag != 'G' && flag != 'S';
        choose(flag, optarg);
    }
    if (gets == sets) fail_usage("give either -G or -S");
    if (sets && !any_chosen) fail_usage("-S needs an option to set");

    start_library();
    cci_endpoint_t *endpoint;
    check(cci_create_endpoint(NULL, 0, &endpoint, NULL), "cci_create_endpoint");
    for (size_t i = 0; i < SELECTORS; i++)
        if (selectors[i].is_chosen || !any_chosen) test(endpoint, &selectors[i], sets);
    check(cci_destroy_endpoint(endpoint), "cci_destroy_endpoint");
    stop_library();
    return 0;
}
