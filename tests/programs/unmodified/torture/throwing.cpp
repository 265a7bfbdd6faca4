__attribute__((noinline)) static void descend_and_throw(unsigned long depth) {
    if (depth == 0) throw depth + 5;
    descend_and_throw(depth - 1);
    __builtin_trap();
}

extern "C" unsigned long throw_and_catch(unsigned long depth) {
    try {
        descend_and_throw(depth % 7);
    } catch (unsigned long thrown) {
        return thrown;
    }
    return 0;
}
