/* Scenarios for sampling. The first argument names one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long cpu_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

#define BURNER(name) \
    void *name(void *ms) { \
        for (long end = cpu_us() + 1000 * (long)ms; cpu_us() < end;) \
            for (volatile int i = 0; i < 200000; i++) {} \
        return NULL; \
    }

#ifdef PLUGIN
BURNER(PLUGIN)
#else
BURNER(longer)
BURNER(shorter)

static void *leaves_early(void *ms) { pthread_exit(shorter(ms)); }

static volatile sig_atomic_t signals;
static void count(int signal) { signals += signal != 0; }

static void in_thread(void *(*body)(void *), long ms) {
    pthread_t thread;
    pthread_create(&thread, NULL, body, (void *)ms);
    pthread_join(thread, NULL);
}

static void block_all(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
}

static void in_plugin(const char *path, const char *name) {
    void *library = dlopen(path, RTLD_NOW);
    ((void *(*)(void *))dlsym(library, name))((void *)200);
    dlclose(library);
}

/* Calls that fail with EINTR even under SA_RESTART, with the thread in the kernel for most of its CPU time. */
static void sleep_often(void) {
    static struct pollfd none[500];
    long interrupted = 0;
    memset(none, -1, sizeof none);
    for (long end = cpu_us() + 300000; cpu_us() < end;)
        interrupted += ppoll(none, 500, &(struct timespec){0, 1000}, NULL) < 0;
    printf("%ld\n", interrupted);
}

/* Runs a command for which perf_event_open fails, as in a container. */
static void without_perf(char **command) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
        !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}))
        execvp(command[0], command);
    exit(1);
}

int main(int argc, char **argv) {
    const char *scenario = argc > 1 ? argv[1] : "";
    if (!strcmp(scenario, "two")) {
        longer((void *)300);
        usleep(200000);
        shorter((void *)100);
    } else if (!strcmp(scenario, "threads")) {
        block_all();
        in_thread(longer, 200);
        for (int i = 0; i < 100; i++) in_thread(leaves_early, 3);
    } else if (!strcmp(scenario, "blocked")) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, SIGURG);
        sigprocmask(SIG_BLOCK, &only, NULL);
        longer((void *)300);
    } else if (!strcmp(scenario, "plugins")) {
        in_plugin("./first.so", "first");
        in_plugin("./other.so", "other");
    } else if (!strcmp(scenario, "sleep")) {
        sleep_often();
    } else if (!strcmp(scenario, "sigprof")) {
        signal(SIGPROF, count);
        setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 50000}}, NULL);
        longer((void *)200);
        printf("%d\n", signals);
    } else if (!strcmp(scenario, "sigurg")) {
        signal(SIGURG, count);
        longer((void *)200);
        printf("%d\n", signals);
    } else if (!strcmp(scenario, "pending")) {
        sigset_t only;
        siginfo_t info;
        sigemptyset(&only);
        sigaddset(&only, SIGURG);
        block_all();
        sigqueue(getpid(), SIGURG, (union sigval){7});
        longer((void *)200);
        while (sigtimedwait(&only, &info, &(struct timespec){0, 0}) > 0) printf("%d\n", info.si_value.sival_int);
    } else if (!strcmp(scenario, "raise")) {
        longer((void *)200);
        raise(atoi(argv[2]));
        pause();
    } else if (!strcmp(scenario, "fork")) {
        int status;
        if (!fork()) {
            in_thread(shorter, 100);
            exit(7);
        }
        wait(&status);
        longer((void *)100);
        printf("%d\n", WEXITSTATUS(status));
    } else if (!strcmp(scenario, "without-perf")) {
        without_perf(argv + 2);
    }
    return 0;
}
#endif
