/* One rank's end of a way to send messages to the other rank of a pair. */
#pragma once

#include "bench/ranks/run.h"

enum { LONGEST_BURST = 64 };

struct channel {
    MPI_Comm comm;
    int side;                /* 0 or 1: the rank in `comm` */
    uint8_t *outbox, *inbox; /* the messages of a burst lie one after another */
    size_t capacity;         /* of each */
    size_t largest_datagram; /* 0 where nothing is ever lost */
    bool (*send)(struct channel *channel, size_t size, unsigned count);
    bool (*receive)(struct channel *channel, size_t size, unsigned count);
    struct problem problem;
    struct cci_side *cci;
};

/* These take a channel that has its communicator and boxes. */
void channel_use_mpi(struct channel *channel);
/* Both ranks call this together, and get the same answer. Close it either way. */
bool channel_open_cci(struct channel *channel, enum way way, struct pair pair, yonder_bench_uuid run_id);
void channel_close_cci(struct channel *channel);

/* Discards datagrams that came too late. */
void channel_drain_cci(struct channel *channel);
