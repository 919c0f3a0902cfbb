/* The sessions of MPI 4. Their process sets leave out the ghosts, like the world itself. */
#pragma once

#include "mpi/library.h"

#ifdef HAS_MPI_Session_init
/* As MPI_Session_init, under either engine. */
int sessions_open(MPI_Info info, MPI_Errhandler handler, MPI_Session *session);
#endif

/* Collective over the program's world. Ends the job if the program has already seen the ghosts in a set. */
void sessions_start(void);

/* A session may outlast MPI_Finalize, and its windows need the ghosts. So this calls `end` only once no
 * session is open, and until then has MPI_Finalized say yes. */
int sessions_end_with(int (*end)(void));
/* In a ghost: those that the program has opened before MPI_Init, and that would keep MPI from ending. */
void sessions_close_all(void);
