add_mpi_program(loaded loaded.c)
