#include "client/program/includes/includes.h"

#include "client/program/includes/options.h"
#include "client/program/includes/walk.h"
#include "wire/wire.h"

struct scan {
    struct pool pool;
    struct symbols symbols;
    struct texts texts;
    struct mirror mirror;
    struct search search;
    struct options options;
    struct walk walk;
};

static void add_headers(struct scan *scan, struct blob records)
{
    struct cursor in = cursor_over(records);
    struct header **end = &scan->search.headers;
    for (struct wire_header given;
         wire_get_header(&in, &given) && (*end = pool_take(&scan->pool, sizeof **end)); end = &(*end)->next)
        **end = (struct header){given.name, text_parse(&scan->texts, given.source)};
}

static void put_headers(struct scan *scan, struct bytes *out)
{
    const struct header *header;
    LL_FOREACH (scan->search.headers, header) {
        struct bytes content = {0};
        texts_write(&scan->texts, (struct blob){header->text->content, header->text->size}, &content);
        WIRE_PUT(out, header, header->name, bytes_blob(&content));
        pool_drop(&scan->pool, &content);
    }
}

/* The working directory is one more folder to search: the first, unless the compiler is to work in it. Its
 * name is left out where it does not matter, since caches go by these records. */
static void put_folders(const struct search *search, struct bytes *out)
{
    const bool matters = search->uses_working_folder || search->needs_working_folder;
    const char *working_folder =
        mirror_add_working_folder(search->mirror, matters ? search->working_folder : NULL);
    uint32_t count = (uint32_t)ITEM_COUNT(const char *, search->folders);
    if (search->needs_working_folder)
        WIRE_PUT(out, working_folder, count);
    else
        WIRE_PUT(out, folder, working_folder);
    for (uint32_t i = 0; i < count; i++) WIRE_PUT(out, folder, ITEMS(const char *, search->folders)[i]);
    if (search->needs_working_folder) WIRE_PUT(out, folder, working_folder);
}

static void put_sources(struct scan *scan, const struct text *source, struct sources *sources)
{
    bytes_clear(&sources->options);
    options_write(&scan->options, &scan->texts, &sources->options);
    texts_write(&scan->texts, (struct blob){source->content, source->size}, &sources->main);
    put_headers(scan, &sources->records);
    sources->are_partial = scan->walk.has_missed;
    if (!scan->mirror.files && !scan->walk.has_missed) return;
    put_folders(&scan->search, &sources->records);
    mirror_put_records(&scan->mirror, &sources->records);
}

static void collect(struct scan *scan, struct sources *sources, const char *code, struct blob headers)
{
    struct text *source = text_parse(&scan->texts, (struct blob){code, strlen(code)});
    add_headers(scan, headers);
    scan->search.working_folder = mirror_find_working_folder(&scan->mirror);
    if (scan->pool.failed) return;
    options_read(&scan->options, &scan->search, bytes_blob(&sources->options));
    if (scan->pool.failed) return;
    for (size_t i = 0; i < ITEM_COUNT(struct file_name, scan->options.forced); i++)
        walk_forced(&scan->walk, &ITEMS(struct file_name, scan->options.forced)[i]);
    walk_source(&scan->walk, source);
    texts_guard_dead_branches(&scan->texts);
    if (!scan->pool.failed) put_sources(scan, source, sources);
}

void includes_collect(struct sources *sources, const char *source, struct blob headers)
{
    struct scan scan = {.symbols = {&scan.pool},
                        .texts = {&scan.symbols},
                        .mirror = {&scan.texts},
                        .search = {&scan.mirror},
                        .walk = {&scan.symbols, &scan.search}};
    scan.symbols.unseen = symbol_without_name(&scan.symbols);
    if (scan.symbols.unseen) collect(&scan, sources, source, headers);
    options_free(&scan.options, &scan.pool);
    pool_drop(&scan.pool, &scan.search.folders);
    mirror_free(&scan.mirror);
    texts_free(&scan.texts);
    symbols_free(&scan.symbols);
    sources->records.failed |= scan.pool.failed;
    pool_free(&scan.pool);
}

void sources_free(struct sources *sources)
{
    bytes_free(&sources->options);
    bytes_free(&sources->main);
    bytes_free(&sources->records);
}
