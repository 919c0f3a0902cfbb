/* Which pages of this process have been written, by the kernel's write tracking: userfaultfd's asynchronous
 * protection and PAGEMAP_SCAN, from Linux 6.7. It needs no signal, and sees what system calls write too.
 * Where it is not to be had, every page counts as written each time. The caller serializes all calls. */
#pragma once

#include "base/intervals.h"

struct page_watch {
    struct interval addresses;
    bool is_protected; /* otherwise the kernel tells nothing of it */
    /* Gets offsets that may have been written since the last scan. Another watch's scan may call it, too. */
    void (*written)(struct page_watch *watch, struct range offsets);
};

/* Opens the kernel's interfaces ahead of need, for a process that is about to be confined. */
void page_watches_prepare(void);

enum watched_memory {
    WATCH_PRIVATE, /* the caller has mapped it */
    WATCH_FOREIGN, /* it may be shared with other processes or a file, whose writes the kernel does not see */
    WATCH_BLIND,   /* a device may write to it */
};

/* All that is not zero by now is reported as written, at once or at the first scan. `written` must be set. */
void page_watch_start(struct page_watch *watch, struct range addresses, enum watched_memory kind);
void page_watch_stop(struct page_watch *watch);

bool page_watches_overlap(struct range addresses);

/* Reports what has been written in some watches. Neighbours that are added in the order of their addresses
 * share a system call. It starts zeroed. */
struct page_scan {
    struct range run;
    enum { SCAN_NEW, SCAN_PAGES, SCAN_ALL } state;
};

void page_scan_add(struct page_scan *scan, struct page_watch *watch, struct range offsets);
void page_scan_finish(struct page_scan *scan);
