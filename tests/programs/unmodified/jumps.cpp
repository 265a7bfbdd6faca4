// Control leaves functions without their exit hooks, many times over. Each time, `later` is then called by the function that it came back to.
#include <csetjmp>
#include <csignal>
#include <ucontext.h>

#define CALLED extern "C" __attribute__((noinline))

static sigjmp_buf target;
static ucontext_t home, fibers[2];
static int current;

CALLED void later() { asm(""); }
CALLED void jumps() { siglongjmp(target, 1); }
CALLED void throws() { throw 1; }
CALLED void handler(int) { jumps(); }
extern "C" inline __attribute__((always_inline)) void inlined(void (*leave)()) { leave(); }

CALLED void yield() { swapcontext(&fibers[current], &home); }
CALLED void resume() { swapcontext(&home, &fibers[current ^= 1]); }
CALLED void in_fiber() { asm(""); }
CALLED void task() {
    for (;;) {
        yield();
        in_fiber();
    }
}

CALLED void by_longjmp() {
    if (!sigsetjmp(target, 0)) inlined(jumps);
    later();
}

CALLED void by_handler() {
    if (!sigsetjmp(target, 1)) raise(SIGUSR1);
    later();
}

CALLED void by_exception() {
    try {
        inlined(throws);
    } catch (int) {
    }
    later();
}

CALLED void by_fiber() {
    resume();
    later();
}

int main() {
    // These lie above the functions that `main` calls.
    char stacks[3][1 << 17];
    stack_t for_handlers = {stacks[2], 0, sizeof stacks[2]};
    sigaltstack(&for_handlers, nullptr);
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGUSR1, &action, nullptr);
    for (int fiber = 0; fiber < 2; fiber++) {
        getcontext(&fibers[fiber]);
        fibers[fiber].uc_stack = {stacks[fiber], 0, sizeof stacks[fiber]};
        makecontext(&fibers[fiber], task, 0);
    }
    for (int round = 0; round < 300; round++) {
        by_longjmp();
        by_handler();
        by_exception();
        by_fiber();
    }
}
