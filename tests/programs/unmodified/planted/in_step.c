/* A loop that sleeps briefly, on one CPU with a thread that never does. `last` has a quarter of its CPU time.
   With an argument it only reads its CPU clock, which lets the kernel preempt it between the ticks. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

#define COUNT(steps) for (volatile long step = 0; step < steps; step++) {}

__attribute__((noinline)) void first(long steps) { COUNT(3 * steps) }
__attribute__((noinline)) void last(long steps) { COUNT(steps) }

static void *compete(void *unused) {
    for (;;) COUNT(1000)
    return unused;
}

static double cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(int count, char **arguments) {
    cpu_set_t one;
    pthread_t rival;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    double start = cpu_time();
    COUNT(10000000)
    /* A round of about a millisecond. */
    long steps = 2500 / (cpu_time() - start);
    pthread_create(&rival, NULL, compete, NULL);
    if (count > 1 && arguments[1]) {
        while (cpu_time() < 1.5) COUNT(10000)
        return 0;
    }
    while (cpu_time() < 3) {
        first(steps);
        last(steps);
        usleep(500);
    }
}
