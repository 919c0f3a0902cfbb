/* A program's variables of program scope, where the driver tells their addresses. */
#pragma once

#include "server/worker/objects/objects.h"

/* Gives it as USM without an id, which stays as long as what object_find gives. */
struct memory *variable_find(const struct wire_variable *variable, cl_int *status);
