/* A plain SYCL program: Conway's Game of Life on a torus, with the three kinds of unified shared memory.
 * The boards stay on the device, and the host waits only once. It checks the result against its own.
 *
 *   life [GENERATIONS] */
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <sycl/sycl.hpp>
#include <vector>

using cell = unsigned char;

constexpr size_t SIDE = 256, CELLS = SIDE * SIDE;
constexpr long DEFAULT_GENERATIONS = 100, MAX_GENERATIONS = 1000000;

static cell next_state(const cell *board, size_t at)
{
    int around = -board[at];
    for (size_t down = SIDE - 1; down <= SIDE + 1; down++)
        for (size_t right = SIDE - 1; right <= SIDE + 1; right++)
            around += board[(at / SIDE + down) % SIDE * SIDE + (at + right) % SIDE];
    return around == 3 || (around == 2 && board[at]);
}

template <typename T> static auto allocate(sycl::queue &queue, size_t count, sycl::usm::alloc kind)
{
    auto release = [&queue](T *memory) { sycl::free(memory, queue); };
    std::unique_ptr<T[], decltype(release)> memory(sycl::malloc<T>(count, queue, kind), release);
    if (!memory) throw std::runtime_error("cannot allocate unified shared memory");
    return memory;
}

/* Returns how many cells are alive in the end. */
static unsigned play_on_device(sycl::queue &queue, cell *board, long generations)
{
    auto boards = allocate<cell>(queue, 2 * CELLS, sycl::usm::alloc::device);
    auto alive = allocate<unsigned>(queue, 1, sycl::usm::alloc::shared);
    cell *now = boards.get(), *next = now + CELLS;
    alive[0] = 0;
    queue.copy(board, now, CELLS);
    for (long i = 0; i < generations; i++, std::swap(now, next))
        queue.parallel_for(CELLS, [=](size_t at) { next[at] = next_state(now, at); });
    queue.parallel_for(CELLS, sycl::reduction(alive.get(), sycl::plus<>()),
                       [=](size_t at, auto &sum) { sum += now[at]; });
    queue.copy(now, board, CELLS);
    queue.wait_and_throw();
    return alive[0];
}

static std::vector<cell> play_on_host(std::vector<cell> now, long generations)
{
    std::vector<cell> next(CELLS);
    for (long i = 0; i < generations; i++, now.swap(next))
        for (size_t at = 0; at < CELLS; at++) next[at] = next_state(now.data(), at);
    return now;
}

static bool play(long generations)
{
    sycl::queue queue{sycl::property::queue::in_order()};
    auto board = allocate<cell>(queue, CELLS, sycl::usm::alloc::host);
    std::generate_n(board.get(), CELLS, [random = std::mt19937()]() mutable { return random() % 3 == 0; });
    const std::vector<cell> expected = play_on_host({board.get(), board.get() + CELLS}, generations);
    const unsigned alive = play_on_device(queue, board.get(), generations);
    const bool agrees = std::equal(expected.begin(), expected.end(), board.get()) &&
                        alive == std::count(expected.begin(), expected.end(), 1);
    std::printf("%u cells are alive after %ld generations. The host %s.\n", alive, generations,
                agrees ? "agrees" : "DISAGREES");
    return agrees;
}

int main(int argc, char **argv)
{
    char *rest = nullptr;
    const long generations = argc > 1 ? std::strtol(argv[1], &rest, 10) : DEFAULT_GENERATIONS;
    if (argc > 2 || (rest && *rest) || generations < 1 || generations > MAX_GENERATIONS) {
        std::fprintf(stderr, "usage: life [GENERATIONS], from 1 to %ld\n", MAX_GENERATIONS);
        return 2;
    }
    try {
        return play(generations) ? 0 : 1;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "life: %s\n", error.what());
        return 1;
    }
}
