/* The allocations that a launch uses through pointers: its arguments, those that the program has listed, and
 * whole kinds that it may reach by stored pointers. */
#pragma once

#include "client/memory/coherence.h"
#include "client/program/kernel.h"

/* A launch's. */
struct reach {
    const struct memory_command *command; /* NULL unless it reaches any kind */
    bool is_planned;
    struct reach *prev, *next;
};

/* When the launch is opened. */
void reach_open(struct reach *reach, struct memory_command *command, cl_kernel kernel,
                const struct kernel_info *info);
/* Before its coherence_plan. */
void reach_prepare(struct reach *reach, struct memory_command *command);
void reach_end(struct reach *reach, const struct memory_command *command);

/* Waits for the commands that may be using an allocation which the program is freeing. */
void reach_await_users(cl_mem allocation);
