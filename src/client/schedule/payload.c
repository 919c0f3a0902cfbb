#include "client/schedule/payload.h"

#include "base/settings.h"
#include "client/schedule/command.h"

static struct intervals filling; /* the addresses that commands which have left are yet to fill */
static struct intervals expected;
static size_t streaming;

void payload_expect(struct payload *payload)
{
    intervals_add(&expected, &payload->expected, region_span(&payload->host));
}

void payload_forget(struct payload *payload)
{
    intervals_remove(&expected, &payload->expected);
}

bool payloads_expected(struct range addresses)
{
    return intervals_overlap(&expected, addresses);
}

bool payloads_streaming(void)
{
    return streaming > 0;
}

void payloads_wait_for_filling(struct command *command, struct range addresses)
{
    FOR_EACH_OVERLAPPING (each, &filling, addresses) {
        const struct command *earlier = CONTAINER_OF(each, struct command, payload.filling);
        if (earlier->queue != command->queue || !queue_in_order(command->queue))
            dependency_add(command, earlier->event, ON_END);
    }
}

const struct command *payloads_first_filling(struct range addresses)
{
    struct interval *first = filling.root ? intervals_next(&filling, addresses, NULL) : NULL;
    return first ? CONTAINER_OF(first, struct command, payload.filling) : NULL;
}

static struct blob packed(const struct region *region, struct bytes *scratch)
{
    if (region->row_bytes == region->size) return (struct blob){region->base, region->size};
    uint8_t *to = bytes_reserve(scratch, region->size);
    if (to) region_pack(region, (struct range){0, region->size}, to);
    return (struct blob){to, to ? region->size : 0};
}

/* A worker sends a read's data unasked, but has to ask for a write's. Across distance, that round trip is
 * worth more than a copy. The queue's window is the credit for it. */
bool payload_is_small(const struct command *command)
{
    const struct unit *unit = command->queue->unit;
    const size_t size = command->payload.host.size;
    if (!shortcut_enabled(SHORTCUT_INLINE)) return false;
    return size <= LARGEST_INLINE ||
           (command->payload.direction == FROM_HOST && size <= distance_in_bytes(&unit->node->distance) &&
            size <= fact_number(unit->driver->facts, FACT_MOST_QUEUED) / 32 &&
            shortcut_enabled(SHORTCUT_PUSH));
}

struct blob payload_begin(struct command *command, struct bytes *scratch)
{
    struct payload *payload = &command->payload;
    struct blob data = {0};
    payload->streamed = payload->peer != 0;
    if (payload->direction == NO_TRANSFER || payload->direction == RESULT) return data;
    struct range addresses =
        range_empty(payload->destination) ? region_span(&payload->host) : payload->destination;
    bool small = payload_is_small(command);
    /* A write borrows its memory until it runs, and an earlier read may still be going to fill that. No user
     * event can be in the way by now. */
    if (payload->direction != FROM_HOST)
        intervals_add(&filling, &payload->filling, addresses);
    else if (small && !intervals_overlap(&filling, addresses))
        data = packed(&payload->host, scratch);
    payload->streamed = payload->direction == FROM_HOST ? !data.size : !small;
    streaming += payload->streamed;
    return data;
}

static void moved(struct piece *piece, bool whole)
{
    struct command *command = CONTAINER_OF(piece, struct command, payload.piece);
    const struct node *node = command->queue->unit->node;
    command->payload.motion = whole ? MOVED : UNMOVED;
    if (whole && node->escort)
        escort_handlers.streamed(node->escort, piece->id, &piece->region,
                                 command->payload.direction == TO_HOST);
    if (node->link) link_resume(node->link);
}

bool payload_stream(struct command *command)
{
    struct payload *payload = &command->payload;
    if (!payload->streamed || payload->peer || payload->motion != UNMOVED) return false;
    payload->motion = MOVING;
    payload->piece = (struct piece){.id = command->event->object.id, .region = payload->host, .done = moved};
    if (payload->copy) payload->piece.region = region_linear(payload->copy, payload->host.size);
    payload->piece.is_repeatable = payload->direction == FROM_HOST;
    (payload->direction == TO_HOST ? bulk_receive : bulk_send)(command->queue->unit->node->link,
                                                               &payload->piece);
    return true;
}

bool payload_take(struct command *command, struct blob data)
{
    const struct payload *payload = &command->payload;
    if (payload->direction == NO_TRANSFER) return true;
    if (payload->streamed) return payload->motion == MOVED;
    if (payload->direction != TO_HOST && payload->direction != RESULT) return true;
    if (data.size != payload->host.size) return false;
    region_unpack(&payload->host, (struct range){0, data.size}, data.data);
    return true;
}

void payload_rewind(struct payload *payload, uint8_t *copy)
{
    payload->motion = UNMOVED;
    if (!copy) return;
    free(payload->copy);
    payload->copy = copy;
}

void payload_end(struct command *command)
{
    struct payload *payload = &command->payload;
    streaming -= payload->streamed && !payload->peer;
    payload->motion = UNMOVED;
    free(payload->copy);
    payload->copy = NULL;
    intervals_remove(&filling, &payload->filling);
}
