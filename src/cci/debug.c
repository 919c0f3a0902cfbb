#include "cci/debug.h"

#include "base/settings.h"
#include "base/words.h"

#include <stdio.h>
#include <unistd.h>

/* In the order of their bits. */
static const char *const topic_names[] = {"mem",  "msg",  "peer", "conn", "err",
                                          "func", "info", "warn", "ctp",  "ep"};

unsigned debug_topics;

static unsigned topics_named(struct blob word)
{
    int found = word_find(word, topic_names, COUNT(topic_names));
    if (found >= 0) return 1U << found;
    return word_find(word, &(const char *){"all"}, 1) == 0 ? ~0U : 0;
}

void debug_start(void)
{
    debug_topics = settings()->log_level == LOG_OFF ? 0 : DEBUG_ERR | DEBUG_WARN;
    const char *text = setting_text("CCI_DEBUG");
    for (struct blob word; text && word_next(&text, ", ", &word);) {
        unsigned topics = topics_named(word);
        if (!topics)
            DEBUG(WARN,
                  "CCI_DEBUG has '%.*s'; choose from mem, msg, peer, conn, err, func, info, warn, ctp, ep "
                  "and all",
                  (int)word.size, (const char *)word.data);
        debug_topics |= topics;
    }
}

void debug_print(const char *format, ...)
{
    char prefix[24];
    snprintf(prefix, sizeof prefix, "cci:%d:", (int)getpid());
    va_list arguments;
    va_start(arguments, format);
    log_line(prefix, format, arguments);
    va_end(arguments);
}
