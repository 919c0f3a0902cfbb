#include "client/program/includes/mirror.h"

#include "wire/mirror.h"
#include "wire/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { LARGEST_TOTAL = 192 << 20, STEPS_PER_SYSTEM_CALL = 32 };

/* In place of a file that only __has_include has named. */
#define WITHHELD "#error Yonder did not send this file, since it saw no live #include of it\n"
#define PADDING "/.yonder-up"
#define EMPTY "/.yonder-empty"

enum entry_kind { DIRECTORY, SYMBOLIC_LINK, LOOKUP };

struct entry {
    enum entry_kind kind;
    const char *target;
    struct lookup lookup;
    UT_hash_handle hh;
    char path[];
};

static struct pool *pool_of(const struct mirror *mirror)
{
    return mirror->texts->symbols->pool;
}

static const char *keep(struct mirror *mirror, const char *path)
{
    return pool_copy(pool_of(mirror), (struct blob){path, strlen(path)});
}

static struct entry *add_entry(struct mirror *mirror, enum entry_kind kind, const char *path,
                               const char *target)
{
    struct entry *entry, **table = kind == LOOKUP ? &mirror->lookups : &mirror->entries;
    size_t length = strlen(path);
    HASH_FIND(hh, *table, path, length, entry);
    if (entry || !(entry = pool_take(pool_of(mirror), sizeof *entry + length + 1))) return entry;
    *entry = (struct entry){kind, target ? keep(mirror, target) : NULL};
    memcpy(entry->path, path, length + 1);
    HASH_ADD_KEYPTR(hh, *table, entry->path, length, entry);
    pool_of(mirror)->failed |= !entry->hh.tbl;
    return entry;
}

/* ---- Paths. The root's is empty here. ---- */

/* Steps from the folder `real` to one of its entries. */
static bool descend(struct mirror *mirror, char real[PATH_MAX], const char *name, size_t length)
{
    char target[PATH_MAX];
    struct stat status;
    size_t used = strlen(real);
    if (used + length + 2 > PATH_MAX || !pool_spend(pool_of(mirror), STEPS_PER_SYSTEM_CALL)) return false;
    snprintf(real + used, PATH_MAX - used, "/%.*s", (int)length, name);
    if (lstat(real, &status) != 0) return false;
    if (!S_ISLNK(status.st_mode)) return true;
    if (!realpath(real, target)) return false;
    add_entry(mirror, SYMBOLIC_LINK, real, target);
    snprintf(real, PATH_MAX, "%s", target[1] ? target : "");
    return true;
}

/* Follows `path` as the kernel does, and adds what it passes. */
static bool trace(struct mirror *mirror, const char *path, char real[PATH_MAX], const char **folder)
{
    unsigned above_root = 0;
    *real = '\0';
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (!path[length]) *folder = keep(mirror, real);
        if (length == 1 && *path == '.') continue;
        if (length != 2 || strncmp(path, "..", 2) != 0) {
            if (!descend(mirror, real, path, length)) return false;
            above_root = 0;
        } else if (*real) {
            add_entry(mirror, DIRECTORY, real, NULL);
            *strrchr(real, '/') = '\0';
        } else if (++above_root > mirror->overshoot) {
            mirror->overshoot = above_root;
        }
    }
    return *folder != NULL;
}

const char *mirror_add_folder(struct mirror *mirror, const char *path)
{
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(path, real) || stat(real, &status) != 0 || !S_ISDIR(status.st_mode)) return NULL;
    const struct entry *entry = add_entry(mirror, DIRECTORY, real, NULL);
    return entry ? entry->path : NULL;
}

const char *mirror_find_working_folder(struct mirror *mirror)
{
    char real[PATH_MAX];
    return keep(mirror, realpath(".", real) ? real : EMPTY);
}

const char *mirror_add_working_folder(struct mirror *mirror, const char *folder)
{
    char link[PATH_MAX + sizeof MIRROR_ROOT];
    if (!folder) folder = EMPTY;
    snprintf(link, sizeof link, "%s/" MIRROR_ROOT, folder[1] ? folder : "");
    add_entry(mirror, DIRECTORY, folder, NULL);
    add_entry(mirror, SYMBOLIC_LINK, link, "/");
    return folder;
}

/* ---- Files ---- */

