/* Spends its time in the vDSO. */
#include <time.h>

int main(void) {
    struct timespec now;
    for (long turn = 0; turn < 10000000; turn++) {
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
    return 0;
}
