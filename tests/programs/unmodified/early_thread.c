/* A library that starts a thread before `main`, as OpenBLAS does. */
#include <pthread.h>
#include <time.h>

static pthread_t thread;

__attribute__((noinline)) void *serve(void *unused) {
    while (clock() < CLOCKS_PER_SEC / 2)
        for (volatile int turn = 0; turn < 100000; turn++) {}
    return unused;
}

__attribute__((constructor)) static void start(void) { pthread_create(&thread, 0, serve, 0); }
void finish(void) { pthread_join(thread, 0); }