static struct file *file_at(struct mirror *mirror, const char *real, const char *folder,
                            const struct stat *status)
{
    char id[40];
    struct file *file;
    snprintf(id, sizeof id, "%jx:%jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    HASH_FIND_STR(mirror->files, id, file);
    /* To a compiler, a symbolic link is as good as a hard one. */
    if (file && strcmp(file->path, real) != 0) add_entry(mirror, SYMBOLIC_LINK, real, file->path);
    if (file || !(file = pool_take(pool_of(mirror), sizeof *file))) return file;
    *file = (struct file){keep(mirror, id), keep(mirror, real), folder};
    if (!file->id || !file->path) return NULL;
    HASH_ADD_KEYPTR(hh, mirror->files, file->id, strlen(id), file);
    pool_of(mirror)->failed |= !file->hh.tbl;
    return file;
}

static struct lookup look_up(struct mirror *mirror, const char *path)
{
    char real[PATH_MAX];
    struct stat status;
    struct lookup lookup = {0};
    if (stat(path, &status) != 0) return (struct lookup){.is_refused = errno != ENOENT && errno != ENOTDIR};
    if (S_ISDIR(status.st_mode)) return lookup;
    bool is_dev_null = S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
    if ((S_ISREG(status.st_mode) || is_dev_null) && access(path, R_OK) == 0 &&
        trace(mirror, path, real, &lookup.folder))
        lookup.file = file_at(mirror, real, lookup.folder, &status);
    lookup.is_refused = !lookup.file;
    return lookup;
}

struct lookup mirror_add_file(struct mirror *mirror, const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct entry *entry;
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    if (length >= PATH_MAX || !pool_spend(pool_of(mirror), 1 + (size_t)length / 16))
        return (struct lookup){0};
    HASH_FIND_STR(mirror->lookups, path, entry);
    if (!entry && pool_spend(pool_of(mirror), STEPS_PER_SYSTEM_CALL) &&
        (entry = add_entry(mirror, LOOKUP, path, NULL)))
        entry->lookup = look_up(mirror, path);
    return entry ? entry->lookup : (struct lookup){0};
}

struct text *mirror_read(struct mirror *mirror, struct file *file)
{
    if (file->text) return file->text;
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) return NULL;
    struct bytes content = {0};
    if (bytes_read_file(&content, fd, LARGEST_TOTAL - mirror->total_size))
        file->text = text_parse(mirror->texts, bytes_blob(&content));
    else
        pool_of(mirror)->failed |= errno == EFBIG;
    if (file->text) mirror->total_size += content.size;
    close(fd);
    pool_drop(pool_of(mirror), &content);
    return file->text;
}

/* ---- Records ----
 *
 * Here `..` in the root is the root. Where a name relies on that, the files lie some folders deep in the
 * mirror, and each of those has links to them. */

static const char *padded(struct bytes *text, unsigned depth, const char *path, size_t length)
{
    text->size = 0;
    while (depth--) bytes_printf(text, PADDING);
    bytes_printf(text, "%.*s", (int)length, path);
    return bytes_text(text);
}

static void put_entry(const struct mirror *mirror, const struct entry *entry, unsigned depth,
                      struct bytes *out)
{
    struct bytes buffers[2] = {0};
    const char *path = padded(&buffers[0], depth, entry->path, strlen(entry->path));
    const char *target =
        entry->target ? padded(&buffers[1], mirror->overshoot, entry->target, strlen(entry->target)) : "";
    if (entry->kind == DIRECTORY) WIRE_PUT(out, directory, path);
    if (entry->kind == SYMBOLIC_LINK) WIRE_PUT(out, symbolic_link, path, target);
    pool_drop(pool_of(mirror), &buffers[0]);
    pool_drop(pool_of(mirror), &buffers[1]);
}

static void put_entries(const struct mirror *mirror, enum entry_kind kind, struct bytes *out)
{
    for (const struct entry *entry = mirror->entries; entry; entry = entry->hh.next)
        if (entry->kind == kind) put_entry(mirror, entry, mirror->overshoot, out);
}

static void put_file(const struct mirror *mirror, const struct file *file, struct bytes *out)
{
    struct bytes path = {0}, content = {0};
    if (file->text)
        texts_write(mirror->texts, (struct blob){file->text->content, file->text->size}, &content);
    else
        bytes_printf(&content, WITHHELD);
    WIRE_PUT(out, file, padded(&path, mirror->overshoot, file->path, strlen(file->path)),
             bytes_blob(&content));
    pool_drop(pool_of(mirror), &path);
    pool_drop(pool_of(mirror), &content);
}

/* Links the first part of `path` into each folder of the padding, unless `done` has it. */
static void put_padding_links(const struct mirror *mirror, const char *path, struct mirror *done,
                              struct bytes *out)
{
    char top[PATH_MAX];
    snprintf(top, sizeof top, "/%.*s", (int)strcspn(path + 1, "/"), path + 1);
    unsigned count = HASH_COUNT(done->entries);
    const struct entry *link = top[1] ? add_entry(done, SYMBOLIC_LINK, top, top) : NULL;
    if (!link || HASH_COUNT(done->entries) == count) return;
    for (unsigned depth = 0; depth < mirror->overshoot; depth++) put_entry(mirror, link, depth, out);
}

void mirror_put_records(const struct mirror *mirror, struct bytes *out)
{
    put_entries(mirror, DIRECTORY, out);
    for (const struct file *file = mirror->files; file; file = file->hh.next) put_file(mirror, file, out);
    put_entries(mirror, SYMBOLIC_LINK, out);
    if (!mirror->overshoot) return;
    struct mirror done = {mirror->texts};
    for (const struct file *file = mirror->files; file; file = file->hh.next)
        put_padding_links(mirror, file->path, &done, out);
    for (const struct entry *entry = mirror->entries; entry; entry = entry->hh.next)
        put_padding_links(mirror, entry->path, &done, out);
    mirror_free(&done);
}

void mirror_free(struct mirror *mirror)
{
    HASH_CLEAR(hh, mirror->files);
    HASH_CLEAR(hh, mirror->entries);
    HASH_CLEAR(hh, mirror->lookups);
}
