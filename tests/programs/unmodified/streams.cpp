// Writes 100,000 bytes to a file, and 4 to the standard output.
#include <fstream>
#include <iostream>

int main() {
    std::ofstream file("data");
    for (int line = 0; line < 20000; line++) {
        file << 1234 << '\n';
    }
    std::cout << 123 << std::endl;
}
