/* Needs only the C library, so that it runs under an old one, or under an emulator. */
#include <pthread.h>
#include <rtau.h>

static void *work(void *result) {
  rtau_start("work");
  rtau_stop("work");
  pthread_exit(result);
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  return pthread_join(thread, 0);
}
