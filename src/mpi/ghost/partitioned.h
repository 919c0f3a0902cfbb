/* MPI 4's partitioned messages. They pass the ghosts by, but an MPI may need every process to set them up. */
#pragma once

/* Collective over the true world. */
void partitioned_start(void);
