/* Calls that came with MPI 4. Each of two ranks swaps 40 bytes twice, and sends 96 in partitions. */
#include <mpi.h>

int main(void) {
  int rank, sent[24] = {0}, received[24];
  MPI_Request requests[2];
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int round = 0; round < 2; round++) {
    MPI_Isendrecv(sent, 10, MPI_INT, 1 - rank, 0, received, 10, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
  }
  MPI_Psend_init(sent, 3, 8, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
  MPI_Precv_init(received, 3, 8, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
  MPI_Startall(2, requests);
  MPI_Pready_range(0, 2, requests[0]);
  MPI_Status statuses[2];
  MPI_Waitall(2, requests, statuses);
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
  return MPI_Finalize();
}
