"""With an argument, rank 1 relabels for longer."""

import sys
import time

from mpi4py import MPI


def relabel(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(100_000))  # relabel


for _ in range(2):
    relabel(1.5 if MPI.COMM_WORLD.rank == 1 and len(sys.argv) > 1 else 0.7)
    MPI.COMM_WORLD.Barrier()  # waits
