/* The labels are the return addresses of a call to an import, and of one to a local function. */
#include <unistd.h>

static void local(void) {}

void entry(void) {
    sync();
    asm(".globl after_import; after_import:");
    local();
    asm(".globl after_local; after_local:");
}
