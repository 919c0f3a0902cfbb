#include "base/bytes.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 192, KEPT_CAPACITY = 4 << 20, READ_STEP = 16 << 10 };

uint8_t *bytes_reserve(struct bytes *bytes, size_t more)
{
    if (bytes->data && more <= bytes->capacity - bytes->size) return bytes->data + bytes->size;
    size_t capacity = bytes->capacity ? 2 * bytes->capacity : FIRST_CAPACITY;
    bool possible = more < SIZE_MAX / 4;
    if (possible && capacity < bytes->size + more) capacity = bytes->size + more;
    uint8_t *data = possible ? realloc(bytes->data, capacity) : NULL;
    if (!data) {
        bytes->failed = true;
        return NULL;
    }
    bytes->data = data;
    bytes->capacity = capacity;
    return data + bytes->size;
}

void bytes_consume(struct bytes *bytes, size_t count)
{
    bytes->size -= count;
    if (bytes->size == 0)
        bytes_clear(bytes);
    else if (count)
        memmove(bytes->data, bytes->data + count, bytes->size);
}

void bytes_clear(struct bytes *bytes)
{
    if (bytes->capacity > KEPT_CAPACITY) bytes_free(bytes);
    bytes->size = 0;
    bytes->failed = false;
}

void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}

void bytes_printf(struct bytes *bytes, const char *format, ...)
{
    va_list arguments;
    char *text = NULL;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        bytes->failed = true;
        return;
    }
    uint8_t *to = bytes_reserve(bytes, (size_t)length + 1);
    if (to) {
        memcpy(to, text, (size_t)length + 1);
        bytes->size += (size_t)length;
    }
    free(text);
}

bool bytes_read_file(struct bytes *bytes, int fd, size_t limit)
{
    for (size_t start = bytes->size; bytes->size - start <= limit;) {
        uint8_t *to = bytes_reserve(bytes, READ_STEP);
        ssize_t got = to ? read(fd, to, READ_STEP) : -1;
        if (got == 0) {
            *to = '\0';
            return true;
        }
        if (got < 0 && errno != EINTR) return false;
        if (got > 0) bytes->size += (size_t)got;
    }
    errno = EFBIG;
    return false;
}

void *blob_copy(struct blob blob)
{
    char *copy = malloc(blob.size + 1);
    if (!copy) return NULL;
    if (blob.size) memcpy(copy, blob.data, blob.size);
    copy[blob.size] = '\0';
    return copy;
}
