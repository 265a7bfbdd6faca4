/* The first argument plants a fault on rank 1, or with "none" makes the balanced control. Work goes by the clock. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))
#define UNTIL(seconds) for (double end = now() + seconds; now() < end;)

static char from[1 << 22], to[1 << 22];
static volatile size_t size = sizeof from;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

CALLED void relax(double seconds) {
    UNTIL(seconds) for (volatile int cell = 0; cell < 100000; cell++) {} /* relax */
}

CALLED void pack(double seconds) {
    UNTIL(seconds) {
        memcpy(to, from, size); /* pack */
        __asm__ volatile("" : : "r"(to) : "memory");
    }
}

CALLED void stall(void) {
    usleep(200000); /* stall */
}

CALLED void *hold(void *unused) {
    usleep(200000);
    pthread_mutex_unlock(&lock);
    return unused;
}

CALLED void enter_queue(void) {
    pthread_t holder;
    pthread_mutex_trylock(&lock);
    pthread_create(&holder, NULL, hold, NULL);
    pthread_mutex_lock(&lock); /* enter_queue */
    pthread_join(holder, NULL);
}

CALLED void output(double seconds) {
    FILE *file = fopen("output", "w");
    UNTIL(seconds) for (int row = 0; row < 1000; row++) fprintf(file, "%.15e\n", row / 7.0); /* output */
    fclose(file);
}

/* A quarter of each step's work comes just before a short sleep. */
CALLED void tidy(void) {
    UNTIL(0.0004) {}
}

CALLED void pulse(void) {
    for (int step = 0; step < 250; step++) {
        UNTIL(0.0012) {}
        tidy();
        usleep(500);
    }
}

CALLED void masked(void) {
    sigset_t all, before;
    struct sigaction action;
    sigfillset(&all);
    if (sigaction(SIGURG, NULL, &action) || action.sa_handler != SIG_DFL || sigaction(SIGURG, &action, NULL)) abort();
    sigprocmask(SIG_BLOCK, &all, &before);
    UNTIL(0.25) for (volatile int cell = 0; cell < 100000; cell++) {} /* masked */
    if (sigtimedwait(&all, NULL, &(struct timespec){0}) == SIGURG) abort();
    raise(SIGURG);
    if (sigtimedwait(&all, NULL, &(struct timespec){0}) != SIGURG) abort();
    sigprocmask(SIG_SETMASK, &before, &all);
    if (!sigismember(&all, SIGURG)) abort();
}

CALLED void in_handler(int signal) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        for (volatile int cell = signal; cell < 100000; cell++) {}
}

CALLED void handled(void) {
    struct sigaction action = {.sa_handler = in_handler};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR2, &action, NULL);
    raise(SIGUSR2);
}

int main(int count, char **arguments) {
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#define HAS(name) (rank == 1 && strcmp(arguments[1], name) == 0)
    for (int step = 0; step < 4; step++) {
        MPI_Barrier(MPI_COMM_WORLD);
        relax(HAS("relax") ? 0.3 : 0.05);
        pack(HAS("pack") ? 0.3 : 0.05);
        if (HAS("stall")) stall();
        if (HAS("enter_queue")) enter_queue();
        if (HAS("output")) output(0.25);
        if (HAS("masked")) masked();
        if (HAS("handled")) handled();
        if (HAS("pulse")) pulse();
        if (HAS("crash")) memcpy(to, (void *)size, size); /* crash */
        if (HAS("hang")) pause(); /* hang */
        MPI_Barrier(MPI_COMM_WORLD); /* waits */
    }
    return MPI_Finalize();
}
