/* Programs that are short of something, or that leave in unusual ways. The first argument names one. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BARE __attribute__((no_instrument_function))
#define CALLED __attribute__((noinline))

CALLED void before(void) { __asm__(""); }
CALLED void after(void) { __asm__(""); }

BARE static void on_thread(void *(*body)(void *), size_t stack, void *argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack < PTHREAD_STACK_MIN ? PTHREAD_STACK_MIN : stack);
    pthread_create(&thread, &attributes, body, argument);
    pthread_join(thread, NULL);
}

BARE CALLED static int bottomless(int depth) {
    volatile char room[300] = {depth};
    return depth < 0 ? 0 : bottomless(depth + 1) + room[0];
}

BARE static void *overflow(void *unused) { return bottomless(0) ? NULL : unused; }

BARE static void *leave(void *unused) {
    after();
    exit(unused == NULL ? 3 : 0);
}

BARE static void *busy_under_its_own_name(void *number) {
    char name[16];
    snprintf(name, sizeof name, "job %ld", (long)number);
    pthread_setname_np(pthread_self(), name);
    for (int call = 0; call < 20000; call++) after();
    return NULL;
}

BARE static void *racing_with_nobody(void *unused) {
    after();
    return unused;
}

BARE static void work_in_children(void) {
    for (int child = 0; child < 2; child++) {
        if (fork() == 0) {
            while (clock() < CLOCKS_PER_SEC / 20) {}
            after();
            child == 0 ? _exit(0) : (void)raise(SIGTERM);
        }
        wait(NULL);
    }
}

int main(int count, char **arguments) {
#define IS(name) (strcmp(arguments[1], name) == 0)
    before();
    if (IS("memory")) {
        for (size_t size = 1 << 20; size >= 16; size /= 16)
            for (void *volatile block = &size; block != NULL;) block = malloc(size);
        after();
    } else if (IS("descriptors")) {
        int highest = 0;
        for (int file; (file = open("/dev/null", O_RDONLY)) >= 0; highest = file)
            if (highest != 0 && file != highest + 1) printf("%d is taken\n", highest + 1);
        printf("%d\n", highest);
        after();
    } else if (IS("reuse-stderr")) {
        close(2);
        return write(creat("data", 0600), "mine", 4) != 4;
    } else if (IS("read-child")) {
        return fgetc(popen("cat /dev/null 2>&1", "r")) != EOF;
    } else if (IS("overflow")) {
        on_thread(overflow, 1 << 18, NULL);
    } else if (IS("small-stack")) {
        on_thread(leave, 0, NULL);
    } else if (IS("threads")) {
        for (long number = 0; number < 100; number++) on_thread(busy_under_its_own_name, 1 << 18, (void *)number);
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("%ld\n", usage.ru_maxrss / 1024);
    } else if (IS("quiet-threads")) {
        pthread_t threads[4];
        for (int index = 0; index < 4; index++) pthread_create(&threads[index], NULL, racing_with_nobody, NULL);
        for (int index = 0; index < 4; index++) pthread_join(threads[index], NULL);
    } else if (IS("children")) {
        work_in_children();
    } else if (IS("exec")) {
        execvp("no such program", arguments);
        after();
        execlp(arguments[2], arguments[2], arguments[count - 1], NULL);
    } else if (IS("daemon") && daemon(0, 1) == 0) {
        after();
    }
    return 0;
}
