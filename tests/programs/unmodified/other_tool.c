/* Another tool on MPI's profiling interface. With ALIASED it takes the PMPI name too, as Darshan does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

static int barriers;

#ifdef ALIASED
#define REAL(name) ((__typeof__(&MPI_##name))dlsym(RTLD_NEXT, "PMPI_" #name))
int PMPI_Init(int *, char ***) __attribute__((alias("MPI_Init")));
int PMPI_Barrier(MPI_Comm) __attribute__((alias("MPI_Barrier")));
int PMPI_Finalize(void) __attribute__((alias("MPI_Finalize")));
#else
#define REAL(name) PMPI_##name
#endif

int MPI_Init(int *count, char ***arguments) { return REAL(Init)(count, arguments); }

int MPI_Barrier(MPI_Comm comm) {
    int rank;
    barriers += PMPI_Comm_rank(comm, &rank) == MPI_SUCCESS;
    return REAL(Barrier)(comm);
}

int MPI_Finalize(void) {
    printf("%s saw %d barriers\n", TOOL, barriers);
    return REAL(Finalize)();
}
