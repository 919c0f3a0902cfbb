#include "bench/ranks/plan.h"

#include "base/bytes.h"
#include "base/config.h"
#include "base/containers.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <sys/param.h>
#include <yonder/bench.h>

#define SEPARATORS ", "
enum { KIB = 1 << 10, MIB = 1 << 20, LARGEST_SIZE = 1 << 30 };

const char *const way_names[WAYS + 1] = {"mpi", "tcp", "shm", "udp", "fabric"};
static const char *const part_names[PARTS + 1] = {"transports", "overlap", "clients"};

static const struct plan usual_plan = {
    .parts = (1U << PARTS) - 1,
    .ways = (1U << WAYS) - 1,
    .samples = 9,
    .round_trips = 200,
    .compute_ms = 20,
    .sample_ms = 100,
    .transport_sizes = {6, {8, 256, KIB, 16 * KIB, 256 * KIB, 4 * MIB}},
    .overlap_sizes = {3, {8, 256 * KIB, 4 * MIB}},
    .client_sizes = {2, {64 * KIB, 4 * MIB}},
};

struct key {
    const char *section, *name;
    bool (*parse)(const struct key *key, const char *text, struct problem *expected);
    void *value;
    unsigned least, most;
    const char *const *words;
    unsigned line; /* where the file has set it */
};

static bool take_number(const char **text, unsigned long *number)
{
    char *end;
    *text += strspn(*text, " ");
    if (!isdigit((unsigned char)**text)) return false;
    *number = strtoul(*text, &end, 10);
    *text = end;
    return true;
}

static bool take_word(const char **text, const char *word)
{
    const char *start = *text + strspn(*text, " ");
    if (strncasecmp(start, word, strlen(word)) != 0) return false;
    *text = start + strlen(word);
    return true;
}

/* Passes the end of a list's item, and fails in the middle of one. */
static bool end_item(const char **text)
{
    size_t gap = strspn(*text, SEPARATORS);
    *text += gap;
    return gap || !**text;
}

static bool parse_number(const struct key *key, const char *text, struct problem *expected)
{
    unsigned long number;
    if (!take_number(&text, &number) || *text || number < key->least || number > key->most)
        return FAIL(expected, "a whole number from %u to %u", key->least, key->most);
    *(unsigned *)key->value = (unsigned)number;
    return true;
}

static bool expect_words(const char *const *words, struct problem *expected)
{
    struct bytes list = {0};
    for (; *words; words++) bytes_printf(&list, "%s%s", list.size ? ", " : "", *words);
    problem_set(expected, "one or more of %s", bytes_text(&list));
    bytes_free(&list);
    return false;
}

static bool parse_words(const struct key *key, const char *text, struct problem *expected)
{
    unsigned *chosen = key->value;
    *chosen = 0;
    do {
        unsigned index = 0;
        while (key->words[index] && !take_word(&text, key->words[index])) index++;
        if (!key->words[index] || !end_item(&text)) return expect_words(key->words, expected);
        *chosen |= 1U << index;
    } while (*text);
    return true;
}

/* A leading zero is more likely part of "1,024" than a size. */
static bool take_size(const char **text, size_t *size)
{
    unsigned long number;
    if (**text == '0' || !take_number(text, &number)) return false;
    int shift = take_word(text, "K") ? 10 : take_word(text, "M") ? 20 : take_word(text, "G") ? 30 : 0;
    if (!shift || !take_word(text, "iB")) take_word(text, "B");
    *size = number << shift;
    return number && number <= (unsigned long)LARGEST_SIZE >> shift;
}

static bool parse_sizes(const struct key *key, const char *text, struct problem *expected)
{
    struct sizes *sizes = key->value;
    sizes->count = 0;
    do {
        if (sizes->count == MOST_SIZES || !take_size(&text, &sizes->bytes[sizes->count++]) ||
            !end_item(&text))
            return FAIL(expected, "at most %d sizes from 1 to 1G, such as 8, 4K, 1M", MOST_SIZES);
    } while (*text);
    return true;
}

static void add_pair(struct plan *plan, int first, int second)
{
    struct pair *pairs = reallocarray(plan->pairs, plan->pair_count + 1, sizeof *pairs);
    team_require_memory(pairs);
    plan->pairs = pairs;
    plan->pairs[plan->pair_count++] = (struct pair){first, second};
}

static bool has_partner_on_host_of(const struct plan *plan, int rank)
{
    for (size_t i = 0; i < plan->pair_count; i++)
        if (team_shares_host(plan->pairs[i].second, rank)) return true;
    return false;
}

static void pair_root_with_each_host(struct plan *plan)
{
    for (int rank = 1; rank < yonder_bench_size(); rank++)
        if (!has_partner_on_host_of(plan, rank)) add_pair(plan, YONDER_BENCH_ROOT, rank);
}

static void pair_all(struct plan *plan)
{
    for (int first = 0; first < yonder_bench_size(); first++)
        for (int second = first + 1; second < yonder_bench_size(); second++) add_pair(plan, first, second);
}

