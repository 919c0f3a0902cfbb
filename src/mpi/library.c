#include "mpi/library.h"

#include "base/bytes.h"
#include "base/log.h"
#include "mpi/failure.h"
#include "mpi/profilers.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>

#define TEXT(number) #number
#define TEXT_OF(macro) TEXT(macro)
#ifdef BUILT_FOR /* as the library says: a vendor's header has the version of the MPI that it derives from \
                  */
#elif defined(STANDARD_ABI)
#define BUILT_FOR "the standard ABI"
#elif defined(OPEN_MPI)
#define BUILT_FOR "Open MPI " TEXT_OF(OMPI_MAJOR_VERSION) "." TEXT_OF(OMPI_MINOR_VERSION)
#else
#define BUILT_FOR "MPICH " MPICH_VERSION
#endif

struct mpi_calls mpi, hooks;
MPI_Comm program_world = MPI_COMM_WORLD;
atomic_bool library_is_prepared;

static void *library;
static const char *library_path;

void *library_symbol(const char *name)
{
    return dlsym(library, name);
}

/* By the library's own handle: the next in line may be a second copy of us. */
__attribute__((constructor(101))) static void find_functions(void)
{
    Dl_info place;
    void *functions[COUNT(call_names)];
    dladdr(dlsym(RTLD_NEXT, "PMPI_Get_library_version"), &place);
    library_path = place.dli_fname;
    library = dlopen(library_path, RTLD_LAZY | RTLD_NOLOAD);
    for (size_t i = 0; i < COUNT(functions); i++) functions[i] = library_symbol(call_names[i]);
    dlerror();
    memcpy(&mpi, functions, sizeof mpi);
    hooks = mpi;
}

/* The first call may come from another library's constructor, ahead of ours. Opening a library runs them. */
static void run_constructors(void)
{
    Dl_info place;
    if (!library && dladdr(&library, &place)) dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

static void enter_through_profilers(void)
{
    void *functions[COUNT(call_names)];
    memcpy(functions, &entries, sizeof entries);
    profilers_find();
    for (size_t i = 0; i < COUNT(functions); i++) {
        void *theirs = profiler_function(call_names[i] + strlen("P"));
        if (theirs) functions[i] = theirs;
    }
    memcpy(&entries, functions, sizeof entries);
}

void library_prepare_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    run_constructors();
    pthread_once(&once, enter_through_profilers);
    library_is_prepared = true;
}

/* Only the profiler knows what follows the level, such as a region's name. These come in registers, so they
 * can be read whether they were given or not. */
int library_pcontrol(int level, va_list more)
{
    library_prepare();
    int (*theirs)(int, ...) = profiler_function("MPI_Pcontrol");
    if (!theirs) return PMPI_Pcontrol(level);
    void *words[5];
    for (size_t i = 0; i < COUNT(words); i++) words[i] = va_arg(more, void *);
    return theirs(level, words[0], words[1], words[2], words[3], words[4]);
}

static int find_other_mpi(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    const char *name = basename(object->dlpi_name);
    bool is_mpi = strncmp(name, "libmpi.so", strlen("libmpi.so")) == 0 ||
                  strncmp(name, "libmpi_abi.so", strlen("libmpi_abi.so")) == 0 ||
                  strncmp(name, "libmpich.so", strlen("libmpich.so")) == 0;
    if (is_mpi && strcmp(object->dlpi_name, library_path) != 0) *(const char **)found = object->dlpi_name;
    return 0;
}

/* MAJOR.MINOR, from the first number in a text. */
static long series_in(const char *text)
{
    char *end;
    long major = strtol(text + strcspn(text, "0123456789"), &end, 10);
    return 1000 * major + (*end == '.' ? strtol(end + 1, NULL, 10) : 0);
}

static const char *library_version(void)
{
    static char version[16 << 10]; /* enough for any MPI */
    PMPI_Get_library_version(version, &(int){0});
    version[strcspn(version, ",\n")] = '\0';
    return version;
}

/* Another series has entry points that we do not wrap. */
bool yonder_mpi_fits(void)
{
#ifdef STANDARD_ABI
    return true;
#else
    return series_in(library_version()) == series_in(BUILT_FOR);
#endif
}

static bool is_ours(struct problem *problem)
{
    const char *other = NULL;
    dl_iterate_phdr(find_other_mpi, &other);
    if (other)
        return FAIL(problem,
                    "this library of Yonder is for " BUILT_FOR
                    ", but the process has %s and has also loaded %s; "
                    "let 'yonder mpi' choose, or name the program's MPI with --mpi",
                    library_path, other);
    return yonder_mpi_fits() || FAIL(problem,
                                     "this library of Yonder is for " BUILT_FOR
                                     ", but the program uses %s; start it with 'yonder mpi --mpi %s'",
                                     library_version(), library_path);
}

void library_check(void)
{
    struct problem problem;
    if (!is_ours(&problem)) end_process(problem.text);
    profilers_warn();
}
