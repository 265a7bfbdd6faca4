"""Two loads for measuring what profiling adds to Python: `arrays` and `calls`."""

import sys


def arrays() -> None:
    import numpy

    field = numpy.linspace(0, 1, 250_000).reshape(500, 500)
    for _ in range(300):
        field = numpy.sqrt(numpy.roll(field, 1, axis=0) + field) / 2
        numpy.sort(field, axis=1)


def add(a: int, b: int) -> int:
    return a + b


def calls() -> None:
    total = 0
    for number in range(20_000_000):
        total = add(total, number)


{"arrays": arrays, "calls": calls}[sys.argv[1]]()
