#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <memory_resource>
#include <string>
#include <utility>
#include <vector>

#include "tests/workloads/fields/hammer.h"

struct Point {
    double x, y;
};

struct Nothing {
};

struct Body : Nothing {
    long id;
    Point position;
};

class Planet : public Body
{
  public:
    virtual ~Planet() = default;
    static int count;
    std::string name;
    std::atomic<long> visits;
    std::array<Point, 2> moons;
};

struct Mesh {
    explicit Mesh(size_t count)
    {
        bodies.resize(count); // @ id
    }
    std::vector<Body> bodies;
};

template <typename T> __attribute__((noinline)) T *allocate_array(size_t count)
{
    return static_cast<T *>(malloc(sizeof(T) * count));
}

std::array<Body, COUNT> fixed; // @ position.x

int main(int argc, char **)
{
    size_t count = static_cast<size_t>(argc) * COUNT;
    std::vector<Planet> planets(count); // @ visits
    HAMMER_FIELD(planets, visits);
    Mesh mesh(count);
    HAMMER_FIELD(mesh.bodies, id);
    Planet *counted = new Planet[count]; // @ moons[].y
    HAMMER_FIELD(counted, moons[1].y);
    auto made = std::make_unique<Planet[]>(count); // @ position.y
    HAMMER_FIELD(made, position.y);
    std::unique_ptr<Planet[]> owned(new Planet[count]); // @ name
    HAMMER_FIELD(owned, name);
    Body *templated = allocate_array<Body>(count); // @ position.y
    HAMMER_FIELD(templated, position.y);
    std::vector<std::pair<long, Point>> pairs(count); // @ second.x
    HAMMER_FIELD(pairs, second.x);
    HAMMER_FIELD(fixed, position.x);

    std::vector<std::string> strings(count); // @ ?
    hammer(&strings[0], &strings[1]);
    std::pmr::monotonic_buffer_resource pool;
    std::pmr::vector<Point> pooled(count, &pool); // @ ?
    HAMMER_FIELD(pooled, x);
    delete[] counted;
    free(templated);
}
