__attribute__((noinline)) static unsigned long NAME(unsigned long way) { return way % 11; }

unsigned long plug(unsigned long way) { return NAME(way); }
