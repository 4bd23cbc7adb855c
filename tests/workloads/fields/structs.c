#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "tests/workloads/fields/hammer.h"

typedef struct {
    double x, y;
} Point;

typedef struct {
    long id;
    Point position;
    double mass;
} Particle;

struct cell {
    char tag;
    Point corners[3];
    union {
        long count;
        double weight;
    };
    unsigned is_wet : 1, level : 7;
    float history[5];
};

struct table {
    size_t count;
    Point points[];
};

static Particle globals[COUNT]; /* @ mass */

static struct {
    int count;
    Particle particles[COUNT];
} world; /* @ particles[].position.x */

#define NEW_ARRAY(Type, count) ((Type *)calloc(count, sizeof(Type)))

__attribute__((noinline)) static void *checked_malloc(size_t bytes)
{
    void *block = malloc(bytes);
    if (!block)
        abort();
    return block;
}

/* The spare bytes are a whole number of elements, and the shift is not. */
__attribute__((noinline)) static void *shifted_malloc(size_t bytes)
{
    char *block = malloc(bytes + sizeof(Particle));
    return block + sizeof(Point);
}

static void *aligned_by_hand(size_t bytes)
{
    void *block = malloc(bytes + 64);
    uintptr_t address = (uintptr_t)block;
    address = (address + 63) / 64 * 64;
    return (void *)address;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */

static void known(size_t count)
{
    Particle *plain = malloc(count * sizeof *plain); /* @ position.y */
    HAMMER_FIELD(plain, position.y);
    Particle *wrapped = checked_malloc((count + 1) * sizeof(Particle)); /* @ mass */
    HAMMER_FIELD(wrapped, mass);
    struct cell *inner = NEW_ARRAY(struct cell, count); /* @ corners[].y */
    HAMMER_FIELD(inner, corners[2].y);
    size_t bytes = count * sizeof(struct cell);
    struct cell *joined = malloc(bytes); /* @ count|weight */
    HAMMER_FIELD(joined, weight);
    struct cell *bits = calloc(count, sizeof(struct cell)); /* @ is_wet|level */
    hammer(&bits[0].weight + 1, &bits[1].weight + 1);
    void *raw = NULL;
    if (posix_memalign(&raw, 64, bytes) != 0) /* @ history */
        abort();
    struct cell *aligned = raw;
    HAMMER_FIELD(aligned, history[3]);
    struct cell *mapped = mmap(NULL, bytes, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* @ tag */
    HAMMER_FIELD(mapped, tag);
    struct table *table = malloc(sizeof *table + count * sizeof(Point)); /* @ points[].x */
    HAMMER_FIELD(table->points, x);
    HAMMER_FIELD(globals, mass);
    HAMMER_FIELD(world.particles, position.x);
}

static void unknown(size_t count)
{
    Particle *shifted = shifted_malloc(count * sizeof(Particle)); /* @ ? */
    HAMMER_FIELD(shifted, id);
    Particle *by_hand = aligned_by_hand(count * sizeof(Particle)); /* @ ? */
    HAMMER_FIELD(by_hand, id);
    Particle *header = malloc(sizeof(Particle) + count * sizeof(Point)); /* @ ? */
    HAMMER_FIELD((Point *)(header + 1), x);
    /* NOLINTNEXTLINE(clang-analyzer-unix.MallocSizeof): the types differ on purpose. */
    Point *base = malloc(count * sizeof(Particle)); /* @ ? */
    HAMMER_FIELD((Particle *)base, mass);
    struct cell *misused = malloc(count * sizeof *misused); /* @ ? */
    hammer(&misused[0].tag + 4, &misused[1].tag + 4);
    double *numbers = malloc(count * sizeof *numbers); /* @ ? */
    hammer(numbers, numbers + 1);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

int main(int argc, char **argv)
{
    (void)argv;
    known((size_t)argc * COUNT);
    unknown((size_t)argc * COUNT);
}
