/* Preloaded, it acts like a network file system. There is no flock. A file whose path matches the pattern OVER_QUOTA
 * takes every write, but loses all past QUOTA bytes, which only close reports. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int loses_data(int descriptor) {
    const char *pattern = getenv("OVER_QUOTA");
    off_t quota = getenv("QUOTA") ? atol(getenv("QUOTA")) : 0;
    char link[32], path[PATH_MAX] = "";
    struct stat file;
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return pattern && readlink(link, path, sizeof path - 1) > 0 && fnmatch(pattern, path, 0) == 0 &&
           (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY && fstat(descriptor, &file) == 0 &&
           file.st_size > quota && ftruncate(descriptor, quota) == 0;
}

int close(int descriptor) {
    int is_lost = loses_data(descriptor), result = syscall(SYS_close, descriptor);
    return is_lost ? (errno = EDQUOT, -1) : result;
}

int flock(int descriptor, int operation) {
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    int is_in_memory = readlink(link, path, sizeof path - 1) > 0 && fnmatch("/memfd:*", path, 0) == 0;
    return is_in_memory ? syscall(SYS_flock, descriptor, operation) : (errno = ENOSYS, -1);
}
