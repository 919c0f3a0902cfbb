#include "bench/ranks/pattern.h"

#include <string.h>
#include <sys/param.h>

/* Knuth's MMIX generator. */
static uint64_t next_word(uint64_t word)
{
    return word * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
}

void pattern_fill(uint8_t *data, size_t size, uint64_t seed)
{
    for (size_t at = 0; at < size; at += sizeof seed) {
        seed = next_word(seed);
        memcpy(data + at, &seed, MIN(sizeof seed, size - at));
    }
}

bool pattern_check(const uint8_t *data, size_t size, uint64_t seed, struct problem *problem)
{
    for (size_t at = 0; at < size; at += sizeof seed) {
        seed = next_word(seed);
        if (memcmp(data + at, &seed, MIN(sizeof seed, size - at)) != 0)
            return FAIL(problem, "wrong data arrived, near byte %zu of %zu", at, size);
    }
    return true;
}
