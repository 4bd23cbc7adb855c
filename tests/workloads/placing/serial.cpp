// A vector's constructor fills it, and two threads that nobody pins sum their halves of it.
#include <cstdio>
#include <thread>
#include <vector>

namespace
{

constexpr size_t count = 2 << 20;
constexpr int rounds = 24;

void sum_half(const volatile long *values, long *sum)
{
    long own = 0;
    for (int round = 0; round < rounds; round++)
        for (size_t i = 0; i < count / 2; i++)
            own += values[i];
    *sum = own;
}

} // namespace

int main()
{
    std::vector<long> values(count, 3); // @values
    long sums[2] = {};
    std::thread first(sum_half, values.data(), &sums[0]);
    std::thread second(sum_half, values.data() + count / 2, &sums[1]);
    first.join();
    second.join();
    std::printf("%ld\n", sums[0] + sums[1]);
}
