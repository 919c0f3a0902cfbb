#include "client/program/spirv.h"

#include <stdlib.h>
#include <string.h>

enum { MAGIC = 0x07230203, BOUND_WORD = 3, HEADER_WORDS = 5, LARGEST_BOUND = 1 << 22 };
enum { OP_VARIABLE = 59, OP_DECORATE = 71, OP_UNTYPED_VARIABLE = 4418, DECORATION_CONSTANT = 22 };
enum { CLASS_UNIFORM_CONSTANT = 0, CLASS_INPUT = 1, CLASS_WORKGROUP = 4, CLASS_FUNCTION = 7 };

static uint32_t word_at(struct blob module, size_t index)
{
    uint32_t word;
    memcpy(&word, (const uint8_t *)module.data + index * sizeof word, sizeof word);
    return word;
}

static bool class_keeps_state(uint32_t storage_class)
{
    return storage_class != CLASS_UNIFORM_CONSTANT && storage_class != CLASS_INPUT &&
           storage_class != CLASS_WORKGROUP && storage_class != CLASS_FUNCTION;
}

/* A module's decorations come before its variables. */
static bool find_state(struct blob module, bool *is_constant, uint32_t bound)
{
    const size_t words = module.size / sizeof(uint32_t);
    for (size_t at = HEADER_WORDS, length; at < words; at += length) {
        const uint32_t opcode = word_at(module, at) & 0xffff;
        length = word_at(module, at) >> 16;
        if (length == 0 || length > words - at) return true;
        if (opcode == OP_DECORATE) {
            if (length < 3 || word_at(module, at + 1) >= bound) return true;
            is_constant[word_at(module, at + 1)] |= word_at(module, at + 2) == DECORATION_CONSTANT;
        } else if (opcode == OP_VARIABLE || opcode == OP_UNTYPED_VARIABLE) {
            if (length < 4 || word_at(module, at + 2) >= bound) return true;
            if (class_keeps_state(word_at(module, at + 3)) && !is_constant[word_at(module, at + 2)])
                return true;
        }
    }
    return false;
}

bool spirv_may_keep_state(struct blob module)
{
    if (module.size < HEADER_WORDS * sizeof(uint32_t) || word_at(module, 0) != MAGIC) return true;
    const uint32_t bound = word_at(module, BOUND_WORD);
    bool *is_constant = bound <= LARGEST_BOUND ? calloc(bound + 1, sizeof *is_constant) : NULL;
    const bool may = !is_constant || find_state(module, is_constant, bound);
    free(is_constant);
    return may;
}
