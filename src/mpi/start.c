/* MPI's start and end: which engine runs, and the thread level that the program sees. */
#include "base/settings.h"
#include "mpi/failure.h"
#include "mpi/ghost/disguise/sessions.h"
#include "mpi/ghost/engine.h"
#include "mpi/ghost/lifetime.h"
#include "mpi/progress.h"
#include "mpi/sockets.h"
#include "mpi/wildcards.h"

#include <dlfcn.h>
#include <sys/param.h>

/* The thread takes turns with the program, which is what MPI_THREAD_SERIALIZED allows. Some of Open MPI's
 * components refuse a higher level. In Open MPI 4, all that this level does is switch on locks, which turns
 * make needless and version 5 leaves off. They would add half to the time of a short message within a node.
 */
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION == 4
#define LEAST_LEVEL MPI_THREAD_SINGLE
#else
#define LEAST_LEVEL MPI_THREAD_SERIALIZED
#endif

static bool has_thread;
static int program_level = -1;

static bool wants_ghosts(void)
{
    return setting_text("CSP_NG") || dlsym(RTLD_DEFAULT, "yonder_is_casper");
}

static int start_with_thread(int *argc, char ***argv, int required, int *provided)
{
    int level, status = mpi.Init_thread(argc, argv, MAX(required, LEAST_LEVEL), &level);
    if (status != MPI_SUCCESS) return status;
    ghosts_agree_on_count(false);
    *provided = program_level = MIN(MAX(required, MPI_THREAD_SINGLE), level);
    struct problem problem = settings()->problem;
    if (level < LEAST_LEVEL) problem_set(&problem, "this MPI does not allow a second thread");
    settings_allow_threads("MPI's thread engine", &problem);
    end_job_together(problem.text);
    progress_start();
    wildcards_start();
    has_thread = true;
    return MPI_SUCCESS;
}

/* Other ranks may have started an engine, and would wait for this one. */
static int started_without_engine(int status)
{
    if (status == MPI_SUCCESS) ghosts_agree_on_count(true);
    return status;
}

static int init_thread(int *argc, char ***argv, int required, int *provided)
{
    int started = 0;
    library_check();
    mpi.Initialized(&started);
    if (started || !provided)
        return mpi.Init_thread(argc, argv, required, provided); /* for MPI's own error */
    if (wants_ghosts() && ghosts_are_switched_off())
        return started_without_engine(mpi.Init_thread(argc, argv, required, provided));
    sockets_start();
    return (wants_ghosts() ? ghosts_init : start_with_thread)(argc, argv, required, provided);
}

static int init(int *argc, char ***argv)
{
    if (!wants_ghosts() || !ghosts_are_switched_off())
        return init_thread(argc, argv, MPI_THREAD_SINGLE, &(int){0});
    library_check();
    return started_without_engine(mpi.Init(argc, argv));
}

#ifdef HAS_MPI_Session_init
static int session_init(MPI_Info info, MPI_Errhandler handler, MPI_Session *session)
{
    int started = 0;
    library_check();
    mpi.Initialized(&started);
    if (!started) log_warning("the engines start in MPI_Init, so a session without it gets no progress");
    if (wants_ghosts()) lifetime_prepare();
    return sessions_open(info, handler, session);
}
#endif

static int query_thread(int *provided)
{
    int status = mpi.Query_thread(provided);
    if (status == MPI_SUCCESS && program_level >= 0) *provided = program_level;
    return status;
}

static int finalize(void)
{
    if (has_thread) progress_stop();
    has_thread = false;
    return mpi.Finalize();
}

/* After library.c has filled the table. */
__attribute__((constructor(102))) static void hook_start_and_end(void)
{
    hooks.Init = init;
    hooks.Init_thread = init_thread;
    hooks.Query_thread = query_thread;
    hooks.Finalize = finalize;
#ifdef HAS_MPI_Session_init
    hooks.Session_init = session_init;
#endif
}
