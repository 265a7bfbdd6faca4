// TAU's timers for C++, which end with their block however that is left.
#include <Profile/Profiler.h>

TAU_REGISTER_EVENT(throws, "throws");

template <class T> struct Grid {
  void fail() {
    TAU_PROFILE("fail()", TAU_CT(*this), TAU_USER);
    TAU_EVENT(throws, 1);
    throw 1;
  }
};

int main() {
  TAU_PHASE(std::string("solve"), "", TAU_DEFAULT);
  for (int step = 0; step < 2; step++) {
    try {
      TAU_DYNAMIC_PROFILE("step", "", TAU_USER);
      Grid<int>().fail();
    } catch (int) {
    }
  }
  TAU_DISABLE_INSTRUMENTATION();
  TAU_PROFILE_TIMER(unseen, "unseen", "", TAU_USER);
  TAU_PROFILE_START(unseen);
  TAU_ENABLE_INSTRUMENTATION();
  TAU_PROFILE_STOP(unseen);
}
