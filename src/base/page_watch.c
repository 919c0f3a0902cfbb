#include "base/page_watch.h"

#include "base/bytes.h"
#include "base/containers.h"
#include "base/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's interface, which older headers lack: see PAGEMAP_SCAN(2const). */
struct scan_request {
    uint64_t size, flags, start, end, walk_end, runs, room, most_pages;
    uint64_t inverted, all_of, any_of, returned;
};

struct page_run {
    uint64_t start, end, categories;
};

#define SCAN_PAGEMAP _IOWR('f', 16, struct scan_request)

enum { PROTECT_FOUND = 1 << 0 };
enum { PAGE_WRITTEN = 1 << 1, PAGE_SHARED = 1 << 2, PAGE_PRESENT = 1 << 3 };
enum { FEATURE_UNPOPULATED = 1 << 13, FEATURE_ASYNCHRONOUS = 1 << 15 };

/* Comparing less costs no more than the system calls. */
enum { SMALLEST_FOREIGN = 128 << 10 };
enum { WIDEST_GAP = 64 << 20, RUNS_AT_ONCE = 256 };

static struct {
    bool is_tried, is_open;
    int faults, pagemap, status;
} kernel;

static struct intervals watches;

static struct page_watch *watch_of(struct interval *addresses)
{
    return CONTAINER_OF(addresses, struct page_watch, addresses);
}

static struct range pages_of(struct range addresses)
{
    const size_t page = (size_t)getpagesize();
    return (struct range){addresses.start / page * page, roundup(addresses.end, page)};
}

static void report(struct page_watch *watch, struct range addresses)
{
    const struct range own = watch->addresses.range, common = range_common(own, addresses);
    if (!range_empty(common))
        watch->written(watch, (struct range){common.start - own.start, common.end - own.start});
}

static void report_to_all(struct range addresses)
{
    FOR_EACH_OVERLAPPING (each, &watches, addresses) report(watch_of(each), addresses);
}

/* ---- The kernel ---- */

static void close_kernel(void)
{
    const int fds[] = {kernel.faults, kernel.pagemap, kernel.status};
    for (size_t i = 0; i < COUNT(fds); i++)
        if (fds[i] >= 0) close(fds[i]);
    kernel.is_open = false;
}

/* The descriptors speak of the parent's memory. */
static void after_fork(void)
{
    if (kernel.is_open) close_kernel();
}

void page_watches_prepare(void)
{
    if (kernel.is_tried || !shortcut_enabled(SHORTCUT_WATCH)) return;
    struct uffdio_api api = {UFFD_API, FEATURE_UNPOPULATED | FEATURE_ASYNCHRONOUS};
    kernel.is_tried = true;
    kernel.faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
    kernel.pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    kernel.status = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    kernel.is_open = kernel.faults >= 0 && kernel.pagemap >= 0 && kernel.status >= 0 &&
                     ioctl(kernel.faults, UFFDIO_API, &api) == 0 &&
                     pthread_atfork(NULL, NULL, after_fork) == 0;
    if (kernel.is_open) return;
    log_debug("the kernel does not track written pages, so they are found by comparing: %s", strerror(errno));
    close_kernel();
}

/* Hands the pages of a category to `found`, and on an error all that are left. Returns whether there was any.
 */
static bool find_pages(struct range pages, uint64_t category, uint64_t flags, void (*found)(struct range))
{
    struct page_run runs[RUNS_AT_ONCE] = {0};
    bool has_any = false;
    while (!range_empty(pages)) {
        struct scan_request request = {
            sizeof request,          flags,       pages.start,        pages.end,
            .runs = (uintptr_t)runs, COUNT(runs), .all_of = category, .returned = category};
        const int count = ioctl(kernel.pagemap, SCAN_PAGEMAP, &request);
        if (count < 0) {
            if (found) found(pages);
            return true;
        }
        has_any |= count > 0;
        if (!found && has_any) break;
        for (int i = 0; i < count; i++) found((struct range){runs[i].start, runs[i].end});
        pages.start = request.walk_end;
    }
    return has_any;
}

