/* Where a compiler looks for the name in an #include. */
#pragma once

#include "client/program/includes/expand.h"
#include "client/program/includes/mirror.h"

/* One that was given to clCompileProgram. */
struct header {
    const char *name;
    struct text *text;
    struct header *next;
};

struct search {
    struct mirror *mirror;
    struct header *headers;
    const char *working_folder;
    struct bytes folders;      /* of -I, as `const char *` */
    bool has_foreign_folder;   /* an option names a folder that only the server may have */
    bool uses_working_folder;  /* something has been found there */
    bool needs_working_folder; /* it matters whether, and when, the compiler looks there by itself */
};

enum found_by { BY_NAME, BY_FOLDER };

/* A text and how it was found, which decides where its own names are looked for. The program's source has
 * neither a file nor a header. */
struct place {
    struct file *file;
    const struct header *header;
    const char *folder;
    enum found_by found_by;
    size_t next_folder; /* where #include_next goes on */
};

/* Returns false if there is no such folder. */
bool search_add_folder(struct search *search, const char *path);

/* Adds what the name stands for to the `struct place`s in `found`: several if compilers differ. Returns
 * whether it stands for anything. */
bool search_find(struct search *search, const struct place *includer, const struct file_name *name,
                 bool is_next, struct bytes *found);
