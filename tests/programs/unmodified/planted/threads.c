/* Faults of four threads, by the argument. Sleep stands in for work, so the sizes hold on a busy machine too. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))
#define HAS(word) !strcmp(argv[1], word)

static volatile int sink;

CALLED void row(int milliseconds) {
    usleep(1000 * milliseconds); /* row */
    sink++;
}

CALLED void prepare(void) {
    usleep(1000000); /* prepare */
    sink++;
}

/* 200, 600, 1000 and 1400 ms if it is skewed, and 800 each if not. */
CALLED void sweep(int is_skewed) {
#pragma omp parallel for schedule(static) /* sweep */
    for (int block = 0; block < 4; block++) row(is_skewed ? 100 + 200 * block : 400);
}

/* Each thread in turn takes 300 ms, and the others 100. */
CALLED void rotate(void) {
#pragma omp parallel /* rotate */
    for (int step = 0; step < 4; step++) {
        row(omp_get_thread_num() == step ? 300 : 100);
#pragma omp barrier
    }
}

CALLED void tally(int has_lock) {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel
    for (int step = 0; step < 4; step++) {
        if (has_lock) {
            if (!omp_test_lock(&lock)) omp_set_lock(&lock); /* lock */
            row(100);
            omp_unset_lock(&lock);
        } else {
#pragma omp critical /* critical */
            row(100);
        }
    }
    omp_destroy_lock(&lock);
}

/* The first ones run within the region's last barrier. */
CALLED void spawn(void) {
#pragma omp parallel
#pragma omp single nowait
    for (int task = 0; task < 8; task++) {
#pragma omp task /* task */
        row(200);
    }
#pragma omp parallel
#pragma omp single
#pragma omp taskloop num_tasks(8)
    for (int task = 0; task < 8; task++) row(200);
}

CALLED void crumbs(void) {
    for (double end = omp_get_wtime() + 1; omp_get_wtime() < end;) {
#pragma omp parallel num_threads(2) /* crumbs */
        sink = 0;
    }
}

CALLED void spin(void) {
#pragma omp parallel num_threads(2)
    for (struct timespec used = {0}; used.tv_nsec < 500000000;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

static long fibonacci(int n) {
    long a, b;
    if (n < 2) return n;
#pragma omp task shared(a)
    a = fibonacci(n - 1);
#pragma omp task shared(b) untied
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

/* Prints what every kind of construct has computed. */
CALLED void constructs(void) {
    long sums[8] = {0}, of_tasks = 0, copied = 0;
    long double wide = 0;
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    omp_set_max_active_levels(2);
#pragma omp parallel for schedule(dynamic, 3) reduction(+ : sums[0])
    for (int i = 0; i < 100; i++) sums[0] += i;
#pragma omp parallel for schedule(guided) ordered
    for (int i = 0; i < 10; i++)
#pragma omp ordered
        sums[1] = 2 * sums[1] + i;
#pragma omp parallel sections
    {
        sums[2] = 1;
#pragma omp section
        sums[3] = 2;
    }
#pragma omp parallel reduction(task, + : of_tasks)
#pragma omp task in_reduction(+ : of_tasks)
    of_tasks += 5;
#pragma omp parallel num_threads(2) firstprivate(copied)
    {
#pragma omp single copyprivate(copied)
        copied = 7;
#pragma omp parallel num_threads(2)
        {
            omp_set_nest_lock(&lock);
            omp_set_nest_lock(&lock);
            sums[4] += copied;
            wide += 0.5;
            omp_unset_nest_lock(&lock);
            omp_unset_nest_lock(&lock);
        }
    }
#pragma omp parallel
#pragma omp single
    {
        sums[5] = fibonacci(10);
#pragma omp taskloop grainsize(7) reduction(+ : of_tasks)
        for (unsigned long long i = 0; i < 100; i++) of_tasks += i;
    }
    printf("%ld %ld %ld %ld %ld %ld %ld %.1Lf\n", sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], of_tasks, wide);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

CALLED void *share(void *milliseconds) {
    if (milliseconds) row((long)milliseconds);
    for (int step = 0; step < 4 && !milliseconds; step++) {
        pthread_mutex_lock(&mutex); /* mutex */
        row(100);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

CALLED void pool(long first, long others) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, share, (void *)(i ? others : first));
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

CALLED void log_progress(void) { usleep(50000); sink++; }

/* Threads of two kinds start here. */
CALLED void *launch(void *is_logger) {
    is_logger ? log_progress() : row(1000);
    sink++;
    return NULL;
}

CALLED void roles(void) {
    pthread_t threads[3];
    for (long i = 0; i < 3; i++) pthread_create(&threads[i], NULL, launch, (void *)(long)(i == 0));
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

CALLED void deadlock(void) {
    omp_lock_t locks[2];
    omp_init_lock(&locks[0]), omp_init_lock(&locks[1]);
#pragma omp parallel num_threads(2)
    for (int turn = 0; turn < 2; turn++) {
        omp_set_lock(&locks[turn ^ omp_get_thread_num()]);
#pragma omp barrier
    }
}

int main(int argc, char **argv) {
    omp_set_num_threads(4);
    if (HAS("serial") || HAS("pool-serial")) prepare();
    for (int step = 0; step < 2 && (HAS("skewed") || HAS("even") || HAS("serial")); step++) sweep(HAS("skewed"));
    if (HAS("tail")) sweep(0), prepare();
    if (HAS("rotate")) rotate();
    if (HAS("critical") || HAS("lock")) tally(HAS("lock"));
    if (HAS("tasks")) spawn();
    if (HAS("crumbs")) crumbs();
    if (HAS("spin")) spin();
    if (HAS("constructs")) constructs();
    if (HAS("pool-skewed")) pool(1400, 600);
    if (HAS("pool-even") || HAS("pool-serial")) pool(800, 800);
    if (HAS("pool-mutex")) pool(0, 0);
    if (HAS("roles")) roles();
    if (HAS("deadlock")) deadlock();
    return argc != 2;
}
