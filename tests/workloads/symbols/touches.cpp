// Arrays of 8 MiB whose pages are first touched by library code, each for a line of its own.
#include <algorithm>
#include <cstdlib>
#include <malloc.h>
#include <vector>

static volatile size_t count = 1 << 20;
static void *volatile kept;

int main()
{
    std::vector<double> ones(count, 1.0); // @ones
    std::vector<double> twos(count, 2.0); // @twos
    std::vector<double> zeros(count);     // @zeros
    std::vector<double> copy(ones);       // @copy
    std::vector<double> resized, pushed;
    resized.resize(count); // @resize
    pushed.reserve(count);
    for (size_t i = 0; i < count; i++)
        pushed.push_back(1); // @push
    double *filled = new double[count];
    std::fill(filled, filled + count, 3.0); // @fill
    kept = filled;
    for (auto *vector : {&ones, &twos, &zeros, &copy, &resized, &pushed})
        kept = vector->data();

    // malloc writes a header into every page of these.
    for (int i = 0; i < 4096; i++)
        kept = malloc(2032); // @headers

    // calloc has to clear a block that was in use before, even if its pages were never touched.
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    void *used = kept = malloc(8 * count + 64);
    kept = malloc(1 << 20);
    free(used);
    kept = calloc(count, 8); // @calloc
}
