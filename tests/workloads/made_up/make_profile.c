/* Writes the profile of the scenario on standard input. See tests/support/scenario.h. */
#include <fcntl.h>
#include <stdio.h>

#include "proto/profile_writer.h"
#include "tests/support/scenario.h"

int main(int argc, char **argv)
{
    g_autofree char *script = NULL;
    int fd = argc == 2 ? open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0644) : -1;
    if (fd < 0 || !g_file_get_contents("/dev/stdin", &script, NULL, NULL)) {
        fputs("usage: make_profile FILE <SCENARIO\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(ProfileWriter) writer = profile_writer_new(fd, argv[1], &error);
    RecordSink sink = writer ? profile_writer_sink(writer) : (RecordSink){0};
    if (writer && scenario_play(script, &sink, &error) && profile_writer_close(writer, &error))
        return 0;
    fprintf(stderr, "make_profile: %s\n", error->message);
    return 1;
}
