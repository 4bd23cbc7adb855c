// One thread fills a vector, and two threads that nobody pins sum their halves of it.
// It takes the number of rounds, as serial.c does.
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <unistd.h>
#include <vector>

namespace
{

constexpr size_t count = 2 << 20;

void sum_half(const volatile long *values, long rounds, long *sum)
{
    *sum = std::accumulate(values, values + count / 2, 0L);
    for (long round = 1; rounds ? round < rounds : access("stop", F_OK) != 0; round++)
        if (std::accumulate(values, values + count / 2, 0L) != *sum)
            std::abort();
}

} // namespace

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1;
    std::vector<long> values(count); // @values
    std::iota(values.begin(), values.end(), 0);
    long sums[2] = {};
    std::thread first(sum_half, values.data(), rounds, &sums[0]);
    std::thread second(sum_half, values.data() + count / 2, rounds, &sums[1]);
    if (!rounds)
        std::fprintf(stderr, "%p\n", static_cast<void *>(values.data()));
    first.join();
    second.join();
    std::printf("%ld\n", sums[0] + sums[1]);
}
