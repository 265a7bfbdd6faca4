// Functions whose symbols the demangler cannot read as they are.
namespace mesh {
struct Cell {
    // A symbol as Clang 17 makes it for a constrained template.
    static int refine(int) asm("_ZN4mesh4Cell6refineITkSt8integraliEEiT_");
};

int Cell::refine(int level) { return level; }
}

inline int generic() {
    return []<class T>(T value) { return value; }(0);
}

int main() { return generic() + mesh::Cell::refine(0); }
