add_mpi_program(ghost_offload
  completion.c errors.c fixture.c hints.c matching.c overlap.c random.c threads.c windows.c)
