/* The part of this machine's file system that a build needs: its files, and the links and folders on the way
 * to them. In a copy of just these, each name leads where it does here. */
#pragma once

#include "client/program/includes/text.h"

/* One for all the names of a file. */
struct file {
    const char *id;           /* its device and inode */
    const char *path;         /* without links */
    const char *first_folder; /* of the name under which it was first found */
    struct text *text;        /* NULL while only its existence matters */
    UT_hash_handle hh;
};

struct lookup {
    struct file *file;  /* NULL if there is none */
    const char *folder; /* of the name, without links */
    bool is_refused;    /* there is something that cannot be read, at which a compiler stops */
};

struct mirror {
    struct texts *texts;
    struct file *files;
    struct entry *entries, *lookups;
    size_t total_size;
    unsigned overshoot; /* how far `..` has led above the root */
};

/* Returns the folder's path without links, or NULL if there is no such folder. */
const char *mirror_add_folder(struct mirror *mirror, const char *path);
/* The working directory's path without links. NULL without memory. */
const char *mirror_find_working_folder(struct mirror *mirror);
/* Adds that, or for NULL an empty folder in its place, and returns it. Absolute names are found through it
 * too. */
const char *mirror_add_working_folder(struct mirror *mirror, const char *folder);
/* Adds the file, but not yet its content. `folder` is absolute, or empty before an absolute name. */
struct lookup mirror_add_file(struct mirror *mirror, const char *folder, const char *name);
/* Adds the content. Returns NULL if that cannot be read. */
struct text *mirror_read(struct mirror *mirror, struct file *file);

/* Appends directory* file* symbolic_link*. */
void mirror_put_records(const struct mirror *mirror, struct bytes *out);
void mirror_free(struct mirror *mirror);
