// Two arrays that only the inline chain tells apart, and a global in a second unit.
#include <vector>

#include "tests/workloads/recording/busy.h"

uint64_t use_table(double ms);

#ifndef SECOND_UNIT
__attribute__((flatten)) int main(int argc, char **)
{
    std::vector<uint64_t> first(MIB + argc);  // @first
    std::vector<uint64_t> second(MIB + argc); // @second
    return gather(first.data(), 8 * MIB, 5) + gather(second.data(), 8 * MIB, 5) == use_table(5);
}
#else
static uint64_t table[MIB]; // @table

uint64_t use_table(double ms)
{
    return gather(fill(table, sizeof table), sizeof table, ms); // @use
}
#endif
