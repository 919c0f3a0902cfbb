#include "server/graves.h"

#include <stdio.h>

void graves_add(struct graves *graves, const struct connection_id *id, const char *reason)
{
    struct grave *grave = &graves->items[graves->dug++ % MOST_GRAVES];
    grave->id = *id;
    snprintf(grave->reason, sizeof grave->reason, "%s", reason);
}

enum verdict graves_verdict(const struct graves *graves, const struct connection_id *id, const char **reason)
{
    for (size_t i = 0; i < MOST_GRAVES && i < graves->dug; i++) {
        if (memcmp(&graves->items[i].id, id, sizeof *id) != 0) continue;
        *reason = graves->items[i].reason;
        return VERDICT_ENDED;
    }
    return VERDICT_UNKNOWN_CONNECTION;
}
