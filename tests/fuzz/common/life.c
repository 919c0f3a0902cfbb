/* The linker's --wrap sends the program's calls of the functions below here. */
#include "common/life.h"

#include "common/harness.h"

#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MOST_BLOCKS = 1 << 16, MOST_MAPPINGS = 256, LARGEST_BLOCK = 64 << 20 };

extern char life_start[], life_end[];

void *__real_malloc(size_t size);
void *__real_realloc(void *block, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *block);
void *__real_mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset);
int __real_munmap(void *address, size_t size);
_Noreturn void __real__exit(int status);

static _Thread_local bool alive; /* libFuzzer has a thread too */
static jmp_buf ending;
static void *blocks[MOST_BLOCKS];
static size_t block_count;

static bool refuses(size_t size)
{
    bool refused = alive && (size > LARGEST_BLOCK || block_count == MOST_BLOCKS);
    if (refused) errno = ENOMEM;
    return refused;
}

static void *note(void *block)
{
    if (alive && block) blocks[block_count++] = block;
    return block;
}

static void forget(const void *block)
{
    size_t after = alive && block ? block_count : 0;
    while (after && blocks[after - 1] != block) after--;
    if (after) blocks[after - 1] = blocks[--block_count];
}

void *__wrap_malloc(size_t size)
{
    return refuses(size) ? NULL : note(__real_malloc(size));
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return refuses(size) ? NULL : note(__real_aligned_alloc(alignment, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    if (refuses(size)) return NULL;
    forget(block);
    return note(__real_realloc(block, size));
}

void *__wrap_reallocarray(void *block, size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? NULL : __wrap_realloc(block, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    void *block = __builtin_mul_overflow(count, size, &size) ? NULL : __wrap_malloc(size);
    return block ? memset(block, 0, size) : NULL;
}

char *__wrap_strdup(const char *text)
{
    return blob_copy(text_blob(text));
}

void __wrap_free(void *block)
{
    forget(block);
    __real_free(block);
}

static struct mapping {
    void *address;
    size_t size;
} mappings[MOST_MAPPINGS];
static size_t mapping_count;

void *__wrap_mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (alive && mapping_count == MOST_MAPPINGS) return MAP_FAILED;
    void *address = __real_mmap(wanted, size, protection, flags, fd, offset);
    if (alive && address != MAP_FAILED) mappings[mapping_count++] = (struct mapping){address, size};
    return address;
}

int __wrap_munmap(void *address, size_t size)
{
    for (size_t i = alive ? mapping_count : 0; i-- > 0;)
        if (mappings[i].address == address) mappings[i] = mappings[--mapping_count];
    return __real_munmap(address, size);
}

void __wrap__exit(int status)
{
    if (alive && status == 0) longjmp(ending, 1);
    __real__exit(status);
}

/* ASan's memcpy would report the red zones between the variables. */
void *__mempcpy(void *to, const void *from, size_t size);
static void *(*volatile const copy_unchecked)(void *, const void *, size_t) = __mempcpy;

void life_run(void (*body)(void))
{
    static void *at_birth;
    const size_t size = (uintptr_t)life_end - (uintptr_t)life_start;
    if (!at_birth) copy_unchecked(at_birth = malloc(size), life_start, size);
    alive = true;
    if (setjmp(ending) == 0) body();
    alive = false;
    while (block_count) __real_free(blocks[--block_count]);
    for (; mapping_count; mapping_count--)
        __real_munmap(mappings[mapping_count - 1].address, mappings[mapping_count - 1].size);
    copy_unchecked(life_start, at_birth, size);
}
