import os
import sys

from twiddle.bench.command import main

# These hold OpenBLAS back, and NumPy has loaded it by now, so the run starts again without them.
_HANDICAPS = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}

if __name__ == "__main__":
    if _HANDICAPS & os.environ.keys():
        fair = {name: value for name, value in os.environ.items() if name not in _HANDICAPS}
        os.execve(sys.executable, sys.orig_argv, fair)
    sys.exit(main(sys.argv[1:]))
