/* What TAU's instrumentor makes of a function, with the guard that programs put round their own timers. */
#include <TAU.h>

int main(void) {
#ifdef PROFILING_ON
  TAU_PROFILE_TIMER(timer, "int main(void) C [{a.c} {3,1}-{9,1}]", " ", TAU_DEFAULT);
  TAU_PROFILE_START(timer);
  TAU_PROFILE_STOP(timer);
#endif
  return 0;
}
