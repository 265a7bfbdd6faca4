/* Moves known numbers of bytes with each kind of stream call, and checks what the calls give. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* More arguments of both kinds than fit into registers. */
#define FORMAT "%d %d %d %d %d %d %d %d %d %.0f %.0f %.0f %.0f %.0f %.0f %.0f %.0f %.0f %.1Lf\n"
#define VALUES 1, 2, 3, 4, 5, 6, 7, 8, 9, 1., 2., 3., 4., 5., 6., 7., 8., 9., 0.5L
#define TEXT "1 2 3 4 5 6 7 8 9 1 2 3 4 5 6 7 8 9 0.5\n"

__attribute__((constructor)) static void before_main(void) {
    errno = ENOENT;
    fprintf(stderr, "%.1f %m\n", 2.5);
}

/* 40 + 6 + 2 + 4 bytes. */
static void write_data(void) {
    FILE *file = fopen("data", "w");
    errno = EDOM;
    assert(fprintf(file, FORMAT, VALUES) == 40 && errno == EDOM);
    assert(fputs("12 34\n", file) >= 0 && fputc('x', file) == 'x' && putc('\n', file) == '\n');
    assert(fputs_unlocked("end\n", file) >= 0);
    assert(fclose(file) == 0);
}

/* 40 + 5 + 1 + 2 + 4 bytes. */
static void read_data(void) {
    FILE *file = fopen("data", "r");
    char text[64], *line = NULL;
    size_t room = 0;
    int first, second;
    assert(fgets(text, sizeof text, file) == text && strcmp(text, TEXT) == 0);
    assert(fscanf(file, "%d %d", &first, &second) == 2 && first == 12 && second == 34);
    assert(fgetc(file) == '\n' && getline(&line, &room, file) == 2 && getline(&line, &room, file) == 4);
    assert(fgets(text, sizeof text, file) == NULL && fgetc(file) == EOF && fscanf(file, "%d", &first) == EOF);
    assert(fprintf(file, "%d", 1) < 0 && errno == EBADF);
    assert(fclose(file) == 0);
}

/* 3 + 10 + 2 bytes. The last stream stays open. */
static void append_and_seek(void) {
    FILE *file = fopen("data", "a");
    assert(fprintf(file, "%d", 123) == 3 && fclose(file) == 0);
    file = fopen("sparse", "w");
    assert(fseek(file, 1000, SEEK_SET) == 0 && fprintf(file, "%10d", 1) == 10);
    rewind(file);
    assert(fprintf(file, "%d", 12) == 2);
}

static void write_to_no_file(void) {
    char text[64];
    FILE *memory = fmemopen(text, sizeof text, "w"), *pipe = popen("read line", "w");
    assert(fprintf(memory, FORMAT, VALUES) == 40 && fclose(memory) == 0 && strcmp(text, TEXT) == 0);
    assert(fprintf(pipe, "%d\n", 1) == 2 && pclose(pipe) == 0);
}

int main(void) {
    write_data();
    read_data();
    append_and_seek();
    write_to_no_file();
    /* 40 + 3 + 1 bytes. */
    assert(printf(FORMAT, VALUES) == 40 && puts("ok") >= 0 && putchar('.') == '.');
    return 0;
}
