/* Starts two teams of threads, one after the other, and forks. Each member prints its name, the
 * CPUs that the kernel allows it as a mask, and how many the C library tells it of. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 3 };

static pthread_barrier_t all_started;

static void show(const char *name)
{
    cpu_set_t told;
    unsigned long real[16] = {0};
    sched_getaffinity(0, sizeof told, &told);
    syscall(SYS_sched_getaffinity, 0, sizeof real, real);
    dprintf(STDOUT_FILENO, "%s %lx %d\n", name, real[0], CPU_COUNT(&told));
}

static void *work(void *name)
{
    pthread_barrier_wait(&all_started);
    show(name);
    return NULL;
}

static void run_team(char *names[WORKERS], const pthread_attr_t *of_last)
{
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], i == WORKERS - 1 ? of_last : NULL, work, names[i]);
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
}

int main(void)
{
    pthread_barrier_init(&all_started, NULL, WORKERS + 1);
    run_team((char *[]){"a1", "a2", "a3"}, NULL);
    usleep(100000); /* a joined thread's id lasts a moment longer */
    pthread_attr_t on_cpu_0;
    pthread_attr_init(&on_cpu_0);
    pthread_attr_setaffinity_np(&on_cpu_0, sizeof(cpu_set_t), &(cpu_set_t){{1}});
    run_team((char *[]){"b1", "b2", "own"}, &on_cpu_0);
    show("main");
    if (fork() == 0)
        show("child");
    else
        wait(NULL);
    return 0;
}
