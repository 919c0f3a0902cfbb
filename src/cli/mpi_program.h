/* Which MPI a command would use: follows `env`, #! lines and Python's mpi4py to an ELF file. */
#pragma once

#include "cli/mpi_elf.h"

/* If the words start with `env`, does its work in this process and returns the words that it would run. So it
 * changes the search for libraries before we look, and does not undo what we preload. */
char **apply_env(char **words);

/* Whether execvp would find it. */
bool find_program(const char *name, char path[PATH_MAX]);

/* Leaves `use` without a soname where it cannot tell. Starts no MPI. */
bool find_mpi_of_command(char **words, struct mpi_use *use, struct problem *problem);
