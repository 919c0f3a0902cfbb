/* A growing byte buffer to encode into, and the one cursor that all decoding goes through. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Numbers go on the wire as they lie in memory, and so do a program's buffers and kernel arguments. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
               "Yonder needs a 64-bit little-endian machine");

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Borrowed bytes, with no alignment. */
struct blob {
    const void *data;
    size_t size;
};

#define BLOB_OF(value) ((struct blob){&(value), sizeof(value)})

/* Once memory has run out `failed` stays set, so a writer checks only at its end. */
struct bytes {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
};

/* Once a read has passed the end `failed` stays set, and reads give zeros. */
struct cursor {
    const uint8_t *next;
    size_t left;
    bool failed;
};

/* Makes room for `more` bytes and returns where they go, without counting them. NULL on failure. */
uint8_t *bytes_reserve(struct bytes *bytes, size_t more);
/* Removes the first `count` bytes. */
void bytes_consume(struct bytes *bytes, size_t count);
/* Empties the buffer, and gives back the memory of an unusually large one. */
void bytes_clear(struct bytes *bytes);
void bytes_free(struct bytes *bytes);
/* Appends text, and keeps an uncounted NUL after it. */
void bytes_printf(struct bytes *bytes, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Appends a whole file. Returns false with errno set, to EFBIG if it has more than `limit` bytes. */
bool bytes_read_file(struct bytes *bytes, int fd, size_t limit);

static inline void bytes_put(struct bytes *bytes, const void *data, size_t size)
{
    if (size == 0 || (bytes->capacity - bytes->size < size && !bytes_reserve(bytes, size))) return;
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

static inline struct blob bytes_blob(const struct bytes *bytes)
{
    return (struct blob){bytes->data, bytes->size};
}

/* The text that bytes_printf has made. */
static inline const char *bytes_text(const struct bytes *bytes)
{
    return bytes->data && !bytes->failed ? (const char *)bytes->data : "";
}

static inline bool blob_equal(struct blob a, struct blob b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* A copy on the heap, followed by a NUL. NULL when memory has run out. */
void *blob_copy(struct blob blob);

static inline struct cursor cursor_over(struct blob blob)
{
    return (struct cursor){blob.data, blob.size, false};
}

static inline struct blob cursor_rest(const struct cursor *cursor)
{
    return (struct blob){cursor->next, cursor->left};
}

static inline struct blob cursor_take(struct cursor *cursor, size_t size)
{
    if (cursor->failed || size > cursor->left) {
        *cursor = (struct cursor){.failed = true};
        return (struct blob){NULL, 0};
    }
    struct blob taken = {cursor->next, size};
    if (size) cursor->next += size;
    cursor->left -= size;
    return taken;
}

static inline void cursor_read(struct cursor *cursor, void *out, size_t size)
{
    struct blob taken = cursor_take(cursor, size);
    if (taken.size)
        memcpy(out, taken.data, size);
    else
        memset(out, 0, size);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    uint32_t value;
    cursor_read(cursor, &value, sizeof value);
    return value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    uint64_t value;
    cursor_read(cursor, &value, sizeof value);
    return value;
}
