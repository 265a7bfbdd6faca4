/* TAU's macros for C, of which each kind is used. */
#include <TAU.h>

TAU_GLOBAL_TIMER(whole, "global", "", TAU_USER)

static void send(long size) {
  TAU_PROFILE_TIMER(timer, "send", "void (long)", TAU_USER1);
  TAU_REGISTER_CONTEXT_EVENT(sizes, "size");
  TAU_PROFILE_START(timer);
  TAU_PROFILE_PARAM1L(size, "size");
  TAU_CONTEXT_EVENT(sizes, size);
  TAU_PROFILE_STOP(timer);
}

int main(int argc, char **argv) {
  TAU_PROFILE_INIT(argc, argv);
  TAU_PROFILE_SET_NODE(argc - 1);
  TAU_METADATA("mesh", "wing");
  TAU_START("main");
  send(8), send(8), send(64);

  TAU_DISABLE_GROUP(TAU_USER1);
  send(1);
  TAU_ENABLE_GROUP(TAU_USER1);
  TAU_DB_DUMP_PREFIX("early");

  for (int step = 0; step < 2; step++) {
    TAU_PROFILE_TIMER(io, "write", "", TAU_GET_PROFILE_GROUP("io"));
    TAU_DYNAMIC_TIMER_START("step");
    TAU_PROFILE_START(io);
    TAU_DISABLE_GROUP_NAME("io");
    TAU_PROFILE_STOP(io);
    TAU_DYNAMIC_TIMER_STOP("step");
  }
  TAU_GLOBAL_TIMER_START(whole);
  TAU_GLOBAL_TIMER_STOP();
  TAU_STOP("main");
  return 0;
}
