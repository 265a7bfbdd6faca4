/* Reasons for four ranks to wait, by the argument. Sleep stands in for work, so the sizes hold on a busy machine too. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))
#define HAS(word) !strcmp(argv[1], word)
#define WORLD MPI_COMM_WORLD

enum { STEPS = 12 };
static int rank, size, token;
static char *volatile kept;

CALLED void react(int milliseconds) {
    usleep(1000 * milliseconds); /* react */
    token++;
}

CALLED void radiate(int milliseconds) {
    usleep(1000 * milliseconds); /* radiate */
    token += 2;
}

CALLED void poll_for_all(void) {
    MPI_Request request;
    MPI_Ibarrier(WORLD, &request);
    for (int is_done = 0; !is_done; usleep(1000)) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE); /* polls */
}

CALLED void take_turn(void) {
    if (rank > 0) MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    radiate(60);
    if (rank < size - 1) MPI_Send(&token, 1, MPI_INT, rank + 1, 0, WORLD);
}

CALLED void send_or_receive(int is_sender) {
    if (is_sender) react(160), MPI_Send(&token, 1, MPI_INT, rank ^ 1, 0, WORLD);
    if (!is_sender) MPI_Recv(&token, 1, MPI_INT, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
}

CALLED void dispatch(void) {
    MPI_Status status;
    for (int left = 60, workers = size - 1; workers > 0; workers -= --left < 0) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status); /* asks */
        MPI_Send(&left, 1, MPI_INT, status.MPI_SOURCE, 0, WORLD);
    }
}

CALLED void serve(void) {
    for (int left;; react(100)) {
        MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, &left, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        if (left <= 0) return;
    }
}

CALLED void exchange(int bytes, int count) {
    char *data = calloc(2, bytes);
    for (int peer = rank ^ 1; count-- > 0;)
        MPI_Sendrecv(data, bytes, MPI_BYTE, peer, 0, data + bytes, bytes, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE); /* swaps */
}

int main(int argc, char **argv) {
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (HAS("write")) MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    if (HAS("dispatch")) rank == 0 ? dispatch() : serve();
    if (HAS("sizes")) exchange(8, 1000), exchange(1 << 20, 10);
    for (int step = 0; step < STEPS && !HAS("dispatch") && !HAS("sizes"); step++) {
        int is_hot = rank == step % size;
        if (HAS("even")) react(200);
        if (HAS("moving") || HAS("write")) react(is_hot ? 200 : 40), radiate(20);
        if (HAS("later")) react(rank == 2 && step >= STEPS / 2 ? 260 : 100);
        if (HAS("later") && rank == 2) kept = memset(malloc(8 << 20), 1, 8 << 20);
        if (HAS("cancelling")) react(rank == 1 ? 120 : 20), MPI_Barrier(WORLD), radiate(rank == 2 ? 120 : 20);
        if (HAS("turns")) react(40), take_turn();
        if (HAS("one-way")) radiate(40), send_or_receive((rank + step) % 2);
        if (HAS("polling")) react(rank == 1 ? 200 : 40), poll_for_all();
        if (HAS("write")) MPI_File_write_at_all(file, 4 * rank, &step, 1, MPI_INT, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD); /* meets */
    }
    if (HAS("write")) MPI_File_close(&file);
    return MPI_Finalize();
}
