/* Writes 1,300 bytes to a file and reads 1,400. Its other reads and writes fail or are on a pipe. */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char buffer[4096];
static int pipe_ends[2];

static void *read_for_ever(void *unused) {
    while (read(pipe_ends[0], buffer, 1) >= 0) {
    }
    return unused;
}

int main(void) {
    assert(dlopen("./missing.so", RTLD_NOW) == NULL);
    assert(open("missing", O_RDONLY) == -1 && errno == ENOENT);
    int file = open("data", O_CREAT | O_RDWR | O_TRUNC, 0600);
    struct stat status;
    assert(fstat(file, &status) == 0 && (status.st_mode & 0777) == 0600);
    assert(write(file, buffer, 1000) == 1000 && pwrite(file, buffer, 200, 1000) == 200);
    assert(lseek(file, 0, SEEK_SET) == 0 && read(file, buffer, sizeof buffer) == 1200);
    assert(pread(file, buffer, 1, -1) == -1 && errno == EINVAL);
    assert(close(file) == 0);

    FILE *stream = fopen("data", "r+");
    assert(fwrite(buffer, 10, 10, stream) == 10 && fflush(stream) == 0 && fread(buffer, 100, 2, stream) == 2);
    assert(fclose(stream) == 0);

    pthread_t reader;
    void *result;
    assert(pipe(pipe_ends) == 0 && write(pipe_ends[1], buffer, 1) == 1);
    assert(pthread_create(&reader, NULL, read_for_ever, NULL) == 0);
    /* The loader forgets its error when it is next asked. It must not be, since a handler may make these calls. */
    assert(dlerror() != NULL);
    assert(pthread_cancel(reader) == 0);
    assert(pthread_join(reader, &result) == 0 && result == PTHREAD_CANCELED);
    return 0;
}
