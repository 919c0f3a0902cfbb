add_mpi_program(thread callbacks.c collectives.c manners.c messages.c one_sided.c outside.c threads.c)
add_mpi_program(woken outside.c woken.c)
