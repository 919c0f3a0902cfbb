#pragma once

/* Among a thousand wrappers, compilers give up inlining. */
#define IN_EVERY_WRAPPER static inline __attribute__((always_inline))
