/* Sums a potential over all pairs of particles. Row i has i pairs, so equal blocks of rows are unequal work.
 * With any argument, the rows are dealt out in turn instead. */
#include <mpi.h>
#include <stdio.h>

enum { PARTICLES = 6000, STEPS = 60 };
static double position[PARTICLES];

static double pair_energy(int first, int end, int stride) {
  double energy = 0;
  for (int i = first; i < end; i += stride)
    for (int j = 0; j < i; j++) energy += 1 / (position[i] - position[j]);
  return energy;
}

int main(int argc, char **argv) {
  int rank, ranks;
  double total = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int step = 1; step <= STEPS; step++) {
    for (int i = 0; i < PARTICLES; i++) position[i] = (double)i * step;
    double energy = argc > 1 ? pair_energy(rank, PARTICLES, ranks)
                             : pair_energy(PARTICLES * rank / ranks, PARTICLES * (rank + 1) / ranks, 1);
    MPI_Allreduce(&energy, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("The energy is %.1f.\n", total);
  MPI_Finalize();
}
