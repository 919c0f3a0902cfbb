#include "client/write_behind.h"

#include "base/settings.h"
#include "client/memory.h"

static void write_ended(struct command *command, cl_int status)
{
    struct unit *unit = command->queue->unit;
    (void)status;
    if (unit->left_behind == command) unit->left_behind = NULL;
}

static bool follows_only_such_writes(const struct command *command)
{
    return queue_in_order(command->queue) &&
           (command == command->queue->outstanding || command->prev->finish == write_ended);
}

bool write_leave_behind(struct command *command)
{
    size_t count;
    struct use *use = command_uses(command, &count);
    if (command->direction != FROM_HOST || command->flags & COMMAND_STREAMED || command->finish ||
        !follows_only_such_writes(command) || command->queue->object.context->unit_count > 1 || count != 1 ||
        !use->replica || !use->replica->was_written || !shortcut_enabled(SHORTCUT_BEHIND))
        return false;
    use->had_others = true; /* the old bytes will not do any more */
    command->quiet = false;
    command->finish = write_ended;
    command->queue->unit->left_behind = command;
    return true;
}

/* The newest such write ends last, since it has waited for the one before. */
void write_behind_precede(struct command *command)
{
    const struct command *write = command->queue->unit->left_behind;
    if (write && write->queue != command->queue) command_wait_for(command, write->event);
}
