"""Times the link between two ranks, and prints it as options for `twiddle scaling`."""

import argparse
import json
import sys

from twiddle.distributed import measure_link


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m twiddle.distributed",
        description=__doc__,
        epilog="Example: twiddle scaling --shape 4,16,96,96,64 "
        "$(mpirun -n 2 python -m twiddle.distributed)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args()
    try:
        from mpi4py import MPI

        link = measure_link(MPI.COMM_WORLD)
    except (ImportError, RuntimeError, ValueError) as error:
        print(f"twiddle.distributed: {error}", file=sys.stderr)
        return 1
    if MPI.COMM_WORLD.rank == 0:
        flags = f"--latency-us {link.latency_us:.3g} --bandwidth-gb-s {link.bandwidth_gb_s:.3g}"
        print(json.dumps(link._asdict()) if options.json else flags)
    return 0


if __name__ == "__main__":
    sys.exit(main())
