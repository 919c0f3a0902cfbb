#include "mpi/library.h"

#include "base/bytes.h"
#include "base/log.h"
#include "mpi/failure.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#define TEXT(number) #number
#define TEXT_OF(macro) TEXT(macro)
#ifdef OPEN_MPI
#define BUILT_FOR "Open MPI " TEXT_OF(OMPI_MAJOR_VERSION) "." TEXT_OF(OMPI_MINOR_VERSION)
#else
#define BUILT_FOR "MPICH " MPICH_VERSION
#endif

struct mpi_calls mpi, hooks;
MPI_Comm program_world = MPI_COMM_WORLD;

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

static int find_other_mpi(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    const char *name = basename(object->dlpi_name);
    bool is_mpi = strncmp(name, "libmpi.so", strlen("libmpi.so")) == 0 ||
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

/* Another series has entry points that we do not wrap. */
static bool is_ours(struct problem *problem)
{
    static char version[16 << 10]; /* enough for either MPI */
    const char *other = NULL;
    dl_iterate_phdr(find_other_mpi, &other);
    if (other)
        return FAIL(problem,
                    "this library of Yonder is for " BUILT_FOR
                    ", but the process has %s and has also loaded %s; "
                    "let 'yonder mpi' choose, or name the program's MPI with --mpi",
                    library_path, other);
    PMPI_Get_library_version(version, &(int){0});
    version[strcspn(version, ",\n")] = '\0';
    return series_in(version) == series_in(BUILT_FOR) ||
           FAIL(problem,
                "Yonder was built for " BUILT_FOR
                ", but the program uses %s (%s); build Yonder with that MPI",
                version, library_path);
}

void library_check(void)
{
    struct problem problem;
    if (!is_ours(&problem)) end_process(problem.text);
}
