#include "symbolize/python/statement.h"
#include "tests/support/unit.h"

/* The source without its two dollar signs, which enclose the allocating expression. */
static char *take_marks(const char *marked, PythonPosition marks[2])
{
    GString *source = g_string_new(NULL);
    PythonPosition at = {1, 0};
    for (; *marked; marked++) {
        if (*marked == '$') {
            *marks++ = at;
            continue;
        }
        g_string_append_c(source, *marked);
        at = *marked == '\n' ? (PythonPosition){at.line + 1, 0}
                             : (PythonPosition){at.line, at.column + 1};
    }
    return g_string_free(source, false);
}

static void expect(const char *marked, const char *variable, bool is_returned)
{
    PythonPosition marks[2] = {0};
    g_autofree char *source = take_marks(marked, marks);
    g_autoptr(GArray) tokens = python_tokenize(source);
    PythonOutcome outcome = python_follow_expression(tokens, marks[0], marks[1]);
    g_autofree char *found = outcome.variable;
    if (g_strcmp0(found, variable) != 0 || outcome.is_returned != is_returned)
        fail_msg("%s gave %s, %s", marked, found ? found : "no variable",
                 outcome.is_returned ? "returned" : "kept");
}

TEST(an_assigned_array_has_its_targets_name)
{
    static const char *const cases[][2] = {
        {"a = $np.zeros(n, dtype=float)$", "a"},
        {"self.mesh.u = $f(n)$ # b = 'c\r\n", "self.mesh.u"},
        {"a: NDArray[float] = $f(n)$", "a"},
        {"a = b = $f(n)$", "a"},
        {"x = 1; a = $f(n)$; y = 2", "a"},
        {"if n >= 1: a = $f(n)$", "a"},
        {"'''\nb = (\n'''\na = \\\n  $f(n,\n  ')')$\n", "a"},
        {"a = (\n  $f(n)$\n  .reshape(2, -1).T[1:]\n)", "a"},
        {"a = $b * 2$ + c", "a"},
        {"a = c + -($b * 2$) / 3", "a"},
        {"a = $b > 0$", "a"},
        {"a = $f(n)$ if big else None", "a"},
        {"a, b = $f(n)$, f(m)", "a"},
        {"(a, b) = (f(n, 1), $f(m)$)", "b"},
        {"rows = [$f(n)$ for _ in range(3)]", "rows"},
        {"maß = $f('é')$", "maß"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(cases[i][0], cases[i][1], false);
}

TEST(a_temporary_has_no_name)
{
    static const char *const cases[] = {
        "$f(n)$",
        "g(a=$f(n)$)",
        "a = g($f(n)$)",
        "a = g(1, ($f(n)$ + 1))",
        "a = b[$f(n)$]",
        "a = $f(n)$.sum()",
        "a = ($b * c$).astype(int)",
        "a = $b * 2$ > c",
        "a = m @ ($b * c$)",
        "a += $b * c$",
        "a[:] = $b * c$",
        "a[$b > 0$] = 1",
        "a == $f(n)$",
        "a, b = $f(n)$",
        "a, *b = $f(n)$, 1, 2",
        "a = [x for x in $f(n)$]",
        "a = lambda n: $f(n)$",
        "if $f(n)$: a = 1",
        "a = f$oo(n)$",
        "a = g(($f(n)$",
        "a = 'unfinished $f(n)$",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(cases[i], NULL, false);
}

TEST(a_function_returns_the_array_or_keeps_it)
{
    expect("def f(n):\n  return $g(n)$.reshape(2, 2)", NULL, true);
    expect("def f(n): return ($g(n)$)", NULL, true);
    expect("def f(n):\n  if n:\n    a = $g(n)$\n\n  a[0] = 1\n  return a\n", "a", true);
    expect("def f(n):\n  a = $g(n)$\n  return a.astype(t, copy=False)\n", "a", true);
    expect("def f(n):\n  return $g(n)$.sum()", NULL, false);
    expect("def f(n):\n  return $g(n)$, g(n)", NULL, false);
    expect("def f(n):\n  a = $g(n)$\n  return a.sum()", "a", false);
    expect("def f(n):\n  a = $g(n)$\n  return a[0]", "a", false);
    expect("def f(n):\n  a = $g(n)$\ndef h(a):\n  return a", "a", false);
    expect("a = $g(n)$\ndef h():\n  return a", "a", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_assigned_array_has_its_targets_name),
        cmocka_unit_test(a_temporary_has_no_name),
        cmocka_unit_test(a_function_returns_the_array_or_keeps_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
