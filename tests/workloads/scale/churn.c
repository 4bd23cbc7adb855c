/* Runs short threads or processes, one at a time, as many as each line of its input says.
 * Usage: churn threads|processes */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *task(void *argument)
{
    volatile char buffer[20000];
    buffer[0] = 1;
    return buffer[0] ? argument : NULL;
}

static void run_one(char kind)
{
    pthread_t thread;
    if (kind == 't' && pthread_create(&thread, NULL, task, NULL) == 0)
        pthread_join(thread, NULL);
    else if (kind == 't')
        exit(1);
    else if (fork() == 0)
        _exit(0);
    else
        wait(NULL);
}

int main(int argc, char **argv)
{
    char line[32];
    puts("ready");
    fflush(stdout);
    while (argc == 2 && fgets(line, sizeof line, stdin)) {
        for (long left = strtol(line, NULL, 10); left > 0; left--)
            run_one(argv[1][0]);
        puts("ok");
        fflush(stdout);
    }
    return 0;
}