/* A network card writes to pages that were pinned for it without a fault. MPI keeps its buffers pinned. */
static bool has_pinned_pages(void)
{
    static const char label[] = "\nVmPin:";
    char text[4096];
    const ssize_t size = pread(kernel.status, text, sizeof text - 1, 0);
    text[MAX(size, 0)] = '\0';
    const char *line = strstr(text, label);
    return !line || strtoul(line + strlen(label), NULL, 10) > 0;
}

/* ---- Starting and stopping ---- */

/* A page shows that it is shared only once it is there. */
static bool is_private(struct range pages)
{
    enum { POPULATE_READ = 22 };
    return syscall(SYS_madvise, pages.start, range_size(pages), POPULATE_READ) == 0 &&
           !find_pages(pages, PAGE_SHARED, 0, NULL);
}

static bool protect(struct range pages)
{
    const struct uffdio_range range = {pages.start, range_size(pages)};
    return ioctl(kernel.faults, UFFDIO_REGISTER, &(struct uffdio_register){range, UFFDIO_REGISTER_MODE_WP}) ==
               0 &&
           ioctl(kernel.faults, UFFDIO_WRITEPROTECT,
                 &(struct uffdio_writeprotect){range, UFFDIO_WRITEPROTECT_MODE_WP}) == 0;
}

void page_watch_start(struct page_watch *watch, struct range addresses, enum watched_memory kind)
{
    const struct range pages = pages_of(addresses);
    const bool pays =
        kind == WATCH_PRIVATE || (kind == WATCH_FOREIGN && range_size(addresses) >= SMALLEST_FOREIGN);
    if (pays) page_watches_prepare();
    watch->is_protected =
        pays && kernel.is_open && (kind == WATCH_PRIVATE || is_private(pages)) && protect(pages);
    intervals_add(&watches, &watch->addresses, addresses);
    /* Other watches of these pages have just lost what the kernel knew. */
    if (watch->is_protected && kind == WATCH_PRIVATE)
        find_pages(pages, PAGE_PRESENT, 0, report_to_all);
    else
        report_to_all(watch->is_protected ? pages : addresses);
}

static void unprotect(struct range pages)
{
    if (!range_empty(pages))
        ioctl(kernel.faults, UFFDIO_UNREGISTER, &(struct uffdio_range){pages.start, range_size(pages)});
}

void page_watch_stop(struct page_watch *watch)
{
    struct range pages = pages_of(watch->addresses.range);
    const bool was_protected = watch->is_protected && kernel.is_open;
    intervals_remove(&watches, &watch->addresses);
    watch->is_protected = false;
    if (!was_protected) return;
    const struct range all = pages;
    FOR_EACH_OVERLAPPING (each, &watches, all) {
        const struct range kept = pages_of(each->range);
        if (!watch_of(each)->is_protected) continue;
        unprotect((struct range){pages.start, kept.start});
        pages.start = MAX(pages.start, kept.end);
    }
    unprotect(pages);
}

bool page_watches_overlap(struct range addresses)
{
    return intervals_overlap(&watches, addresses);
}

/* ---- Scanning ---- */

/* What was pinned at the last scan may have been written since, unseen. */
static void begin(struct page_scan *scan)
{
    static bool had_pins;
    scan->state = !kernel.is_open || has_pinned_pages() ? SCAN_ALL : SCAN_PAGES;
    if (had_pins && scan->state == SCAN_PAGES) report_to_all((struct range){0, SIZE_MAX});
    had_pins = scan->state == SCAN_ALL;
}

void page_scan_add(struct page_scan *scan, struct page_watch *watch, struct range offsets)
{
    if (watch->is_protected && scan->state == SCAN_NEW) begin(scan);
    if (!watch->is_protected || scan->state == SCAN_ALL) {
        watch->written(watch, offsets);
        return;
    }
    const size_t base = watch->addresses.range.start;
    const struct range pages = pages_of((struct range){base + offsets.start, base + offsets.end});
    if (range_empty(scan->run) || pages.start < scan->run.end || pages.start - scan->run.end > WIDEST_GAP) {
        page_scan_finish(scan);
        scan->run = pages;
    }
    scan->run.end = pages.end;
}

void page_scan_finish(struct page_scan *scan)
{
    find_pages(scan->run, PAGE_WRITTEN, PROTECT_FOUND, report_to_all);
    scan->run = (struct range){0};
}
