/* Copies between device_global variables and each kind of memory. Apart from the other cases, since such a
 * program cannot move. */
#include <cassert>
#include <numeric>
#include <sycl/sycl.hpp>
#include <vector>

namespace oneapi = sycl::ext::oneapi::experimental;

/* More than travels inside a message. */
constexpr size_t COUNT = 100000;

oneapi::device_global<int[4]> indirect;
oneapi::device_global<int[COUNT], decltype(oneapi::properties{oneapi::device_image_scope})> direct;

static void round_trip(sycl::queue &queue, int *memory, size_t first, size_t count)
{
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 7);
    queue.copy(values.data(), memory, count);
    queue.copy(memory, direct, count, first);
    queue.parallel_for(count, [=](size_t i) { direct[first + i] += int(i); });
    queue.copy(direct, memory, count, first);
    queue.copy(memory, values.data(), count).wait();
    for (size_t i = 0; i < count; i++) assert(values[i] == int(7 + 2 * i));
}

int main()
{
    for (const sycl::device &device : sycl::platform().get_devices()) {
        sycl::queue queue(device, sycl::property::queue::in_order());
        int values[4] = {1, 2, 3, 4};
        queue.copy(values, indirect);
        queue.single_task([] { indirect[1] += 10; });
        queue.copy(indirect, values).wait();
        assert(values[0] == 1 && values[1] == 12);

        std::vector<int> plain(COUNT);
        for (int *memory : {plain.data(), sycl::malloc_host<int>(COUNT, queue),
                            sycl::malloc_shared<int>(COUNT, queue), sycl::malloc_device<int>(COUNT, queue)}) {
            round_trip(queue, memory, 5, 3);
            round_trip(queue, memory, 0, COUNT);
            if (memory != plain.data()) sycl::free(memory, queue);
        }
    }
}
