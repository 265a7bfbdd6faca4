/* With a barrier of one runtime in a team of another, or with loops shared out by another, the sum is wrong. */
long total(void) {
    long sum = 0, again = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(dynamic) reduction(+ : sum)
        for (int i = 0; i < 100; i++) sum += i;
#pragma omp single
        again += sum;
#pragma omp barrier
    }
    return sum + again;
}
