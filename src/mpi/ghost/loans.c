#include "mpi/ghost/loans.h"

#include <stdio.h>
#include <sys/mman.h>

MPI_Aint loan_make(int ghost, const char *name, size_t size, struct problem *problem)
{
    struct order order = {ORDER_MAP, .size = size};
    snprintf(order.name, sizeof order.name, "%s", name);
    MPI_Aint address = order_ask(ghost, order);
    if (!address) problem_set(problem, "a ghost cannot map %zu bytes of shared memory", size);
    return address;
}

void loan_end(int ghost, MPI_Aint address, size_t size)
{
    order_ask(ghost, (struct order){ORDER_UNMAP, .address = address, .size = size});
}

static void map(const struct order *order)
{
    struct problem problem;
    void *memory = segment_attach(order->name, order->size, &problem);
    if (!memory) log_info("%s", problem.text);
    order_answer(order, (MPI_Aint)memory);
}

static void unmap(const struct order *order)
{
    munmap(order_memory(order), order->size);
    order_answer(order, 0);
}

void loans_serve(void)
{
    orders_handle(ORDER_MAP, map);
    orders_handle(ORDER_UNMAP, unmap);
}
