#include "cli/placing/source_lines.h"

#include <stdlib.h>
#include <string.h>

#include "base/safe_text.h"
#include "symbolize/source_file.h"

char **source_lines_read(const char *path, uint64_t built_unix_ns)
{
    g_autoptr(SourceFile) file = path ? source_file_read(path, NULL, built_unix_ns, NULL) : NULL;
    if (!file || file->is_newer)
        return NULL;
    char **lines = g_strsplit_set(file->text, "\n", -1);
    for (char **line = lines; *line; line++) {
        /* As a plan file would spell it. */
        g_autofree char *raw = *line;
        *line = safe_text_line(g_strstrip(g_strdelimit(raw, "\t", ' ')));
    }
    return lines;
}

const char *source_lines_at(char **lines, uint32_t line)
{
    return lines && line > 0 && line <= g_strv_length(lines) ? lines[line - 1] : NULL;
}

static bool names_variable(const char *text, const char *variable)
{
    g_autofree char *escaped = g_regex_escape_string(variable, -1);
    g_autofree char *pattern = g_strdup_printf("(?<!\\w)%s(?!\\w)", escaped);
    return text && g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

uint32_t source_lines_find(char **lines, const PlanSite *site, uint32_t expected)
{
    if (!lines || !site->statement)
        return expected;
    int64_t best = 0;
    for (int64_t line = 1; lines[line - 1]; line++)
        if (g_str_equal(lines[line - 1], site->statement) &&
            (!best || llabs(line - expected) < llabs(best - expected)))
            best = line;
    if (best)
        return (uint32_t)best;
    return !site->variable || names_variable(source_lines_at(lines, expected), site->variable)
               ? expected
               : 0;
}
