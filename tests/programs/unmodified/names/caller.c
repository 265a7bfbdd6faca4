/* Runs a shell command, and then calls the library. */
#include <stdlib.h>

void entry(long turns);

int main(int count, char **arguments) {
    int status = count > 2 ? system(arguments[2]) : 0;
    entry(atol(arguments[1]));
    return status != 0;
}
