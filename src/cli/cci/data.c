#include "cli/cci/data.h"

#include "cli/cci/program.h"

#include <string.h>
#include <sys/mman.h>

uint8_t *allocate(size_t size)
{
    void *memory = mmap(NULL, size ? size : 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) fail("cannot allocate %zu bytes: %s", size, strerror(errno));
    return memory;
}

/* The top byte of Knuth's MMIX generator. */
static uint8_t next_pattern_byte(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint8_t)(*state >> 56);
}

void fill_pattern(uint8_t *data, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size; i++) data[i] = next_pattern_byte(&seed);
}

bool has_pattern(const uint8_t *data, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size; i++)
        if (data[i] != next_pattern_byte(&seed)) return false;
    return true;
}
