#include "base/page_watch.h"
#include "unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGES = 1200 }; /* every second one makes more runs than one system call gives */

static size_t page;

struct watched {
    struct page_watch watch;
    bool is_written[PAGES];
};

static void note(struct page_watch *watch, struct range offsets)
{
    for (size_t i = offsets.start / page; i * page < offsets.end; i++)
        ((struct watched *)watch)->is_written[i] = true;
}

static char *map_pages(int kind)
{
    char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
    return memory;
}

static void start(struct watched *watched, const char *memory, enum watched_memory kind)
{
    *watched = (struct watched){.watch.written = note};
    page_watch_start(&watched->watch, (struct range){(uintptr_t)memory, (uintptr_t)memory + PAGES * page},
                     kind);
}

/* How many pages have been reported since the last call. */
static size_t scan(struct watched *watched)
{
    struct page_scan scan = {0};
    size_t count = 0;
    page_scan_add(&scan, &watched->watch, (struct range){0, PAGES * page});
    page_scan_finish(&scan);
    for (size_t i = 0; i < PAGES; i++) count += watched->is_written[i];
    memset(watched->is_written, 0, sizeof watched->is_written);
    return count;
}

static void start_protected(struct watched *watched, const char *memory, enum watched_memory kind)
{
    start(watched, memory, kind);
    if (watched->watch.is_protected) return;
    page_watch_stop(&watched->watch);
    print_message("needs the write tracking of Linux 6.7\n");
    skip();
}

TEST(only_written_pages_are_reported_and_only_once)
{
    struct watched watched;
    char *memory = map_pages(MAP_PRIVATE);
    memory[3 * page] = 1;
    start_protected(&watched, memory, WATCH_PRIVATE);
    assert_true(watched.is_written[3]);
    assert_int_equal(scan(&watched), 1);
    assert_int_equal(((volatile char *)memory)[7 * page], 0);
    assert_int_equal(scan(&watched), 0);
    for (size_t i = 0; i < PAGES; i += 2) memory[i * page] = 1;
    assert_int_equal(scan(&watched), PAGES / 2);
    assert_int_equal(scan(&watched), 0);
    page_watch_stop(&watched.watch);
}

TEST(a_system_call_writes_too)
{
    struct watched watched;
    char *memory = map_pages(MAP_PRIVATE);
    start_protected(&watched, memory, WATCH_PRIVATE);
    const int zeros = open("/dev/zero", O_RDONLY);
    assert_int_equal(read(zeros, memory + page - 1, 2), 2);
    close(zeros);
    assert_int_equal(scan(&watched), 2);
    page_watch_stop(&watched.watch);
}

TEST(watches_of_the_same_pages_miss_nothing)
{
    struct watched first, second;
    char *memory = map_pages(MAP_PRIVATE);
    start_protected(&first, memory, WATCH_FOREIGN);
    start_protected(&second, memory, WATCH_FOREIGN);
    assert_int_equal(scan(&first) + scan(&second), 2 * PAGES);
    memory[0] = 1;
    assert_int_equal(scan(&first), 1);
    assert_int_equal(scan(&second), 1);
    page_watch_stop(&first.watch);
    memory[0] = 2;
    assert_int_equal(scan(&second), 1);
    page_watch_stop(&second.watch);
    assert_false(page_watches_overlap((struct range){0, SIZE_MAX}));
}

TEST(what_others_may_write_always_counts_as_written)
{
    struct watched shared, blind;
    start(&shared, map_pages(MAP_SHARED), WATCH_FOREIGN);
    start(&blind, map_pages(MAP_PRIVATE), WATCH_BLIND);
    for (int turn = 0; turn < 2; turn++) assert_int_equal(scan(&shared) + scan(&blind), 2 * PAGES);
    page_watch_stop(&shared.watch);
    page_watch_stop(&blind.watch);
}

TEST(a_childs_scan_takes_nothing_from_its_parent)
{
    struct watched watched;
    char *memory = map_pages(MAP_PRIVATE);
    int status = 1;
    start_protected(&watched, memory, WATCH_PRIVATE);
    memory[0] = 1;
    const pid_t child = fork();
    if (child == 0) _exit(scan(&watched) != PAGES);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(scan(&watched), 1);
    page_watch_stop(&watched.watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_written_pages_are_reported_and_only_once),
        cmocka_unit_test(a_system_call_writes_too),
        cmocka_unit_test(watches_of_the_same_pages_miss_nothing),
        cmocka_unit_test(what_others_may_write_always_counts_as_written),
        cmocka_unit_test(a_childs_scan_takes_nothing_from_its_parent),
    };
    page = (size_t)getpagesize();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
