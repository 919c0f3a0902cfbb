/* The parts of `yonder doctor`. Each check prints a line, which for a fault ends in the remedy. */
#pragma once

#include "client/session/node.h"

enum finding { FINE, NOTE, FAULT };

/* Returns false for a fault. */
bool doctor_say(enum finding finding, const char *check, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* These fork, so call them before there are threads. */
void doctor_check_loader(void);
void doctor_check_drivers(bool needed);

/* Prints only where there is something to note. */
void doctor_check_network(void);

/* For a node that has been dialled. They stop at its first fault. Call them without the client's lock. */
bool doctor_check_connection(struct node *node);
void doctor_check_work(struct node *node);
