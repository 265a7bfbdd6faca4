// Labelled and unlabelled kernels in a region, a deep copy and a section.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>

namespace physics {
template <int N> struct Sum {
  void operator()(int i, int &sum) const { sum += N * i; }
};
}

int main(int argc, char **argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  int from[10] = {}, to[10], sum;
  using Plain = Kokkos::View<int *, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>;
  Kokkos::Profiling::ProfilingSection section("set-up");
  section.start();
  Kokkos::Profiling::pushRegion("solve");
  section.stop();
  for (int step = 0; step < 3; step++) {
    Kokkos::parallel_for(step < 2 ? "3D fill" : "f", 10, [](int) {});
    Kokkos::parallel_reduce(10, physics::Sum<2>(), sum);
  }
  Kokkos::deep_copy(Plain(to, 10), Plain(from, 10));
  Kokkos::Profiling::popRegion();
}
