/* Memory that a listener shares with all its workers, where each says what its client does. A kernel on a CPU
 * device can scribble on it, so it is only ever shown: nothing is decided by it. */
#pragma once

#include "base/counters.h"
#include "base/log.h"

enum { SEATS = 1024, NO_SEAT = SEATS, SEAT_DEVICES = 64, SEAT_NAME_SIZE = 80 };

struct seat {
    /* They run on from one worker to the next, so that their sum includes the clients that have left. */
    _Alignas(64) _Atomic uint64_t counters[COUNTERS];
    _Atomic uint64_t inherited[COUNTERS];
    _Atomic uint64_t since; /* Unix time, written last; 0 while there is no client to show */
    _Atomic uint64_t memory[SEAT_DEVICES];
    _Atomic uint32_t worker;
    char client[SEAT_NAME_SIZE];
};

/* The listener's view. */
struct board {
    int fd;
    struct seat *seats;
    bool taken[SEATS];
};

bool board_open(struct board *board, struct problem *problem);
void board_close(struct board *board);
/* Returns NO_SEAT if all are taken. Such a worker serves as any other, unseen. */
unsigned board_take_seat(struct board *board);
void board_free_seat(struct board *board, unsigned seat);

/* All the seats, or NULL. */
struct seat *board_map(int fd);
