#include "cli/mpi_elf.h"

#include "cli/output.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_named(const char *path, const char *pattern)
{
    return fnmatch(pattern, basename(path), FNM_EXTMATCH) == 0;
}

/* Vendors' MPIs too, so that they are refused and not overlooked. */
bool is_mpi_library(const char *path)
{
    return is_named(path, "libmpi?(ch|_abi|_cray|_gnu*|_ibm|_intel|_nvidia|-*).so?(.*)");
}

bool is_casper_library(const char *path)
{
    return is_named(path, "libcasper.so?(.*)");
}

/* A preloaded library is listed under any of its names. All lead to SONAME.MINOR.PATCH. */
static void guess_soname(const char *path, char soname[NAME_MAX + 1])
{
    char file[PATH_MAX];
    bool has_version = strstr(basename(path), ".so.");
    snprintf(soname, NAME_MAX + 1, "%.*s", NAME_MAX,
             basename(!has_version && realpath(path, file) ? file : path));
    char *version = strstr(soname, ".so.");
    if (version) *strchrnul(version + strlen(".so."), '.') = '\0';
}

static bool note_library(const char *name, const char *path, struct mpi_use *use, struct problem *problem)
{
    char soname[NAME_MAX + 1];
    use->has_casper |= is_casper_library(name);
    if (!is_mpi_library(name)) return true;
    guess_soname(name, soname);
    if (*use->soname && strcmp(use->soname, soname) != 0)
        return FAIL(problem, "the program would load two MPIs, %s and %s", use->soname, soname);
    memcpy(use->soname, soname, sizeof soname);
    snprintf(use->path, sizeof use->path, "%s", strcmp(path, "not found") == 0 ? "" : path);
    return true;
}

bool name_mpi_library(const char *path, struct mpi_use *use, struct problem *problem)
{
    char real[PATH_MAX];
    if (!realpath(path, real)) return FAIL(problem, "cannot use %s: %m", path);
    if (!is_mpi_library(real)) return FAIL(problem, "%s is not an MPI library, such as libmpi.so", path);
    return note_library(real, real, use, problem);
}

/* "NAME => PATH (ADDRESS)", "NAME => not found" or "PATH (ADDRESS)". */
static bool note_line(char *line, struct mpi_use *use, struct problem *problem)
{
    char *address = strrchr(line, '('), *arrow = strstr(line, " => ");
    if (address && address > line) address[-1] = '\0';
    if (arrow) *arrow = '\0';
    return note_library(line, arrow ? arrow + strlen(" => ") : line, use, problem);
}

static bool ask_loader(const char *loader, const char *path, struct mpi_use *use, struct problem *problem)
{
    struct bytes listing = {0};
    bool fine = true;
    read_output_of((char *[]){(char *)loader, (char *)path, NULL}, "LD_TRACE_LOADED_OBJECTS=1", &listing);
    char *lines = blob_copy(bytes_blob(&listing));
    for (char *rest = lines; fine && rest;) fine = note_line(strsep(&rest, "\t\n"), use, problem);
    free(lines);
    bytes_free(&listing);
    return fine;
}

/* NULL unless it is an ELF file of our kind. The caller ends it with elf_end. */
static Elf *open_elf(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool usable = gelf_getclass(elf) == ELFCLASS64 && elf_cntl(elf, ELF_C_FDREAD) == 0;
    close(fd);
    if (usable) return elf;
    elf_end(elf);
    return NULL;
}

static struct blob contents_of(Elf *elf)
{
    size_t size = 0;
    const char *data = elf_rawfile(elf, &size);
    return (struct blob){(const void *)data, size};
}

/* Empty if there is none, or if it lies outside the file. */
static struct blob segment_of(Elf *elf, uint32_t type)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != type) continue;
        const Elf_Data *data =
            elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
        return data ? (struct blob){data->d_buf, data->d_size} : (struct blob){0};
    }
    return (struct blob){0};
}

/* The file's own, or ours for a library. NULL unless it is glibc's, since another would run the program. */
static char *loader_for(Elf *elf)
{
    Elf *self = open_elf("/proc/self/exe");
    struct blob name = segment_of(elf, PT_INTERP);
    char *loader = blob_copy(name.size ? name : segment_of(self, PT_INTERP));
    elf_end(self);
    if (loader && is_named(loader, "ld?(64|-linux*).so*")) return loader;
    free(loader);
    return NULL;
}

/* By the keys of their messages about a failed start, which `strip` leaves. The dollar stands for the end of
 * the string, so that this program does not match. */
static bool has_mpi_inside(struct blob file)
{
    static const char *const keys[] = {"**mpi_init$", "mpi_init:startup:internal-failure$"};
    for (size_t i = 0; i < COUNT(keys); i++) {
        char key[64];
        size_t size = (size_t)snprintf(key, sizeof key, "%s", keys[i]);
        *(volatile char *)&key[size - 1] = '\0';
        if (memmem(file.data, file.size, key, size)) return true;
    }
    return false;
}

bool find_mpi_of_elf(const char *path, struct mpi_use *use, struct problem *problem)
{
    char real[PATH_MAX]; /* $ORIGIN is the real file's folder */
    Elf *elf = realpath(path, real) ? open_elf(real) : NULL;
    if (!elf) return true;
    char *loader = segment_of(elf, PT_DYNAMIC).size ? loader_for(elf) : NULL;
    bool fine = !loader || ask_loader(loader, real, use, problem);
    if (!*use->soname && segment_of(elf, PT_LOAD).size && has_mpi_inside(contents_of(elf)))
        fine = FAIL(problem,
                    "%s has its MPI linked in statically, where Yonder cannot come between; link it "
                    "with the shared library",
                    path);
    free(loader);
    elf_end(elf);
    return fine;
}
