"""Runs on every rank, each with the device that its argument names."""

import sys

import numpy as np
import pytest
from mpi4py import MPI

import twiddle
from bracket_support import Reference, random_modes
from mpi_checks import distance

WORLD = MPI.COMM_WORLD
device = sys.argv[1 + WORLD.rank]

for shape in (2, 3, 12, 10, 7), (2, 3, 12, 10, 2):  # The second leaves a rank with no planes.
    exact, whole = Reference(shape, dealias=True), random_modes(shape, np.complex64)
    b = twiddle.distributed.Bracket(WORLD, shape, np.complex64, dealias=True, device=device)
    assert (b.split, b.device) == ("z", device)
    g = twiddle.to_device(whole[b.local], device)
    rate = b.rhs(g)
    assert getattr(rate, "device", "cpu") == device
    assert distance(twiddle.to_device(rate, "cpu"), exact.rhs(whole), b.local) < 1e-6
    assert b.sum_of_squares(rate) == pytest.approx(np.sum(abs(exact.rhs(whole)) ** 2), rel=1e-6)
    assert b.max_gradient(b.field(g)) == pytest.approx(
        exact.max_gradient(exact.field(whole)), rel=1e-6
    )

if WORLD.rank == 0:
    sys.stdout.write("passed\n")
