// With an argument, rank 1 sorts for longer.
#include <algorithm>
#include <chrono>
#include <vector>

#include <mpi.h>

namespace mesh {
template <class Cell> struct Grid {
    std::vector<Cell> cells = std::vector<Cell>(20000);
    __attribute__((noinline)) void reorder(int milliseconds) {
        auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
        while (std::chrono::steady_clock::now() < end) {
            for (Cell &cell : cells) cell = (&cell - cells.data()) * 7919 % 10007;
            std::sort(cells.begin(), cells.end()); /* reorder */
        }
    }
};
}

int main(int count, char **arguments) {
    int rank;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    mesh::Grid<long> grid;
    for (int step = 0; step < 2; step++) {
        grid.reorder(rank == 1 && count > 1 && arguments[1] ? 600 : 200);
        MPI_Barrier(MPI_COMM_WORLD); /* waits */
    }
    return MPI_Finalize();
}
