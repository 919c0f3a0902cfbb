/* Data that tells whether it has arrived whole, in its place, and from the sample that is being taken. */
#pragma once

#include "base/log.h"

#include <stdint.h>

void pattern_fill(uint8_t *data, size_t size, uint64_t seed);
bool pattern_check(const uint8_t *data, size_t size, uint64_t seed, struct problem *problem);
