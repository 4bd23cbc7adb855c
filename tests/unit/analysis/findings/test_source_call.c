#include "analysis/findings/block_size.h"
#include "analysis/findings/source_call.h"
#include "tests/support/unit.h"

static void assert_made(char *made, const char *expected)
{
    g_autofree char *owned = made;
    assert_string_equal(owned ? owned : "none", expected ? expected : "none");
}

TEST(a_size_is_read_from_its_statement)
{
    static const char *const cases[][2] = {
        {"long *p = malloc(n * sizeof *p);", "n * sizeof *p"},
        {"p = (double *) malloc( s.n * sizeof(double));", "s.n * sizeof(double)"},
        {"p = static_cast<T *>(malloc(sizeof(T)*size)) ;", "sizeof(T)*size"},
        {"p = calloc(n + 1, sizeof(double));", "(n + 1) * sizeof(double)"},
        {"p = calloc(rows, width);", "(size_t)rows * (width)"},
        {"p = realloc(p, 2 * bytes);", "2 * bytes"},
        {"if (posix_memalign((void **)&p, 64, m->bytes) != 0)", "m->bytes"},
        {"if (!(p = aligned_alloc(64, bytes)))", "bytes"},
        {"p = mmap(0, N, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);", "N"},
        {"double *a = malloc(x), *p = malloc(y), *z = malloc(w);", "y"},
        {"p = new double[v.size() + 1];", "(v.size() + 1) * sizeof(p[0])"},
        {"auto p = new (std::nothrow) Cell[n][3];", "n * sizeof(p[0])"},
        {"p = Allocate<Real_t>(count) ;", "count * sizeof(p[0])"},
        {"p = lib_New(lib_Real, rows * columns);", "(rows * columns) * sizeof(p[0])"},
        {"p = xcalloc(n, sizeof *p);", "n * sizeof *p"},
        {"p = take(pool, n * sizeof(int), \"p\");", "n * sizeof(int)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_made(block_size_in(cases[i][0], "p"), cases[i][1]);
}

TEST(a_size_with_a_side_effect_or_an_unknown_unit_is_not_repeated)
{
    static const char *const statements[] = {
        "p = malloc(n++);",
        "p = malloc(n *= 2);",
        "p = malloc(read_size(file));",
        "p = malloc((*next)(file));",
        "p = malloc(length(n * sizeof(int)));",
        "p = new int[rand() % 9];",
        "p = doubles(n);",
        "p = matrix(rows, columns);",
        "p = doubles(n), q = malloc(m);",
        "p = malloc(n",
        "p = calloc(n);",
        "",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        assert_made(block_size_in(statements[i], "p"), NULL);
}

#define SITE(language, holder, variable, statement) \
    site_of(LANGUAGE_##language, NP__CALL_SPOT__HOLDER__##holder, variable, statement)

static ModelSite site_of(Language language, Np__CallSpot__Holder holder, const char *variable,
                         const char *statement)
{
    return (ModelSite){.kind = SITE_HEAP,
                       .frame = {.file = "/src/a", .line = 6},
                       .spot = {holder, .line = 7, .loop_line = 5, .loop_last_line = 9},
                       .language = language,
                       .variable = variable,
                       .statement = statement};
}

TEST(a_call_is_in_the_language_of_its_site)
{
    ModelSite site = SITE(C, POINTER, "g->u", "g->u = doubles(n);");
    assert_made(source_call(&site, "place", "0,1"),
                "numaprof_place(g->u, BYTES, \"0,1\"); /* after a:7 */");
    site = SITE(CXX, SMART_POINTER, "p", "std::unique_ptr<int[]> p(new int[n]);");
    assert_made(source_call(&site, "partition", NULL),
                "numaprof_partition(p.get(), n * sizeof(p[0])); /* after a:7 */");
    site = SITE(CXX, VECTOR, "v", "v.push_back(x);");
    assert_made(source_call(&site, "partition", NULL),
                "numaprof_partition(v.data(), v.size() * sizeof(v[0])); /* after a:9 */");
    site = SITE(FORTRAN, ARRAY, "mesh%u", "allocate(mesh%u(n))");
    assert_made(source_call(&site, "interleave", "0,1"),
                "call numaprof_interleave(loc(mesh%u), sizeof(mesh%u), [0, 1]) ! after a:7");
    site = SITE(RUST, VECTOR, "v", "let v = vec![1.0; n];");
    assert_made(source_call(&site, "place", "1"),
                "numaprof::place(v.as_ptr(), v.capacity(), &[1]); // after a:7");
    site = SITE(PYTHON, ARRAY, "a", NULL);
    assert_made(source_call(&site, "huge_pages", NULL), "numaprof.huge_pages(a)  # after a:7");
}

TEST(no_call_is_written_where_it_might_not_compile_or_might_do_more)
{
    ModelSite sites[] = {
        SITE(C, POINTER, "p", "return p = malloc(n);"),
        SITE(C, POINTER, "p", "p = malloc(n);"),
        SITE(CXX, UNKNOWN, "rows", "std::vector<std::vector<int>> rows(n, row);"),
        SITE(CXX, UNKNOWN, "m", "Matrix m(n);"),
        SITE(C, POINTER, NULL, "return malloc(n);"),
        SITE(C, POINTER, "p", NULL),
        SITE(C, POINTER, "a[k++]", "a[k++] = malloc(n);"),
        SITE(RUST, UNKNOWN, "v", "let v = Mutex::new(vec![0; n]);"),
        SITE(UNKNOWN, POINTER, "p", "p = malloc(n);"),
    };
    sites[0].spot.line = 0;
    sites[1].spot.is_placed = true;
    for (size_t i = 0; i < G_N_ELEMENTS(sites); i++)
        assert_made(source_call(&sites[i], "place", "0"), NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_size_is_read_from_its_statement),
        cmocka_unit_test(a_size_with_a_side_effect_or_an_unknown_unit_is_not_repeated),
        cmocka_unit_test(a_call_is_in_the_language_of_its_site),
        cmocka_unit_test(no_call_is_written_where_it_might_not_compile_or_might_do_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
