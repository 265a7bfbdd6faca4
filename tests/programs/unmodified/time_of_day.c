/* Preloaded, it puts the time of day on hostN 7 N seconds ahead. A time namespace shifts only the other clocks. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = syscall(SYS_clock_gettime, clock, time);
    /* MPI's libraries keep the true time, since they give the kernel deadlines in it. */
    int is_program = (uintptr_t)__builtin_return_address(0) - getauxval(AT_PHDR) < (1 << 27);
    char host[64] = "";
    if (is_program && clock == CLOCK_REALTIME && gethostname(host, sizeof host - 1) == 0) {
        time->tv_sec += 7 * atoi(host + strlen("host"));
    }
    return result;
}
