#include "server/worker/compilers.h"

enum { MOST_COMPILERS = 16 };

static struct errand *waiting, **waiting_end = &waiting;
static unsigned running;

static void start_next(void)
{
    struct errand *errand = waiting;
    if (!errand || running == MOST_COMPILERS) return;
    if (!(waiting = errand->next)) waiting_end = &waiting;
    running++;
    session_run_errand(errand);
}

void compilers_run(struct errand *errand)
{
    errand->next = NULL;
    *waiting_end = errand;
    waiting_end = &errand->next;
    start_next();
}

void compilers_pass_turn(void)
{
    running--;
    start_next();
}
