/* Checks and named scenarios for programs that the tests start as MPI jobs:
 *
 *     PROGRAM [--level=single|funneled|serialized|multiple] [SCENARIO...]
 *
 * starts MPI, by MPI_Init unless there is a level, and runs the scenarios, by default all, with a barrier
 * after each. Rank 0 prints "passed SCENARIO". */
#pragma once

#include <mpi.h>
#include <stdbool.h>

/* Sessions, partitioned messages and MPI_Isendrecv. Open MPI 5 has them, though its MPI_VERSION is 3. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_SESSIONS
#endif
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
#define HAS_MPI_4_1
#endif

/* MPICH 5 returns success once a handler of the program's has returned. */
#if defined(MPI_ABI_VERSION) || MPICH_NUMVERSION >= 50000000
enum { HANDLERS_HIDE_ERRORS = true };
#else
enum { HANDLERS_HIDE_ERRORS = false };
#endif

/* In MPI_COMM_WORLD. A program with its own `main` sets these itself. */
extern int rank, size;
extern int asked_level, provided_level;

/* A failed check says where it is, and ends the job. */
#define CHECK(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQUAL(actual, expected) \
    check_equal_at(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected))

_Noreturn void fail_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void check_equal_at(const char *file, int line, const char *text, long long actual, long long expected);

/* SCENARIO(name) { ... } */
#define SCENARIO(name)                                        \
    static void scenario_##name(void);                        \
    __attribute__((constructor)) static void add_##name(void) \
    {                                                         \
        scenario_add(#name, scenario_##name);                 \
    }                                                         \
    static void scenario_##name(void)

void scenario_add(const char *name, void (*run)(void));

/* Signals that pass by files in the working directory, with no MPI call. Each `release` ends one
 * `stay_outside` of the rank that it names, whichever of the two comes first. */
void stay_outside(void);
void release(int other);

/* A pause between two looks at something. */
void doze(void);
