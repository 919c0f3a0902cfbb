/* CCI_DEBUG's log: lines of the form cci:PID:text on standard error. */
#pragma once

enum debug_topic {
    DEBUG_MEM = 1 << 0,
    DEBUG_MSG = 1 << 1,
    DEBUG_PEER = 1 << 2,
    DEBUG_CONN = 1 << 3,
    DEBUG_ERR = 1 << 4,
    DEBUG_FUNC = 1 << 5,
    DEBUG_INFO = 1 << 6,
    DEBUG_WARN = 1 << 7,
    DEBUG_CTP = 1 << 8,
    DEBUG_EP = 1 << 9,
};

extern unsigned debug_topics;

/* Reads CCI_DEBUG. */
void debug_start(void);
void debug_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define DEBUG(topic, ...) (debug_topics & DEBUG_##topic ? debug_print(__VA_ARGS__) : (void)0)
