#include "cci/debug.h"

#include "base/bytes.h"
#include "base/settings.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

/* In the order of their bits. */
static const char *const topic_names[] = {"mem",  "msg",  "peer", "conn", "err",
                                          "func", "info", "warn", "ctp",  "ep"};

unsigned debug_topics;

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

static unsigned topics_named(const char *text, size_t length)
{
    for (size_t i = 0; i < COUNT(topic_names); i++)
        if (is_word(text, length, topic_names[i])) return 1U << i;
    return is_word(text, length, "all") ? ~0U : 0;
}

void debug_start(void)
{
    debug_topics = settings()->log_level == LOG_OFF ? 0 : DEBUG_ERR | DEBUG_WARN;
    const char *text = setting_text("CCI_DEBUG");
    while (text && *(text += strspn(text, ", "))) {
        size_t length = strcspn(text, ", ");
        unsigned topics = topics_named(text, length);
        if (!topics)
            DEBUG(WARN,
                  "CCI_DEBUG has '%.*s'; choose from mem, msg, peer, conn, err, func, info, warn, ctp, ep "
                  "and all",
                  (int)length, text);
        debug_topics |= topics;
        text += length;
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
