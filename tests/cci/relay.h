/* Plain sockets on 127.0.0.1, and a TCP relay that damages what it carries. */
#pragma once

#include "fixture.h"

/* Bound to a free port, and not listening. */
int bound_socket(int *port);
int connected_socket(int type, int port);

enum direction { TO_SERVER, TO_CLIENT };

/* Runs until end_threads, and gives the URI that leads through it to `server`. */
const char *start_relay(void);
/* Inverts the bits of `mask` in the byte that comes `offset` bytes from now, and ends that direction after
 * what arrived with it. So a receiver that is left waiting for the rest of a frame waits no longer. */
void relay_flip(enum direction direction, long offset, uint8_t mask);
/* Sets every bit of what comes next, and leaves it to the receiver to end the connection. */
void relay_blot(enum direction direction);
/* Whether the damage was done. Calls it off otherwise. */
bool relay_has_struck(void);
