// MPI calls that an error handler leaves, and workers that the program starts. Each way ends with three barriers.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <csetjmp>
#include <mpi.h>
#include <string>

static jmp_buf target;

static void throws(MPI_Comm *, int *, ...) { throw 1; }
static void jumps(MPI_Comm *, int *, ...) { longjmp(target, 1); }

static void fail_with(MPI_Comm_errhandler_function *function) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(function, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Send(&handler, 1, MPI_BYTE, 999, 0, MPI_COMM_WORLD);
}

// Its frame lies below that of the call which failed.
__attribute__((noinline)) static void synchronise(MPI_Comm comm) {
    volatile char room[4096] = {3};
    while (room[0]--) MPI_Barrier(comm);
}

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    std::string way = arguments[1];
    MPI_Comm comm = MPI_COMM_WORLD;
    char worker[] = "worker", *words[] = {worker, nullptr}, **lists[] = {words, words};
    char *programs[] = {arguments[0], arguments[0]};
    int counts[] = {1, 1};
    MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
    if (way == "throw") {
        try {
            fail_with(throws);
        } catch (int) {
        }
    } else if (way == "jump") {
        if (!setjmp(target)) fail_with(jumps);
    } else if (way == "spawn") {
        MPI_Comm_spawn(programs[0], words, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &comm, MPI_ERRCODES_IGNORE);
    } else if (way == "spawn-multiple") {
        MPI_Comm_spawn_multiple(2, programs, lists, counts, infos, 0, MPI_COMM_WORLD, &comm, MPI_ERRCODES_IGNORE);
    } else if (way == "worker") {
        MPI_Comm_get_parent(&comm);
    }
    synchronise(comm);
    MPI_Finalize();
}