static bool parse_pair_list(struct plan *plan, const char *text, struct problem *expected)
{
    do {
        unsigned long first, second;
        if (!take_number(&text, &first) || !take_word(&text, "-") || !take_number(&text, &second) ||
            !end_item(&text) || first == second || MAX(first, second) >= (unsigned long)yonder_bench_size())
            return FAIL(expected, "hosts, all, or pairs such as 0-1, 0-2 of different ranks below %d",
                        yonder_bench_size());
        add_pair(plan, (int)first, (int)second);
    } while (*text);
    return true;
}

static bool parse_pairs(const struct key *key, const char *text, struct problem *expected)
{
    if (strcasecmp(text, "all") == 0)
        pair_all(key->value);
    else if (strcasecmp(text, "hosts") != 0)
        return parse_pair_list(key->value, text, expected);
    return true;
}

static bool parse_server(const struct key *key, const char *text, struct problem *expected)
{
    struct address address;
    if (!*text) return true;
    if (!address_parse(text, &address, expected) || !address.port || strcmp(address.host, "local") == 0)
        return FAIL(expected, "HOST[:PORT] or [IPV6]:PORT, or leave it out for a server on the root's host");
    address_format(&address, key->value);
    return true;
}

static bool apply_setting(const struct config *config, const char *section,
                          const struct config_setting *setting, struct key *key, struct problem *problem)
{
    while (key->name && (strcasecmp(key->section, section) != 0 || strcasecmp(key->name, setting->key) != 0))
        key++;
    if (!key->name)
        return config_fail(config, setting->line, problem,
                           "[%s] has no key '%s'; share/yonder/bench.ini shows them all", section,
                           setting->key);
    if (key->line)
        return config_fail(config, setting->line, problem, "%s is set on line %u already", key->name,
                           key->line);
    key->line = setting->line;
    struct problem expected;
    return key->parse(key, setting->value, &expected) ||
           config_fail(config, setting->line, problem, "%s is '%.200s'; set it to %s", key->name,
                       setting->value, expected.text);
}

static bool apply_section(const struct config *config, const struct config_section *section, struct key *keys,
                          struct problem *problem)
{
    const struct key *known = keys;
    while (known->name && strcasecmp(known->section, section->name) != 0) known++;
    if (!known->name)
        return config_fail(config, section->line, problem,
                           "the sections are [run], [transports], [overlap] and [clients], not [%s]",
                           section->name);
    const struct config_setting *setting;
    DL_FOREACH (section->settings, setting)
        if (!apply_setting(config, section->name, setting, keys, problem)) return false;
    return true;
}

static bool apply_file(const struct config *config, struct plan *plan, struct problem *problem)
{
    struct key keys[] = {
        {"run", "parts", parse_words, &plan->parts, .words = part_names},
        {"run", "samples", parse_number, &plan->samples, 1, MOST_SAMPLES},
        {"run", "pairs", parse_pairs, plan},
        {"transports", "use", parse_words, &plan->ways, .words = way_names},
        {"transports", "sizes", parse_sizes, &plan->transport_sizes},
        {"transports", "round_trips", parse_number, &plan->round_trips, 1, 1000000},
        {"overlap", "sizes", parse_sizes, &plan->overlap_sizes},
        {"overlap", "compute_ms", parse_number, &plan->compute_ms, 1, 60000},
        {"clients", "server", parse_server, plan->server},
        {"clients", "device", parse_number, &plan->device, 0, 255},
        {"clients", "sizes", parse_sizes, &plan->client_sizes},
        {"clients", "sample_ms", parse_number, &plan->sample_ms, 1, 60000},
        {0},
    };
    const struct config_section *section;
    DL_FOREACH (config->sections, section)
        if (!apply_section(config, section, keys, problem)) return false;
    if (!plan->pair_count) pair_root_with_each_host(plan);
    return true;
}

static bool read_file(struct plan *plan, const char *path, struct problem *problem)
{
    struct config config = {path, "--config"};
    bool is_read = config_read(&config, problem) && apply_file(&config, plan, problem);
    config_free(&config);
    return is_read;
}

bool plan_load(struct plan *plan, const char *path, struct problem *problem)
{
    *plan = usual_plan;
    bool is_root = yonder_bench_is_root();
    if (!team_agree(MPI_COMM_WORLD, !is_root || read_file(plan, path, problem), problem)) return false;
    team_broadcast(plan, offsetof(struct plan, pairs), YONDER_BENCH_ROOT);
    if (!is_root) plan->pairs = team_allocate(plan->pair_count, sizeof *plan->pairs);
    team_broadcast(plan->pairs, plan->pair_count * sizeof *plan->pairs, YONDER_BENCH_ROOT);
    return true;
}

void plan_free(struct plan *plan)
{
    free(plan->pairs);
}

void plan_shorten(struct plan *plan)
{
    plan->samples = MIN(plan->samples, 3);
    plan->round_trips = MIN(plan->round_trips, 20);
    plan->sample_ms = MIN(plan->sample_ms, 20);
}

size_t sizes_largest(const struct sizes *sizes)
{
    size_t largest = 0;
    for (size_t i = 0; i < sizes->count; i++) largest = MAX(largest, sizes->bytes[i]);
    return largest;
}
