#include "client/program/includes/search.h"

#include <limits.h>
#include <stdio.h>

struct query {
    struct search *search;
    const struct file_name *name;
    struct bytes *found;
    const struct file *first;
    bool is_found;
};

bool search_add_folder(struct search *search, const char *path)
{
    const char *folder = mirror_add_folder(search->mirror, path);
    for (size_t i = 0; i < ITEM_COUNT(const char *, search->folders); i++)
        if (ITEMS(const char *, search->folders)[i] == folder) return true;
    if (folder) bytes_put(&search->folders, &folder, sizeof folder);
    return folder != NULL;
}

static void add_place(struct query *query, struct place place)
{
    query->is_found = true;
    for (size_t i = 0; i < ITEM_COUNT(struct place, *query->found); i++) {
        const struct place *known = &ITEMS(struct place, *query->found)[i];
        if (known->file == place.file && known->header == place.header &&
            (place.header || strcmp(known->folder, place.folder) == 0))
            return;
    }
    bytes_put(query->found, &place, sizeof place);
}

/* Returns whether a search ends in this folder. */
static bool try_folder(struct query *query, const char *folder, enum found_by found_by, size_t next_folder)
{
    struct lookup lookup = mirror_add_file(query->search->mirror, folder, query->name->text);
    if (!lookup.file) return lookup.is_refused;
    query->search->uses_working_folder |= strcmp(folder, query->search->working_folder) == 0;
    add_place(query, (struct place){lookup.file, NULL, lookup.folder, found_by, next_folder});
    if (!query->first) query->first = lookup.file;
    query->search->needs_working_folder |= query->first != lookup.file;
    return true;
}

/* ---- Headers that are no files ---- */

/* Takes "." and ".." out of a relative path, in place. */
static void normalize(char *path)
{
    char *end = path;
    size_t length;
    for (const char *at = path; *(at += strspn(at, "/")); at += length) {
        length = strcspn(at, "/");
        if (length == 2 && strncmp(at, "..", 2) == 0 && end > path) {
            while (end > path && *--end != '/') continue;
        } else if (length != 1 || *at != '.') {
            if (end > path) *end++ = '/';
            end = (char *)memmove(end, at, length) + length;
        }
    }
    *end = '\0';
}

static bool try_headers(struct query *query, const char *beside)
{
    char wanted[PATH_MAX], given[PATH_MAX];
    const char *slash = strrchr(beside, '/');
    const struct header *header;
    snprintf(wanted, sizeof wanted, "%.*s/%s", slash ? (int)(slash - beside) : 0, beside, query->name->text);
    normalize(wanted);
    LL_FOREACH (query->search->headers, header) {
        snprintf(given, sizeof given, "%s", header->name);
        normalize(given);
        if (strcmp(wanted, given) != 0) continue;
        add_place(query, (struct place){.header = header, .found_by = BY_FOLDER});
        return true;
    }
    return false;
}

/* ---- The order ---- */

/* For a file with names in two folders, Clang used to look beside the first name that it met. */
static bool try_beside(struct query *query, const struct place *includer)
{
    if (includer->header) return try_headers(query, includer->header->name);
    bool ends = try_folder(query, includer->folder, BY_NAME, 0);
    if (strcmp(includer->folder, includer->file->first_folder) == 0) return ends;
    return try_folder(query, includer->file->first_folder, BY_NAME, 0) && ends;
}

/* PoCL looks in the working directory before every -I, and then skips an -I that names it. */
static void try_folders(struct query *query, size_t start, bool is_next)
{
    struct search *search = query->search;
    for (size_t i = start; i < ITEM_COUNT(const char *, search->folders); i++) {
        const char *folder = ITEMS(const char *, search->folders)[i];
        bool may_be_skipped = is_next && strcmp(folder, search->working_folder) == 0;
        if (may_be_skipped && start == 0) continue;
        if (try_folder(query, folder, BY_FOLDER, i + 1) && !may_be_skipped) return;
    }
}

static void try_all(struct query *query, const struct place *includer)
{
    struct search *search = query->search;
    bool is_source = !includer->file && !includer->header, is_quoted = !query->name->is_angled;
    if (is_quoted && !is_source && try_beside(query, includer)) return;
    bool is_header = search->headers && try_headers(query, "");
    /* From the server's own working directory, `..` could lead to a file of the server's. */
    search->needs_working_folder |= strstr(query->name->text, "..") != NULL;
    bool is_here = try_folder(query, search->working_folder, BY_FOLDER, 0);
    search->needs_working_folder |= is_here && is_header;
    if (!is_header && !(is_here && is_quoted && is_source)) try_folders(query, 0, false);
}

bool search_find(struct search *search, const struct place *includer, const struct file_name *name,
                 bool is_next, struct bytes *found)
{
    struct query query = {search, name, found};
    if (*name->text == '/') {
        if (search->headers && try_headers(&query, "")) return true;
        bool is_ours = try_folder(&query, "", BY_FOLDER, 0) || !search->has_foreign_folder;
        if (is_ours && name->slash) texts_redirect(search->mirror->texts, name->slash);
    } else if (is_next && includer->found_by == BY_FOLDER) {
        try_folders(&query, includer->next_folder, true);
    } else {
        try_all(&query, includer);
    }
    return query.is_found;
}
