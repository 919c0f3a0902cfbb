/* Memory to transfer, and contents that show whether it has arrived. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeros, aligned to a page. */
uint8_t *allocate(size_t size);
/* Bytes that look random. A shorter pattern is the start of a longer one with the same seed. */
void fill_pattern(uint8_t *data, size_t size, uint64_t seed);
bool has_pattern(const uint8_t *data, size_t size, uint64_t seed);
