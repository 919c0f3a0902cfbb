#pragma once

#include "client/schedule/queue.h"

typedef void(CL_CALLBACK *event_function)(cl_event, cl_int, void *);

struct _cl_event {
    struct object object;
    cl_command_queue queue;  /* NULL for a user event */
    struct command *command; /* until it has ended */
    cl_command_type type;
    cl_int status;
    bool cancelled; /* it has failed only because the program failed a user event */
    bool has_stamps;
    cl_ulong stamps[STAMP_COUNT];
    struct event_callback *callbacks[CL_SUBMITTED + 1]; /* by the status that they wait for */
    struct dependency *waiters;                         /* those that follow it on the client */
};

/* A program that learns of a command's end expects to find its results in the host's memory. api/handlers.c
 * sets these. */
extern struct result_handlers {
    bool (*may_be_needed)(cl_context context);
    /* The program is about to wait for these events. */
    void (*anticipate)(const cl_event *events, size_t count);
    /* Waits for the results of all commands that have ended. */
    cl_int (*await)(cl_context context);
} result_handlers;

cl_event event_new(cl_context context, cl_command_queue queue, cl_command_type type);

/* Moves the event on, with its callbacks and the commands that wait for it. */
void event_set_status(cl_event event, cl_int status);

static inline bool event_has_ended(void *event)
{
    return ((cl_event)event)->status <= CL_COMPLETE;
}

cl_int event_add_callback(cl_event event, cl_int status, event_function function, void *data);
/* Whether a callback is waiting for any event. */
bool events_have_callbacks(void);

/* Before the program is told of the end of an event that the caller holds. It fails if results are lost. */
void event_await_results(cl_event event);

/* Waits for the end of an event that the caller need not hold, and returns its status. */
cl_int event_await(cl_event event);
