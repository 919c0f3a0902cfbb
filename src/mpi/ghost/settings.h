/* Casper's environment variables, and those that replace its build switches. */
#pragma once

#include "base/log.h"

#include <stdint.h>

/* Of the lists in Casper's variables and info keys. */
#define LIST_SEPARATORS "|,; "

enum verbosity {
    VERBOSE_ERR = 1 << 0,
    VERBOSE_WARN = 1 << 1,
    VERBOSE_CONF_G = 1 << 2,
    VERBOSE_CONF_WIN = 1 << 3,
    VERBOSE_CONF_COMM = 1 << 4,
    VERBOSE_INFO = 1 << 5,
};

enum topology_domain { DOMAIN_MACHINE, DOMAIN_NUMA, DOMAIN_SOCKET };
enum balance { BALANCE_RANDOM, BALANCE_OPERATIONS, BALANCE_BYTES };

struct ghost_settings {
    int ghosts;                   /* CSP_NG */
    bool serve_rma, serve_pt2pt;  /* CSP_ASYNC_MODE */
    bool async_windows;           /* CSP_ASYNC_CONFIG */
    unsigned verbose;             /* CSP_VERBOSE */
    enum topology_domain domain;  /* CSP_TOPO */
    int64_t least_offloaded_size; /* CSP_OFFLOAD_MIN_MSGSZ */
    int queue_cells;              /* CSP_OFFLOAD_SHMQ_NCELLS */
    bool balances;                /* CSP_RUNTIME_LOAD, or either of the next two being set */
    enum balance balance;         /* CSP_RUMTIME_LOAD_OPT, also when spelt right */
    bool forces_locks;            /* CSP_RUNTIME_LOAD_LOCK */
    bool profiles;                /* CSP_PROFILE; on by default under the verbosity `info` */
    bool checks_rma;              /* CSP_RMA_ERR_CHECK; on by default */
    struct problem problem;       /* the first bad value; or empty */
};

const struct ghost_settings *ghost_settings(void);

/* One line on standard error, if CSP_VERBOSE asks for that kind. */
void ghost_say(enum verbosity kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
