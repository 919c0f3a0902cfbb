/* A ghost's MPI requests on `offload_world`: plain bytes of any number, with a function to call at the end.
 */
#pragma once

#include "mpi/ghost/offload/protocol.h"

struct transfer {
    void *data;
    MPI_Count size;
    int peer, tag;
    bool is_synchronous;
    bool may_idle; /* it can last for as long as the program likes, so the ghost does not stay awake for it */
    void (*done)(void *argument);
    void *argument;
};

void transfer_send(struct transfer transfer);
void transfer_receive(struct transfer transfer);
/* Sends a copy of a short message. */
void transfer_note(const void *data, size_t size, int peer, int tag);

/* Returns whether any has ended. */
bool transfers_advance(void);
/* Gives up what a program has left unfinished. */
void transfers_stop(void);
