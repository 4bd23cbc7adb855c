/* A wave on a string, with two common mistakes: one thread fills what all will use, and each step
 * allocates its work array anew.
 *
 *     cc -O2 -g -fopenmp waves.c -o waves && ./waves
 */
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 5000000, STEPS = 20 };

static double *new_array(void)
{
    double *array = malloc(sizeof(double) * POINTS);
    if (!array) {
        perror("waves");
        exit(1);
    }
    return array;
}

static void step(double *height, double *speed)
{
    double *force = new_array();
#pragma omp parallel for schedule(static)
    for (long at = 1; at < POINTS - 1; at++)
        force[at] = height[at - 1] - 2 * height[at] + height[at + 1];
#pragma omp parallel for schedule(static)
    for (long at = 1; at < POINTS - 1; at++) {
        speed[at] += force[at] / 4;
        height[at] += speed[at];
    }
    free(force);
}

int main(int argc, char **argv)
{
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : STEPS;
    double *height = new_array();
    double *speed = new_array();
    for (long at = 0; at < POINTS; at++) {
        height[at] = (double)(at % 100);
        speed[at] = 0;
    }
    for (long done = 0; done < steps; done++)
        step(height, speed);
    printf("middle: %.3f\n", height[POINTS / 2]);
    free(height);
    free(speed);
    return 0;
}
