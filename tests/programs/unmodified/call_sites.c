/* Calls that look alike from where they are made: the same return address, and the same stack pointer. */
#include <alloca.h>
#include <mpi.h>

#define CALLED __attribute__((noinline))
#define KEEP(value) ({ __asm__ volatile("" : : "r"(value) : "memory"); })

static char data[64];

CALLED void halo(int bytes) {
    MPI_Bcast(data, bytes, MPI_CHAR, 0, MPI_COMM_WORLD); /* halo */
    KEEP(0);
}

CALLED void pressure(void) { halo(8), KEEP(1); }
CALLED void velocity(void) { halo(16), KEEP(2); }

CALLED void scratch(int bytes) {
    KEEP(alloca(bytes));
    MPI_Barrier(MPI_COMM_WORLD);
    KEEP(0);
}

CALLED void shallow(int bytes) { scratch(bytes), KEEP(1); }
CALLED void deep(int bytes) {
    char room[256];
    KEEP(room);
    scratch(bytes), KEEP(2);
}

CALLED void jumps(void) {
    MPI_Barrier(MPI_COMM_WORLD); /* jumps */
}

int main(void) {
    MPI_Init(0, 0);
    for (volatile int step = 0; step < 100; step++) {
        pressure();
        if (step % 4 == 0) velocity();
        jumps();
    }
    /* One of these sizes brings both to the same stack pointer, and leaves the other's return address in place. */
    for (volatile int bytes = 16; bytes <= 512; bytes += 16) {
        deep(16);
        shallow(bytes);
    }
    return MPI_Finalize();
}
