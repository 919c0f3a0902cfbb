#include "base/dcl_log.h"

#include "base/bytes.h"
#include "base/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

static enum log_level chosen_level(void)
{
    static const char *const names[] = {"ERROR", "WARNING", "INFO", "DEBUG", "VERBOSE"};
    const char *chosen = setting_text("DCL_LOG_LEVEL");
    for (size_t i = 0; chosen && i < COUNT(names); i++)
        if (strcmp(chosen, names[i]) == 0) return (enum log_level)(LOG_ERROR + i);
    return !chosen && setting_text("YONDER_LOG") ? settings()->log_level : LOG_INFO;
}

void dcl_log_start(const char *name)
{
    if (settings()->log_level == LOG_OFF) return;
    struct log_route route = {chosen_level(), -1};
    if (!secure_getenv("DCL_LOG_TO_CONSOLE")) {
        struct bytes path = {0};
        bytes_printf(&path, "dcl_%s.log", name);
        route.file =
            open(bytes_text(&path), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (route.file < 0)
            log_warning("cannot write %s: %s; logging here instead", bytes_text(&path), strerror(errno));
        bytes_free(&path);
    }
    log_route = route;
}
