"""Steps a state that no rank holds whole: `mpirun -n 4 python examples/ranks.py`."""

import numpy as np
from mpi4py import MPI

import twiddle

comm = MPI.COMM_WORLD
b = twiddle.distributed.Bracket(comm, (2, 4, 32, 32, 16), np.complex64, dealias=True)
g = np.random.default_rng(comm.rank).normal(size=b.array_shape).astype(b.dtype)
for step in range(5):
    b(b.field(g), g, out=g, scale=-0.01, accumulate=True)
    total = b.sum_of_squares(g)
    if comm.rank == 0:
        print(f"step {step} on the {b.split} route: sum of |g|^2 = {total:.6g}")
