/* The buffers for MPI_Bsend that MPI 4.1 lets a program attach to a communicator or a session. */
#pragma once

#include <stdbool.h>

/* Whether the program has attached one. MPI would not use it for a message on our own communicator. */
bool program_has_scoped_buffer(void);
