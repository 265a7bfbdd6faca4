// Two inlined lambdas, which GCC gives one name. The first is a Kokkos kernel's body, and both spin for 300 ms.
#include <Kokkos_Core.hpp>
#include <ctime>

#define SPIN for (std::clock_t end = std::clock() + CLOCKS_PER_SEC * 3 / 10; std::clock() < end;)

int main(int argc, char **argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  Kokkos::parallel_for("fill", 1, [](int) { SPIN; });
  [] { SPIN; }();
}
