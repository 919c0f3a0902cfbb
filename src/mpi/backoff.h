/* What the progress thread does while the program is inside MPI, and so makes its own progress. */
#pragma once

/* Sleeps until the turn is worth another try. */
void backoff_wait(void);
