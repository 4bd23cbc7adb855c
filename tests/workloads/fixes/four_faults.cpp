// See four_faults.c.
#include <cstdio>
#include <cstdlib>
#include <vector>
// @imports

struct Mesh {
    std::vector<unsigned long> grid;

    explicit Mesh(long n)
    {
        grid.resize(n);
    }
};

int main(int argc, char **argv)
{
    long n = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1;
    unsigned long kept = 0, sum = 0;
    Mesh mesh(n);
    auto *table = new unsigned long[n];
    for (long i = 0; i < n; i++)
        table[i] = mesh.grid[i] = i % 3 ? kept++ : 0;
    for (long step = 0; step < 8; step++) {
        std::vector<long> scratch(n / 2, step);
        sum += *static_cast<volatile long *>(&scratch[kept % scratch.size()]);
    }
    for (int round = 0; round < 24; round++) {
#pragma omp parallel for schedule(static) reduction(+ : sum)
        for (long i = 0; i < n; i += 8)
            sum += mesh.grid[i];
    }
#pragma omp parallel for schedule(static) reduction(+ : sum)
    for (unsigned long seed = 1; seed <= 2; seed++) {
        for (unsigned long state = seed, left = n; left > 0; left--) {
            state = state * 6364136223846793005 + 1;
            sum += table[(state >> 33) & (n - 1)];
        }
    }
    std::printf("%lu %lu\n", kept, sum);
    delete[] table;
    return 0;
}
