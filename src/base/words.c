#include "base/words.h"

#include <strings.h>

bool word_next(const char **list, const char *separators, struct blob *word)
{
    *list += strspn(*list, separators);
    *word = (struct blob){*list, strcspn(*list, separators)};
    *list += word->size;
    return word->size > 0;
}

int word_find(struct blob word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == word.size && strncasecmp(word.data, words[i], word.size) == 0) return (int)i;
    return -1;
}

bool word_to_switch(const char *text, bool *value)
{
    static const char *const words[] = {"0", "1", "off", "on", "no", "yes", "false", "true"};
    int found = word_find(word_of(text), words, COUNT(words));
    if (found >= 0) *value = found % 2;
    return found >= 0;
}
