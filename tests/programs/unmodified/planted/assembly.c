/* A library's assembly has no unwinding rules, and its frame holds a return address from an earlier call. x86-64 only. */
#ifdef LIBRARY
__asm__(".text; .type kernel, @function; kernel: sub $4096, %rsp; 1: dec %rdi; jnz 1b; add $4096, %rsp; ret; .size kernel, . - kernel");
__attribute__((visibility("hidden"))) void kernel(long turns);

int multiply(void) {
    kernel(30000000);
    return 1;
}
#else
int multiply(void);

__attribute__((noipa)) void touch(volatile char *bytes) { bytes[0] = 1; }

__attribute__((noipa)) int earlier(void) {
    volatile char bytes[512];
    touch(bytes);
    return bytes[0];
}

int main(void) {
    int sum = 0;
    for (int step = 0; step < 50; step++) sum += earlier(), sum += multiply();
    return sum != 100;
}
#endif
