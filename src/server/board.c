#include "server/board.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BOARD_SIZE (SEATS * sizeof(struct seat))

struct seat *board_map(int fd)
{
    void *seats = mmap(NULL, BOARD_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return seats == MAP_FAILED ? NULL : seats;
}

/* Sealed, because a worker that shrank the file would crash the listener. */
bool board_open(struct board *board, struct problem *problem)
{
    *board = (struct board){.fd = memfd_create("yonder-board", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
    if (board->fd >= 0 && ftruncate(board->fd, BOARD_SIZE) == 0 &&
        fcntl(board->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        board->seats = board_map(board->fd);
    return board->seats || FAIL(problem, "cannot share memory with the workers: %s", strerror(errno));
}

void board_close(struct board *board)
{
    if (board->seats) munmap(board->seats, BOARD_SIZE);
    if (board->fd >= 0) close(board->fd);
}

unsigned board_take_seat(struct board *board)
{
    for (unsigned seat = 0; seat < SEATS; seat++) {
        if (board->taken[seat]) continue;
        board->taken[seat] = true;
        return seat;
    }
    return NO_SEAT;
}

void board_free_seat(struct board *board, unsigned seat)
{
    if (seat == NO_SEAT) return;
    board->taken[seat] = false;
    board->seats[seat].since = 0;
    for (size_t i = 0; i < SEAT_DEVICES; i++) board->seats[seat].memory[i] = 0;
}
