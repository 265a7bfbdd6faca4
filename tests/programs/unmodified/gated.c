/* Calls `step` as often as its first argument says, and exits with its second.
 * With a third, it makes the file `<third>.started` half way, and waits there until `<third>` exists. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

__attribute__((noinline)) void step(int number) { __asm__ volatile("" : : "r"(number)); }

int main(int argc, char **argv) {
    int steps = atoi(argv[1]), status = argc > 2 ? atoi(argv[2]) : 0;
    if (status != 0) return status;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    for (int number = 0; number < steps; number++) {
        step(number);
        if (argc > 3 && number == steps / 2) {
            char started[256];
            snprintf(started, sizeof started, "%s.started", argv[3]);
            fclose(fopen(started, "w"));
            while (access(argv[3], F_OK) != 0) usleep(1000);
        }
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
