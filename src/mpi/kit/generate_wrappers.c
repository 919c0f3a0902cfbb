/* Usage: generate-wrappers PREPROCESSED-HEADERS CALLS.H WRAPPERS.C
 *
 * Writes a table with a slot for each function of an MPI, and a wrapper under both of its names. The PMPI_
 * one does the work, since profilers and Fortran's bindings call it. This is C so that it runs wherever
 * Yonder does. */
#include "base/bytes.h"
#include "mpi/kit/declarations.h"

#include <err.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

/* These touch no state that progress touches. Some live in the Fortran library. */
#define UNWRAPPED "Wtime|Wtick|Get_library_version|Aint_*|Status_@(c|f|f08)2*"

#define SEND "wake_for_message(a5, a3, a1, a2)"
#define EXCHANGE "wake_for_message(a10, a3, a1, a2); wake_for_message(a10, a8, a6, a7)"
#define COLLECTIVES                                                                                       \
    "barrier|bcast|gather?(v)|scatter?(v)|allgather?(v)|alltoall?([vw])|reduce|allreduce|reduce_scatter|" \
    "reduce_scatter_block|scan|exscan|neighbor_*"

/* These poll unless they can end at once. A flush of shared memory never does. */
#define POLLING "Wait*|Test?(all|any|some)|?(M)[Pp]robe|I?(m)probe|Recv|Sendrecv*|Barrier|Allreduce|Win_fence"

/* Whom a call needs awake. Names are ksh patterns. Parameters are a0, a1 and so on; $C and $W stand for the
 * communicator and the window. */
struct rule {
    const char *names, *code;
};

static const struct rule wake_before[] = {
    {"Send|Rsend|Recv", SEND},
    {"Ssend", "wake_peer(a5, a3)"},
    {"Sendrecv", EXCHANGE},
    {"Sendrecv_replace", "wake_for_message(a7, a3, a1, a2); wake_for_message(a7, a5, a1, a2)"},
    {"Win_lock", "wake_target($W, a1)"},
    {"Win_@(unlock|flush|flush_local)", "wake_target($W, a0)"},
    {"Win_@(flush_all|flush_local_all|complete)", "wake_recent_targets($W)"},
    {"Win_@(lock_all|unlock_all)", "wake_recent_targets($W); wake_likely_targets($W)"},
    {0},
};

static const struct rule wake_after[] = {
    {"Isend|Irsend|Ibsend|Bsend|Irecv", SEND "; wake_self_for_message(a1, a2)"},
    {"Issend", "wake_peer(a5, a3)"},
    {"Isendrecv", EXCHANGE "; wake_self()"},
    {"Isendrecv_replace|Imrecv|Start|Startall|Pready*", "wake_self()"},
    {"I@(" COLLECTIVES ")|Comm_idup*", "wake_members($C)"},
    {"Rput|Rget|Raccumulate|Put|Get|Accumulate|Fetch_and_op", "wake_target($W, a3)"},
    {"Compare_and_swap", "wake_target($W, a4)"},
    {"Rget_accumulate|Get_accumulate", "wake_target($W, a6)"},
    {0},
};

static const char *slot_of(const struct function *function)
{
    return function->name + (strncmp(function->name, "MPI_", strlen("MPI_")) == 0 ? strlen("MPI_") : 0);
}

/* Also in its form for large counts. */
static bool is_among(const struct function *function, const char *names)
{
    char pattern[512];
    snprintf(pattern, sizeof pattern, "@(%s)?(_c)", names);
    return fnmatch(pattern, slot_of(function), FNM_EXTMATCH) == 0;
}

/* The first parameter of that type from `index` on, or the count of parameters. */
static size_t find_parameter(const struct function *function, const char *type, size_t index)
{
    for (; index < function->count; index++)
        if (strcmp(function->parameters[index].type, type) == 0 && !*function->parameters[index].dimensions)
            break;
    return index;
}

static void print_signature(const struct function *function)
{
    printf("(%s", function->count ? "" : "void");
    for (size_t i = 0; i < function->count; i++)
        printf("%s%s a%zu%s", i ? ", " : "", function->parameters[i].type, i,
               function->parameters[i].dimensions);
    printf(")");
}

static void print_call(const char *table, const struct function *function)
{
    printf("(%s.%s)(", table, slot_of(function));
    for (size_t i = 0; i < function->count; i++) printf("%sa%zu", i ? ", " : "", i);
    printf(");\n");
}

