#include "collector/agent/proc_lines.h"

#include <fcntl.h>

#include "collector/agent/system.h"

enum { CHUNK_BYTES = 1024, MAX_LINE_BYTES = 160 };

bool proc_lines_read(const char *path, void (*take)(const char *line, void *context), void *context)
{
    long fd =
        system_allows(SYS_close) ? SYSTEM(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    char chunk[CHUNK_BYTES] = {0}, line[MAX_LINE_BYTES];
    size_t length = 0;
    long got;
    while ((got = SYSTEM(SYS_read, fd, chunk, sizeof chunk)) > 0) {
        for (const char *at = chunk; at < chunk + got; at++) {
            if (*at == '\n') {
                line[length] = '\0';
                take(line, context);
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = *at;
            }
        }
    }
    SYSTEM(SYS_close, fd);
    return got == 0;
}

uint64_t parse_number(const char **text, unsigned base)
{
    for (uint64_t number = 0;; ++*text) {
        unsigned letter = (unsigned char)**text;
        unsigned digit = letter >= '0' && letter <= '9'   ? letter - '0'
                         : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10
                                                          : base;
        if (digit >= base)
            return number;
        number = number * base + digit;
    }
}
