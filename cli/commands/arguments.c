#include "cli/commands/arguments.h"

#include <stdbool.h>
#include <string.h>

/* The options whose value is one of a few words, all in lower case. */
static const char *const keyword_options[] = {"--format", "--metric", "--sampler", "--sort", NULL};

/* GOption tells which options take a value only in its help, as "  -o, --output=FILE". */
static bool short_takes_value(const char *help, char letter)
{
    const char start[] = {'\n', ' ', ' ', '-', letter, ',', ' ', '\0'};
    const char *line = strstr(help, start);
    const char *long_name = line ? line + strlen(start) : "";
    return long_name[strcspn(long_name, "= \n")] == '=';
}

static bool long_takes_value(const char *help, const char *name)
{
    g_autofree char *with_value = g_strconcat(" ", name, "=", NULL);
    return strstr(help, with_value) != NULL;
}

/* These two return how many words they took. */
static size_t take_long(GPtrArray *out, const char *help, char **words)
{
    g_autofree char *name = g_strndup(words[0], strcspn(words[0], "="));
    size_t count = !strchr(words[0], '=') && words[1] && long_takes_value(help, name) ? 2 : 1;
    bool is_keyword = g_strv_contains(keyword_options, name);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(out, is_keyword ? g_ascii_strdown(words[i], -1) : words[i]);
    return count;
}

static size_t take_short(GPtrArray *out, const char *help, char **words)
{
    char *letter = words[0] + 1;
    while (*letter && !short_takes_value(help, *letter))
        letter++;
    char *joined_value = *letter ? letter + 1 : letter;
    g_ptr_array_add(out, g_strndup(words[0], joined_value - words[0]));
    if (*joined_value)
        g_ptr_array_add(out, joined_value);
    if (*joined_value || !*letter || !words[1])
        return 1;
    g_ptr_array_add(out, words[1]);
    return 2;
}

char **arguments_normalize(GOptionContext *context, char **argv)
{
    g_autofree char *help = g_option_context_get_help(context, false, NULL);
    bool operand_ends_options = g_option_context_get_strict_posix(context);
    GPtrArray *out = g_ptr_array_new();
    g_ptr_array_add(out, *argv++);
    while (*argv && !g_str_equal(*argv, "--")) {
        if (g_str_has_prefix(*argv, "--"))
            argv += take_long(out, help, argv);
        else if (**argv == '-' && (*argv)[1])
            argv += take_short(out, help, argv);
        else if (operand_ends_options)
            break;
        else
            g_ptr_array_add(out, *argv++);
    }
    do
        g_ptr_array_add(out, *argv);
    while (*argv++);
    return (char **)g_ptr_array_free(out, false);
}
