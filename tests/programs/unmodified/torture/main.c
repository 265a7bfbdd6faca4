/* Mixes at random what a profiler can trip over. What it prints and how it ends depend only on the seed. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

typedef unsigned long Number;
Number throw_and_catch(Number depth);
pid_t _Fork(void) __attribute__((weak));

static int log_file;

static Number draw(Number *state) {
    *state = *state * 6364136223846793005UL + 1442695040888963407UL;
    return *state >> 33;
}

/* Many functions, so that first visits go on throughout the run. */
#define EIGHT(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define ALL(each) EIGHT(each, 1) EIGHT(each, 2) EIGHT(each, 3) EIGHT(each, 4) EIGHT(each, 5) EIGHT(each, 6)
static Number wander(Number way);
#define DEFINE(n) __attribute__((noinline)) static Number step##n(Number way) { return n + wander(way); }
#define LIST(n) step##n,
ALL(DEFINE)
static Number (*const STEPS[])(Number) = {ALL(LIST)};
static Number wander(Number way) { return way == 0 ? 1 : STEPS[way % 48](way / 1024); }

static void on_alarm(int signal) {
    static _Thread_local Number turn;
    if (wander(++turn % 96) == 0 || write(log_file, "", signal == 0) < 0) abort();
}

static Number allocate(Number size) {
    char *block = memset(malloc(size % 5000 + 1), 7, size % 5000 + 1);
    Number byte = ((volatile char *)block)[0];
    free(block);
    return byte;
}

__attribute__((noinline)) static void descend_and_jump(jmp_buf target, Number depth) {
    if (depth == 0) longjmp(target, 1);
    descend_and_jump(target, depth - 1);
    abort();
}

static Number jump(Number depth) {
    jmp_buf target;
    if (!setjmp(target)) descend_and_jump(target, depth % 9);
    return 2;
}

static _Thread_local sigjmp_buf time_is_up;
static void on_timeout(int signal) { siglongjmp(time_is_up, signal); }

/* The handler leaves from wherever the thread is, which is mostly in a hook. */
static Number time_out(Number way) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = syscall(SYS_gettid);
    sigset_t alarms;
    timer_t timer;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) abort();
    if (!sigsetjmp(time_is_up, 1)) {
        pthread_sigmask(SIG_BLOCK, &alarms, NULL);
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000 + way % 300000}, NULL);
        for (;;) wander(way % 4096);
    }
    timer_delete(timer);
    return 3;
}

static _Thread_local ucontext_t home, fiber;
static void in_fiber(void) {
    for (;;) {
        wander(77);
        swapcontext(&fiber, &home);
    }
}

static Number resume_fiber(Number times) {
    char *stack = malloc(1 << 16);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 1 << 16};
    makecontext(&fiber, in_fiber, 0);
    for (Number turn = 0; turn <= times % 4; turn++) swapcontext(&home, &fiber);
    free(stack);
    return 4;
}

static Number use_plugin(Number way) {
    void *library = dlopen(way % 2 ? "./libfirst.so" : "./libsecond.so", RTLD_NOW);
    Number result = ((Number (*)(Number))dlsym(library, "plug"))(way);
    dlclose(library);
    return result;
}

static Number wait_for(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static void be_child(Number way) {
    int status = wander(way) % 100;
    if (way / 3 % 3 == 0) execl("/bin/true", "true", NULL);
    _exit(status);
}

static Number start_child(Number way) {
    pid_t child = way % 3 == 0 ? vfork() : way % 3 == 1 && _Fork ? _Fork() : fork();
    if (child == 0) be_child(way);
    return wait_for(child);
}

static void *until_cancelled(void *way) {
    char byte;
    if ((Number)way % 2) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;) {
        wander((Number)way);
        if ((Number)way % 2 == 0 && pread(log_file, &byte, 1, 0) < 0) abort();
    }
}

static void *on_small_stack(void *way) { return (void *)(allocate((Number)way) + wander((Number)way)); }

static Number start_thread(Number way) {
    int is_cancelled = way / 2 % 2;
    pthread_attr_t attributes;
    pthread_t thread;
    void *result;
    sigset_t alarms, before;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    pthread_attr_init(&attributes);
    if (!is_cancelled) pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN + EXTRA_STACK);
    /* A cancellation must not come in the handler, nor the handler's frame on the small stack. */
    pthread_sigmask(SIG_BLOCK, &alarms, &before);
    if (pthread_create(&thread, &attributes, is_cancelled ? until_cancelled : on_small_stack, (void *)way)) abort();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (is_cancelled) {
        usleep(way % 1500);
        pthread_cancel(thread);
    }
    pthread_join(thread, &result);
    return (Number)result;
}

static Number (*const ACTIONS[])(Number) = {
    wander, allocate, jump, time_out, resume_fiber, use_plugin, start_child, start_thread, throw_and_catch,
};

/* Only `work` calls it, so its calls and its caller are known. */
__attribute__((noinline)) static Number act(Number *state) {
    Number (*action)(Number) = ACTIONS[draw(state) % (sizeof ACTIONS / sizeof *ACTIONS)];
    return action(draw(state));
}

static void *work(void *seed) {
    Number state = (Number)seed, sum = 0;
    for (int round = 0; round < 12; round++) sum = 31 * sum + act(&state);
    return (void *)sum;
}

int main(int count, char **arguments) {
    Number state = strtoul(arguments[count - 1], NULL, 10);
    pthread_t workers[3];
    log_file = open("log", O_RDWR | O_CREAT, 0600);
    signal(SIGALRM, on_alarm);
    signal(SIGUSR1, on_timeout);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 700}, {0, 700}}, NULL);
    for (int index = 0; index < 3; index++) pthread_create(&workers[index], NULL, work, (void *)draw(&state));
    printf("%lu\n", (Number)work((void *)draw(&state)));
    for (int index = 0; index < 3; index++) {
        void *sum;
        pthread_join(workers[index], &sum);
        printf("%lu\n", (Number)sum);
    }
    fflush(stdout);
    switch (draw(&state) % 6) {
    case 0: _exit(5);
    case 1: abort();
    case 2: kill(getpid(), SIGTERM); for (;;) pause();
    case 3: signal(SIGALRM, SIG_IGN); execl("/bin/false", "false", NULL); abort();
    default: return state % 3;
    }
}
