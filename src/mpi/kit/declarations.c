#include "mpi/kit/declarations.h"

#include "base/bytes.h"

#include <ctype.h>
#include <err.h>
#include <stdlib.h>

#define SPACE " \t\r\n"

static struct bytes found;

static bool is_letter(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static const char *word_end(const char *text)
{
    while (is_letter(*text)) text++;
    return text;
}

static char *copy_of(const char *start, const char *end)
{
    char *copy = strndup(start, (size_t)(end - start));
    if (!copy) errx(1, "out of memory");
    return copy;
}

static struct parameter parse_parameter(const char *text, const char *end)
{
    struct bytes type = {0};
    size_t words = 0, before_last = 0;
    bool ends_in_star = false;
    while ((text += strspn(text, SPACE)) < end && *text != '[') {
        int length = is_letter(*text) ? (int)(word_end(text) - text) : 1;
        before_last = type.size;
        bytes_printf(&type, "%s%.*s", type.size ? " " : "", length, text);
        words += strncmp(text, "const", (size_t)length) != 0 || length != strlen("const");
        ends_in_star = *text == '*';
        text += length;
    }
    if (type.failed) errx(1, "out of memory");
    bool is_named = words > 1 && !ends_in_star;
    const char *spelt = bytes_text(&type);
    struct parameter parameter = {copy_of(spelt, spelt + (is_named ? before_last : type.size)),
                                  copy_of(text, end)};
    bytes_free(&type);
    return parameter;
}

static void parse_parameters(const char *text, const char *end, struct function *function)
{
    while (text < end) {
        const char *next = text + strcspn(text, ",)");
        if (function->count == MOST_PARAMETERS) errx(1, "%s has too many parameters", function->name);
        function->parameters[function->count++] = parse_parameter(text, next);
        text = next + 1;
    }
    if (function->count == 1 && strcmp(function->parameters[0].type, "void") == 0) function->count = 0;
}

/* "RESULT NAME(PARAMETERS)", where `result` is the word before `name`. */
static void note_declaration(const char *result, const char *name)
{
    const char *open = word_end(name) + strspn(word_end(name), SPACE);
    if (*open != '(' || word_end(result) + strspn(word_end(result), SPACE) != name) return;
    const char *close = open + 1 + strcspn(open + 1, "().");
    if (*close != ')' || strncmp(result, "return", strlen("return")) == 0) return;
    struct function function = {copy_of(result, word_end(result)), copy_of(name + 1, word_end(name))};
    parse_parameters(open + 1, close, &function);
    bytes_put(&found, &function, sizeof function);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct function *)a)->name, ((const struct function *)b)->name);
}

static size_t sort_uniquely(struct function *functions, size_t count)
{
    size_t kept = 0;
    if (count) qsort(functions, count, sizeof *functions, by_name);
    for (size_t i = 0; i < count; i++)
        if (!kept || by_name(&functions[kept - 1], &functions[i]) != 0) functions[kept++] = functions[i];
    return kept;
}

const struct function *declarations_in(const char *source, size_t *count)
{
    const char *previous = NULL;
    for (const char *word = source; *word; word = is_letter(*word) ? word_end(word) : word + 1) {
        if (!is_letter(*word)) continue;
        bool is_profiled =
            strncmp(word, "PMPI_", strlen("PMPI_")) == 0 || strncmp(word, "PMPIX_", strlen("PMPIX_")) == 0;
        if (previous && is_profiled) note_declaration(previous, word);
        previous = word;
    }
    if (found.failed) errx(1, "out of memory");
    struct function *functions = (void *)found.data;
    *count = sort_uniquely(functions, found.size / sizeof *functions);
    return functions;
}
