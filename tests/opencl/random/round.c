#include "round.h"

#include "model.h"

#include <stdlib.h>
#include <unistd.h>

enum { ROUND_TIMEOUT_S = 120 };

unsigned long step;
struct troubles troubles;
workers worker_of[NODES] = {1, 2, 4};
bool dooms_commands, may_be_replayed;

static struct command commands[MAX_COMMANDS];
static size_t command_count;

static cl_int state_of(const struct command *command)
{
    cl_int state = command->status;
    if (command->event)
        OK(clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    return state;
}

/* ---- Ordering ---- */

static bool is_in_order(cl_command_queue queue)
{
    cl_command_queue_properties properties = 0;
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    return !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static void flush(const struct command *command)
{
    cl_int status = clFlush(command->queue);
    if (!(command->worker & command->troubles.dead) && !(command->worker & troubles.dead)) OK(status);
}

void depend_on(struct command *command, const struct command *earlier)
{
    if (command->after[earlier - commands] == WAIT_LIST) return;
    if (earlier->queue != command->queue) flush(earlier);
    command->after[earlier - commands] = WAIT_LIST;
    command->wait_list[command->wait_count++] = earlier->event;
}

static bool writes_where_used(const struct command *writer, const struct command *user)
{
    const struct view written[] = {writer->to.view,
                                   writer->is_solitary ? writer->from.view : writer->to.view};
    for (size_t i = 0; i < COUNT(written); i++)
        if (overlap(written[i], user->from.view) || overlap(written[i], user->to.view)) return true;
    return false;
}

/* Conflicts are between whole views, as the specification defines them. */
static void order(struct command *command, bool looks_for_failures)
{
    for (const struct command *earlier = commands; earlier < command; earlier++) {
        if (!writes_where_used(earlier, command) && !writes_where_used(command, earlier)) continue;
        if (!earlier->event || (looks_for_failures && state_of(earlier) < 0))
            command->after[earlier - commands] = SEEN_TO_FAIL;
        else if (earlier->queue == command->queue && is_in_order(command->queue))
            command->after[earlier - commands] = QUEUE_ORDER;
        else
            depend_on(command, earlier);
    }
}

struct command *plan(const struct command *description)
{
    EXPECT(command_count < MAX_COMMANDS);
    struct command *command = &commands[command_count++];
    size_t queue = below((size_t)device_count * QUEUES_PER_DEVICE);
    *command = *description;
    command->step = step;
    command->queue = queues[queue];
    command->worker = worker_of[queue / QUEUES_PER_DEVICE % NODES];
    command->troubles = troubles;
    order(command, below(4) != 0);
    command->is_held = below(8) == 0;
    if (command->is_held) {
        command->gate = CHECKED(clCreateUserEvent, context);
        command->wait_list[command->wait_count++] = command->gate;
        if (dooms_commands && below(4) == 0) command->doom = CANCELLED;
    }
    return command;
}

/* ---- Gates ---- */

static void open_gate(struct command *command)
{
    if (command->is_held)
        OK(clSetUserEventStatus(command->gate, command->doom == CANCELLED ? -1 : CL_COMPLETE));
    command->is_held = false;
}

static void open_all_gates(void)
{
    for (size_t i = command_count; i-- > 0;) open_gate(&commands[i]);
}

void open_some_gates(void)
{
    for (size_t i = command_count; i-- > 0;)
        if (below(2)) open_gate(&commands[i]);
}

/* A command can block only if no gate is left for this thread to open. */
cl_bool choose_blocking(struct command *command)
{
    command->blocks = below(8) == 0;
    if (command->blocks) open_all_gates();
    return command->blocks;
}

bool await(const struct command *command)
{
    open_all_gates();
    /* The wait may also report an earlier failure in the queue. */
    clWaitForEvents(1, &command->event);
    EXPECT(state_of(command) <= CL_COMPLETE);
    return state_of(command) == CL_COMPLETE;
}

void set_some_going(void)
{
    open_some_gates();
    for (size_t i = 0; i < command_count; i++) flush(&commands[i]);
}

/* ---- Ends ---- */

size_t count_in_flight(void)
{
    size_t count = 0;
    for (size_t i = 0; i < command_count; i++) count += state_of(&commands[i]) > CL_COMPLETE;
    return count;
}

/* The client may take a write for complete before its worker has it. */
static bool may_be_under_way(const struct command *command, workers worker)
{
    bool is_write = command->effect == WRITE || command->effect == UNMAP;
    return state_of(command) > CL_COMPLETE || (is_write && command->worker == worker);
}

void note_death(workers worker)
{
    troubles.dead |= worker;
    for (size_t i = 0; i < command_count; i++)
        if (may_be_under_way(&commands[i], worker)) commands[i].troubles.dead |= worker;
}

static void finish_queues(void)
{
    bool is_calm = !(troubles.dead | troubles.refusing | troubles.failing | troubles.full);
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < device_count * QUEUES_PER_DEVICE; i++) status |= clFinish(queues[i]);
    for (struct command *command = commands; command < commands + command_count; command++) {
        command->status = state_of(command);
        EXPECT(command->status <= CL_COMPLETE);
        is_calm &= command->status == CL_COMPLETE;
    }
    if (is_calm) OK(status);
}

void end_round(void)
{
    open_all_gates();
    finish_queues();
    model_judge(commands, command_count, troubles.dead);
    for (struct command *command = commands; command < commands + command_count; command++) {
        if (command->event) OK(clReleaseEvent(command->event));
        if (command->gate) OK(clReleaseEvent(command->gate));
        if (!command->borrows) free(command->host);
    }
    command_count = 0;
    troubles.dead &= worker_of[0] | worker_of[1] | worker_of[2];
    alarm(ROUND_TIMEOUT_S);
}
