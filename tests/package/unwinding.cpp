// Unwinds through rtau's frames in two ways: an exception out of an MPI call, and a thread that ends itself.
#include <cstdio>
#include <mpi.h>
#include <pthread.h>

static void fail(MPI_Comm *, int *, ...) { throw 7; }

int main() {
  MPI_Init(nullptr, nullptr);
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(fail, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  try {
    MPI_Send(nullptr, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
  } catch (int thrown) {
    std::printf("caught %d, ", thrown);
  }
  pthread_t thread;
  void *result;
  pthread_create(&thread, nullptr, [](void *given) -> void * { pthread_exit(given); }, &handler);
  pthread_join(thread, &result);
  std::puts(result == &handler ? "joined" : "lost");
  return MPI_Finalize();
}
