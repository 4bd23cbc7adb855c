// Kokkos Views whose labels differ from their variables, two of them from one line.
#include <Kokkos_Core.hpp>
#include <cstring>

#include "tests/workloads/agent/work.h"

using Field = Kokkos::View<double *>;

static OPAQUE Field make(const std::string &label, size_t count)
{
    return Field(label, count);
}

// Looks like the header of a View, and is filled like one.
struct Node {
    Node *next;
    char name[120];
    double values[1000];
};

// The analyzer does not follow the reference counts of Kokkos.
// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks)
static void compute(const char *name)
{
    Field a("pressure", 1 << 17);                                       // @pressure
    Field b(Kokkos::ViewAllocateWithoutInitializing("speed"), 2 << 17); // @speed
    Field pair[2];
    for (int i = 0; i < 2; i++)
        pair[i] = make(i ? "new density" : "old density", (3 + i) << 17);
    auto *node = new Node; // @node
    node->next = node;
    strncpy(node->name, name, sizeof node->name - 1);
    HAMMER(keep(node), sizeof *node, 20);
    delete node;
    HAMMER(a.data(), 1 << 20, 60);
    HAMMER(b.data(), 2 << 20, 60);
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

int main(int argc, char **argv)
{
    Kokkos::initialize(argc, argv);
    compute(argv[0]);
    Kokkos::finalize();
}
