/* The ways in which C programs get their arrays. A comment of the form `@ NAME [< WRAPPER...]`
 * marks a line that must be a row with that variable and those wrappers; ";" parts several rows. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define APART __attribute__((noinline))
#define NEW(type, count) ((type *)checked((count) * sizeof(type)))
#define ALLOCATE(pointer, count) ((pointer) = malloc((count) * sizeof *(pointer)))
#define VALUES(vector) ((vector)->values)

typedef struct {
    long length;
    double *values;
} Vector;

typedef struct {
    double *u, *v;
} Field;

typedef struct {
    Field field;
    double *weights[2];
    double *log;
    long room;
} Solver;

double *table;

/* Makes the compiler keep a block. */
static void use(const void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
}

APART void *checked(size_t bytes)
{
    void *block = malloc(bytes);
    if (!block)
        abort();
    return block;
}

static inline double *zeros(long n)
{
    double *result = checked(n * sizeof *result);
    memset(result, 0, n * sizeof *result);
    return result;
}

APART void *ends_in_malloc(size_t bytes)
{
    return malloc(bytes + 8);
}

APART int aligned(size_t bytes, void **out)
{
    return posix_memalign(out, 64, bytes) ? -1 : 0;
}

APART void *aligned_by_hand(size_t bytes)
{
    char *raw = malloc(bytes + 64);
    uintptr_t start = ((uintptr_t)raw + 64) & ~(uintptr_t)63;
    ((char **)start)[-1] = raw;
    return (void *)start;
}

APART double **matrix(long rows, long columns)
{
    double *cells = malloc(rows * columns * sizeof *cells);
    double **starts = malloc(rows * sizeof *starts);
    for (long i = 0; i < rows; i++)
        starts[i] = &cells[i * columns];
    return starts;
}

APART void vector_init(Vector *vector, long n)
{
    VALUES(vector) = NEW(double, n);
    vector->length = n;
}

APART Field *field_new(long n)
{
    Field *field = calloc(1, sizeof *field);
    field->u = malloc(n * sizeof(double));
    field->v = malloc(2 * n * sizeof(double));
    return field;
}

APART void solver_init(Solver *solver, long n)
{
    solver->field.u = malloc(n * sizeof(double)); /* @ solver->field.u */
    for (int i = 0; i < 2; i++)
        solver->weights[i] = calloc(n, sizeof(double)); /* @ solver->weights[i] */
    table = malloc(n * sizeof(double));                 /* @ table */
}

APART void grow_log(Solver *solver)
{
    solver->room += 4096;
    solver->log = realloc(solver->log, solver->room * sizeof(double)); /* @ solver->log */
}

APART double *first_of_sorted(const double *values, long n, double *least)
{
    double *work = malloc(n * sizeof *work); /* @ work */
    memcpy(work, values, n * sizeof *work);
    use(work);
    *least = work[0];
    free(work);
    return least;
}

APART void drop(double *block)
{
    use(block);
}

int main(int argc, char **argv)
{
    long n = 4096L * argc;
    double *plain = malloc(n * sizeof(double));       /* @ plain */
    double *left = malloc(n), *right = malloc(2 * n); /* @ left; right */
    double *good = checked(3 * n);                    /* @ good < checked */
    double *bad = NEW(double, n);                     /* @ bad < checked */
    double *deep = zeros(n);                          /* @ deep < checked zeros */
    double *tail = ends_in_malloc(n);                 /* @ tail < ends_in_malloc */
    double *by_hand = aligned_by_hand(n);             /* @ by_hand < aligned_by_hand */
    double **grid = matrix(1024, n / 1024);           /* @ grid < matrix */
    double(*rows)[64] = malloc(n * sizeof *rows);     /* @ rows */
    double *direct, *through_out, *in_macro, *tested, least;
    if (posix_memalign((void **)&direct, 64, n) != 0) /* @ direct */
        return 1;
    int failed = aligned(n, (void **)&through_out); /* @ through_out < aligned */
    ALLOCATE(in_macro, n);                          /* @ in_macro */
    if ((tested = malloc(n)) == NULL)               /* @ tested */
        return 1;
    double *mapped =                                                  /* over two lines */
        mmap(NULL, n, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* @ mapped */
    drop(checked(n));                                                 /* @ ? < checked */

    Vector x, b;
    vector_init(&x, n);            /* @ x < checked vector_init */
    vector_init(&b, n);            /* @ b < checked vector_init */
    Field *old = field_new(n);     /* @ old < field_new; old->u < field_new; old->v < field_new */
    Field *new = field_new(2 * n); /* @ new < field_new; new->u < field_new; new->v < field_new */
    Vector listed = {.values = malloc(n)}; /* @ listed.values */
    Solver solver = {0};
    solver_init(&solver, n);
    grow_log(&solver);
    grow_log(&solver);
    first_of_sorted(deep, n, &least);
    first_of_sorted(deep, n / 2, &least);

    const void *all[] = {plain, left, right,  good,        bad,      deep,   tail,   by_hand,
                         grid,  rows, direct, through_out, in_macro, tested, mapped, &x,
                         &b,    old,  new,    &listed,     &solver,  argv};
    use(all);
    return failed;
}