static void print_wake(const struct function *function, const struct rule *rule, const char *condition)
{
    while (rule->names && !is_among(function, rule->names)) rule++;
    if (!rule->names) return;
    printf("    if (%s) { ", condition);
    for (const char *code = rule->code; *code; code++)
        if (*code == '$')
            printf("a%zu", find_parameter(function, *++code == 'C' ? "MPI_Comm" : "MPI_Win", 0));
        else
            putchar(*code);
    printf("; }\n");
}

static void print_preparations(const struct function *function)
{
    bool converts_handle = is_among(function, "*_c2f|*_toint");
    bool has_request = find_parameter(function, "MPI_Request *", 0) < function->count;
    for (size_t i = 0; i < function->count; i++) {
        if (!converts_handle && find_parameter(function, "MPI_Comm", i) == i)
            printf("    a%zu = comm_behind(a%zu);\n", i, i);
        if (has_request && find_parameter(function, "MPI_Op", i) == i)
            printf("    progress_note_deferred_op(a%zu);\n", i);
    }
}

static void print_head(const char *prefix, const struct function *function)
{
    printf("%s (%s%s)", function->result, prefix, function->name);
    print_signature(function);
    printf("\n{\n    library_prepare();\n");
}

static void print_wrappers(const struct function *function)
{
    print_head("P", function);
    printf("    IN_TURN;\n");
    print_preparations(function);
    if (is_among(function, POLLING)) printf("    backoff_count_poll();\n");
    print_wake(function, wake_before, "wake_is_on");
    printf("    %s result = ", function->result);
    print_call("hooks", function);
    print_wake(function, wake_after, "wake_is_on && result == MPI_SUCCESS");
    printf("    return result;\n}\n");

    print_head("", function);
    printf("    return ");
    print_call("entries", function);
    printf("}\n");
}

static void print_slot(const struct function *function)
{
    printf("    %s (*%s)", function->result, slot_of(function));
    print_signature(function);
    printf(";\n");
}

/* MPI_VERSION does not tell: Open MPI 5 says 3, and has much of MPI 4. */
static void print_presence(const struct function *function)
{
    printf("#define HAS_%s\n", function->name);
}

static void print_name(const struct function *function)
{
    printf("    \"P%s\",\n", function->name);
}

static void print_entry(const struct function *function)
{
    printf("    P%s,\n", function->name);
}

static void print_each(void (*print)(const struct function *), const struct function *all, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!is_among(&all[i], UNWRAPPED)) print(&all[i]);
}

static void print_header(const struct function *all, size_t count)
{
    printf("#pragma once\n#include \"mpi/kit/headers.h\"\nstruct mpi_calls {\n");
    print_each(print_slot, all, count);
    printf("};\n");
    print_each(print_presence, all, count);
}

static void print_source(const struct function *all, size_t count)
{
    printf("#include \"mpi/backoff.h\"\n");
    printf("#include \"mpi/progress.h\"\n#include \"mpi/turn.h\"\n#include \"mpi/wake.h\"\n");
    printf("const char *const call_names[] = {\n");
    print_each(print_name, all, count);
    printf("};\nstruct mpi_calls entries = {\n");
    print_each(print_entry, all, count);
    printf("};\n");
    print_each(print_wrappers, all, count);
}

static void write_file(const char *path, void (*print)(const struct function *, size_t),
                       const struct function *all, size_t count)
{
    if (!freopen(path, "w", stdout)) err(1, "cannot write %s", path);
    print(all, count);
    if (fflush(stdout) != 0 || ferror(stdout)) err(1, "cannot write %s", path);
}

int main(int argc, char **argv)
{
    static struct bytes source;
    if (argc != 4) errx(2, "usage: generate-wrappers PREPROCESSED-HEADERS CALLS.H WRAPPERS.C");
    int fd = open(argv[1], O_RDONLY | O_CLOEXEC);
    if (fd < 0 || !bytes_read_file(&source, fd, SIZE_MAX)) err(1, "cannot read %s", argv[1]);
    bytes_put(&source, "", 1);
    size_t count;
    const struct function *all = declarations_in(bytes_text(&source), &count);
    if (!count) errx(1, "this mpi.h declares no PMPI_ function");
    write_file(argv[2], print_header, all, count);
    write_file(argv[3], print_source, all, count);
    return 0;
}
