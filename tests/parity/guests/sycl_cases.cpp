/* What the public samples leave out. Each case checks its own results.
 *
 *   sycl_cases rectangles|relay */
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <sycl/sycl.hpp>
#include <unistd.h>
#include <vector>

constexpr size_t COUNT = 100000;

static void rectangles()
{
    constexpr size_t PITCH = 40, WIDTH = 17, HEIGHT = 9, CELLS = PITCH * HEIGHT;
    sycl::queue queue{sycl::property::queue::in_order()};
    std::vector<int> plain(CELLS);
    std::iota(plain.begin(), plain.end(), 0);
    int *device = sycl::malloc_device<int>(CELLS, queue), *shared = sycl::malloc_shared<int>(CELLS, queue);
    queue.ext_oneapi_fill2d(shared, PITCH, -1, PITCH, HEIGHT);
    queue.ext_oneapi_copy2d(plain.data(), PITCH, device, WIDTH, WIDTH, HEIGHT);
    queue.ext_oneapi_copy2d(device, WIDTH, shared, PITCH, WIDTH, HEIGHT).wait();
    for (size_t i = 0; i < CELLS; i++) assert(shared[i] == (i % PITCH < WIDTH ? int(i) : -1));
    sycl::free(device, queue);
    sycl::free(shared, queue);
}

/* The devices and the host take turns at sums that are never reset, so a lost or repeated step shows. */
static void relay()
{
    struct sums {
        unsigned *on_device, *on_host, total;
    };
    std::vector<sycl::queue> queues;
    for (const sycl::device &device : sycl::platform().get_devices()) queues.emplace_back(device);
    sycl::queue &first = queues[0];
    sums *shared = sycl::malloc_shared<sums>(1, first);
    *shared = {sycl::malloc_device<unsigned>(COUNT, first), sycl::malloc_host<unsigned>(COUNT, first), 0};
    first.fill(shared->on_device, 0u, COUNT).wait();
    unsigned *on_host = shared->on_host;
    std::fill_n(on_host, COUNT, 0);
    const char *flag = std::getenv("REPEAT_WHILE");
    for (unsigned step = 1; step <= 20 || (flag && access(flag, F_OK) == 0); step++) {
        first
            .parallel_for(COUNT, sycl::reduction(&shared->total, sycl::plus<>()),
                          [=](size_t i, auto &total) { total += ++shared->on_device[i] == step; })
            .wait();
        queues[step % queues.size()].parallel_for(COUNT, [=](size_t i) { on_host[i] += 2; }).wait();
        assert(shared->total == unsigned(step * COUNT));
        for (size_t i = 0; i < COUNT; i++) assert(--on_host[i] == step);
    }
}

int main(int argc, char **argv)
{
    const std::pair<std::string, void (*)()> cases[] = {{"rectangles", rectangles}, {"relay", relay}};
    for (const auto &[name, run] : cases) {
        if (argc != 2 || name != argv[1]) continue;
        run();
        std::puts("right");
        return 0;
    }
    std::fputs("usage: sycl_cases rectangles|relay\n", stderr);
    return 2;
}
