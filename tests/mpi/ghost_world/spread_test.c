#include "mpi/ghost/spread.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* A character for each rank: its domain or '-', and the rank of its main ghost. */
static void check_from(int first_candidate, const char *bindings, int ghosts, const char *expected)
{
    int domains[10] = {0}, main_ghosts[10], ranks = (int)strlen(bindings);
    char chosen[11] = "";
    for (int i = 0; i < ranks; i++) domains[i] = bindings[i] == '-' ? NO_DOMAIN : bindings[i] - 'a';
    spread_ghosts(ranks, domains, first_candidate, ghosts, main_ghosts);
    for (int i = 0; i < ranks; i++) chosen[i] = (char)('0' + main_ghosts[i]);
    assert_string_equal(chosen, expected);
}

static void check(const char *bindings, int ghosts, const char *expected)
{
    check_from(0, bindings, ghosts, expected);
}

static void the_first_rank_can_be_spared(void **state)
{
    (void)state;
    check_from(1, "----", 3, "1123");
    check_from(1, "aaabbb", 2, "111333");
    check_from(1, "ab", 1, "11");
}

static void each_domain_has_its_ghosts(void **state)
{
    (void)state;
    check("aaaabbbb", 2, "00004444");
    check("abababab", 2, "01010101");
    check("aaaabbbb", 4, "01014545");
}

static void unbound_ranks_give_the_lowest(void **state)
{
    (void)state;
    check("--------", 2, "01010101");
    check("----", 3, "0120");
    check("aaa---", 2, "000333");
}

static void domains_without_a_ghost_even_out_the_load(void **state)
{
    (void)state;
    check("aaaabbbb", 1, "00000000");
    check("aaabbbcc", 2, "00033303");
    check("ccaaaabbb", 2, "622222666");
}

static void larger_domains_get_more(void **state)
{
    (void)state;
    check("aaaaaaabb", 3, "010101077");
    check("abbbb", 2, "11212");
    check("abc", 2, "010");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_domain_has_its_ghosts),
        cmocka_unit_test(the_first_rank_can_be_spared),
        cmocka_unit_test(unbound_ranks_give_the_lowest),
        cmocka_unit_test(domains_without_a_ghost_even_out_the_load),
        cmocka_unit_test(larger_domains_get_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
