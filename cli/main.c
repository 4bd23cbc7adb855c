/* numaprof: picks the subcommand, and reports its failure. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands/command.h"
#include "config.h"

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };

typedef struct {
    const char *name;
    CommandFn *run;
    const char *summary;
} Command;

static const Command commands[] = {
    {"tune", command_tune, "Try the fixes on a command, and measure what each wins"},
    {"run", command_run, "Run a command with its memory placed by a plan"},
    {"apply", command_apply, "Move a running process's pages to the nodes that use them"},
    {"record", command_record, "Run a command and profile it"},
    {"attach", command_attach, "Profile a running process"},
    {"report", command_report, "Show a profile: summary, sites, threads, advice"},
    {"plan", command_plan, "Turn a profile's findings into a plan"},
    {"annotate", command_annotate, "Show source or assembly with counters beside each line"},
    {"view", command_view, "Explore a profile in a browser"},
    {"top", command_top, "Watch your processes live"},
    {"diff", command_diff, "Compare two profiles"},
    {"import", command_import, "Turn a capture of perf mem or perf c2c into a profile"},
    {"export", command_export, "Write a profile in another tool's format"},
    {"dump", command_dump, "Print a profile's raw records"},
    {"doctor", command_doctor, "Check what this machine allows, and how to get more"},
};

static void print_usage(FILE *out)
{
    fputs("Usage: numaprof COMMAND [OPTION...]\n\n"
          "Finds memory on the wrong NUMA node: which array, who placed it, who pays for it.\n\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
    fputs("\nTo speed a program up:  numaprof tune -- ./app\n"
          "To understand it:  numaprof record -- ./app && numaprof report\n"
          "For a command's options:  numaprof COMMAND --help\n",
          out);
}

static int run(int argc, char **argv, GError **error)
{
    const char *word = argv[1];
    if (g_str_equal(word, "--help") || g_str_equal(word, "-h") || g_str_equal(word, "help")) {
        print_usage(stdout);
        return 0;
    }
    if (g_str_equal(word, "--version")) {
        puts("numaprof " NUMAPROF_VERSION);
        return 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(word, commands[i].name)) {
            g_autofree char *name = g_strconcat("numaprof ", word, NULL);
            g_set_prgname(name);
            return commands[i].run(argc - 1, argv + 1, error);
        }
    }
    error_set(error, ERROR_USAGE, "there is no command '%s'.\n  List them with:  numaprof --help",
              word);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    /* Only the character set: numbers in JSON and CSV must not follow the locale. */
    setlocale(LC_CTYPE, "");
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }

    g_autoptr(GError) error = NULL;
    int status = run(argc, argv, &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error_set_errno(&error, errno, "cannot write the output");
    if (!error)
        return status;
    command_say("%s", error->message);
    return g_error_matches(error, NUMAPROF_ERROR, ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILED;
}
