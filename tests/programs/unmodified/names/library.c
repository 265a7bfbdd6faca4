/* A function that only the full symbol table names, and one that is inlined into it. */
static inline __attribute__((always_inline, no_instrument_function)) void spin(long turns) {
    for (volatile long turn = 0; turn < turns; turn++) {}
}

static __attribute__((noinline)) void NAME(long turns) {
    spin(turns);
}

void entry(long turns) {
    NAME(turns);
}
