/* The program's own `malloc`, instrumented like the rest. A call from within it would wait for its lock for ever. */
#include <pthread.h>
#include <stddef.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(4096) char arena[1 << 26];
static size_t used;

/* Each has a first visit of its own. */
#define CUT(n) __attribute__((noinline)) static size_t cut##n(size_t size) { return (used += size) - size; }
CUT(0) CUT(1) CUT(2) CUT(3) CUT(4) CUT(5) CUT(6) CUT(7)
static size_t (*const CUTS[])(size_t) = {cut0, cut1, cut2, cut3, cut4, cut5, cut6, cut7};

/* A thread's first hook then comes with the lock held, unless it has called something else. */
__attribute__((no_instrument_function)) void *malloc(size_t size) {
    pthread_mutex_lock(&lock);
    size_t *block = (size_t *)(arena + CUTS[size / 512 % 8](16 + (size + 15) / 16 * 16)) + 2;
    pthread_mutex_unlock(&lock);
    block[-1] = size;
    return block;
}

void free(void *block) { (void)block; }

void *calloc(size_t count, size_t size) { return malloc(count * size); }

void *realloc(void *old, size_t size) {
    size_t had = old ? ((size_t *)old)[-1] : 0;
    return memcpy(malloc(size), old ? old : arena, had < size ? had : size);
}
