#include "wire/contents.h"

#include "base/ranges.h"
#include "wire/wire.h"

/* Data is far less likely to come again than a program is. */
enum { SHORTEST_DATA = 32 << 10, SHORTEST_PROGRAM = 2 << 10 };

static struct blob content_of(struct cursor in)
{
    struct wire_command command;
    struct wire_make_program program;
    struct wire_binary binary;
    struct wire_header header;
    struct wire_file file;
    struct wire_changes changes;
    if (wire_get_command(&in, &command))
        return command.data.size < SHORTEST_DATA ? (struct blob){0} : command.data;
    if (wire_get_changes(&in, &changes))
        return changes.bytes.size < SHORTEST_DATA ? (struct blob){0} : changes.bytes;
    if (wire_get_make_program(&in, &program)) return program.content;
    if (wire_get_binary(&in, &binary)) return binary.bytes;
    if (wire_get_header(&in, &header)) return header.source;
    return wire_get_file(&in, &file) ? file.content : (struct blob){0};
}

void wire_find_contents(struct blob message, struct bytes *ranges)
{
    for (struct cursor in = cursor_over(message); in.left;) {
        const struct blob content = content_of(in);
        if (content.size >= SHORTEST_PROGRAM) {
            const size_t start = (size_t)((const uint8_t *)content.data - (const uint8_t *)message.data);
            bytes_put(ranges, &(struct range){start, start + content.size}, sizeof(struct range));
        }
        cursor_u32(&in);
        cursor_take(&in, cursor_u32(&in));
    }
}
