#include "mpi/profilers.h"

#include "base/containers.h"
#include "base/log.h"

#include <link.h>
#include <stdlib.h>
#include <strings.h>

/* The dynamic symbols of a loaded object. */
struct symbols {
    Elf64_Addr base;
    const Elf64_Sym *table;
    const char *names;
    size_t count;
};

struct function {
    void *address;
    UT_hash_handle hh;
};

static struct function *functions;
static const char *left_out;

static void *pointer_to(Elf64_Addr address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): ELF has only numbers */
}

/* The chain of the last bucket ends at the last symbol. */
static size_t count_by_gnu_hash(const uint32_t *hash)
{
    uint32_t bucket_count = hash[0], first_hashed = hash[1], filter_size = hash[2], last = 0;
    const uint32_t *buckets = hash + 4 + (size_t)2 * filter_size, *chains = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++)
        if (buckets[i] > last) last = buckets[i];
    if (last < first_hashed) return first_hashed;
    while (!(chains[last - first_hashed] & 1)) last++;
    return last + 1;
}

static struct symbols symbols_of(const struct dl_phdr_info *object)
{
    struct symbols symbols = {object->dlpi_addr};
    const Elf64_Dyn *entry = NULL;
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            entry = pointer_to(symbols.base + object->dlpi_phdr[i].p_vaddr);
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates these only where it can write. */
        const void *data =
            pointer_to(entry->d_un.d_ptr + (entry->d_un.d_ptr < symbols.base ? symbols.base : 0));
        if (entry->d_tag == DT_SYMTAB) symbols.table = data;
        if (entry->d_tag == DT_STRTAB) symbols.names = data;
        if (entry->d_tag == DT_HASH) symbols.count = ((const uint32_t *)data)[1];
        if (entry->d_tag == DT_GNU_HASH) symbols.count = count_by_gnu_hash(data);
    }
    return symbols.table && symbols.names ? symbols : (struct symbols){0};
}

static const char *name_of(const struct symbols *symbols, size_t index)
{
    return symbols->names + symbols->table[index].st_name;
}

static bool defines_function(const struct symbols *symbols, size_t index, const char *prefix)
{
    const Elf64_Sym *symbol = &symbols->table[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
           strncasecmp(name_of(symbols, index), prefix, strlen(prefix)) == 0;
}

static bool defines_any(const struct symbols *symbols, const char *prefix)
{
    for (size_t i = 0; i < symbols->count; i++)
        if (defines_function(symbols, i, prefix)) return true;
    return false;
}

static bool imports_any(const struct symbols *symbols, const char *prefix)
{
    for (size_t i = 0; i < symbols->count; i++)
        if (symbols->table[i].st_shndx == SHN_UNDEF &&
            strncasecmp(name_of(symbols, i), prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

/* Under any spelling that Fortran has for it. */
static bool imports_profiled(const struct symbols *symbols, const char *name)
{
    size_t length = strlen(name);
    while (name[length - 1] == '_') length--;
    for (size_t i = 0; i < symbols->count; i++) {
        const char *other = name_of(symbols, i);
        if (symbols->table[i].st_shndx == SHN_UNDEF && (*other == 'p' || *other == 'P') &&
            strncasecmp(other + 1, name, length) == 0 && !other[1 + length + strspn(other + 1 + length, "_")])
            return true;
    }
    return false;
}

static void add_function(const char *name, void *address)
{
    struct function *function = profiler_function(name) ? NULL : malloc(sizeof *function);
    if (!function) return;
    function->address = address;
    HASH_ADD_KEYPTR(hh, functions, name, strlen(name), function);
}

/* A function that finds the MPI by RTLD_NEXT would pass us by, which neither engine survives. A library that
 * has no way to the MPI holds stubs for programs without one. */
static void add_functions(const struct symbols *symbols, const char *path)
{
    bool looks_up = imports_any(symbols, "dlsym") || imports_any(symbols, "dlvsym");
    if (!looks_up && !imports_any(symbols, "pmpi")) return;
    for (size_t i = 0; i < symbols->count; i++) {
        if (!defines_function(symbols, i, "mpi_") && !defines_function(symbols, i, "mpix_")) continue;
        const char *name = name_of(symbols, i);
        if (!looks_up || imports_profiled(symbols, name))
            add_function(name, pointer_to(symbols->base + symbols->table[i].st_value));
        else if (strncmp(name, "MPI", strlen("MPI")) == 0)
            left_out = path;
    }
}

static bool is_ours(const struct dl_phdr_info *object)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if ((Elf64_Addr)&functions - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) return true;
    }
    return false;
}

/* What defines PMPI_ functions is a part of the MPI, or a second copy of us. We stand in for Casper. */
static int examine(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    bool *is_behind = argument;
    if (*is_behind && strncmp(basename(object->dlpi_name), "libcasper.so", strlen("libcasper.so")) != 0) {
        struct symbols symbols = symbols_of(object);
        if (defines_any(&symbols, "mpi") && !defines_any(&symbols, "pmpi"))
            add_functions(&symbols, object->dlpi_name);
    }
    *is_behind |= is_ours(object);
    return 0;
}

void profilers_find(void)
{
    dl_iterate_phdr(examine, &(bool){false});
}

void *profiler_function(const char *name)
{
    struct function *function;
    HASH_FIND_STR(functions, name, function);
    return function ? function->address : NULL;
}

void profilers_warn(void)
{
    if (left_out)
        log_warning(
            "%s may look up the MPI's functions past Yonder, so it misses calls; put it in LD_PRELOAD",
            left_out);
}
