#include "mpi/ghost/rma/memory.h"

#include "mpi/ghost/crew.h"
#include "mpi/ghost/loans.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool window_members_agree(const struct window *window, struct problem *problem)
{
    int first = first_rank_where(*problem->text, window->comm);
    if (first != NO_RANK) mpi.Bcast(problem->text, sizeof problem->text, MPI_CHAR, first, window->comm);
    return first == NO_RANK;
}

/* Whole pages, and at least one, since a part's address also names its lock. */
static size_t part_size(const struct target *target)
{
    size_t page = (size_t)getpagesize();
    return target->size ? ((size_t)target->size + page - 1) / page * page : page;
}

static const struct target *own_target(const struct window *window)
{
    return &window->targets[window->rank];
}

static bool is_host(const struct window *window)
{
    return own_target(window)->host == window->rank;
}

static void lay_out(struct window *window)
{
    size_t *ends = must_allocate((size_t)window->size, sizeof *ends); /* by host */
    for (struct target *target = window->targets; target < window->targets + window->size; target++) {
        target->offset = ends[target->host];
        ends[target->host] += part_size(target);
    }
    window->segment_size = ends[own_target(window)->host];
    free(ends);
}

/* The host makes the segment with its own part, and the others learn its name. */
static void found_segment(struct window *window, char name[SEGMENT_NAME_SIZE], struct problem *problem)
{
    char(*names)[SEGMENT_NAME_SIZE] = must_allocate((size_t)window->size, sizeof *names);
    if (is_host(window)) window->memory = segment_make(part_size(own_target(window)), name, problem);
    mpi.Allgather(name, SEGMENT_NAME_SIZE, MPI_CHAR, names, SEGMENT_NAME_SIZE, MPI_CHAR, window->comm);
    memcpy(name, names[own_target(window)->host], SEGMENT_NAME_SIZE);
    free(names);
}

static void lend_to_ghosts(struct window *window, const char *name, struct problem *problem)
{
    for (int place = 0; place < crew.ghost_count; place++) {
        MPI_Aint address = loan_make(crew.ghosts[place], name, window->segment_size, problem);
        if (!address) return;
        if (!channel_expose(crew.ghosts[place], address, window->segment_size, problem)) {
            loan_end(crew.ghosts[place], address, window->segment_size);
            return;
        }
        own_target(window)->addresses[place] = address;
    }
}

static void learn_addresses(struct window *window)
{
    mpi.Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, window->addresses, crew.ghost_count, MPI_AINT,
                  window->comm);
    for (struct target *target = window->targets; target < window->targets + window->size; target++)
        for (int place = 0; place < crew.ghost_count; place++)
            target->addresses[place] =
                window->targets[target->host].addresses[place] + (MPI_Aint)target->offset;
}

bool window_memory_make(struct window *window, struct problem *problem)
{
    char name[SEGMENT_NAME_SIZE] = "";
    lay_out(window);
    found_segment(window, name, problem);
    /* Each member backs its own part, which puts the pages in its own NUMA domain. */
    const struct target *own = own_target(window);
    if (!is_host(window)) window->memory = segment_extend(name, own->offset, part_size(own), problem);
    bool made = window_members_agree(window, problem);
    if (is_host(window)) {
        if (made) lend_to_ghosts(window, name, problem);
        segment_forget_name(name);
    }
    made = made && window_members_agree(window, problem);
    if (made) learn_addresses(window);
    return made;
}

void window_memory_free(struct window *window)
{
    const struct target *own = own_target(window);
    if (!window->memory) return;
    for (int place = 0; is_host(window) && place < crew.ghost_count && own->addresses[place]; place++) {
        channel_withdraw(crew.ghosts[place], own->addresses[place]);
        loan_end(crew.ghosts[place], own->addresses[place], window->segment_size);
    }
    munmap(window->memory, part_size(own));
}
