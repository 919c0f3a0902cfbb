add_mpi_program(ghost_rma windows.c operations.c locks.c active.c errors.c hints.c threads.c random.c)
