"""`python -m twiddle.bench`: our kernels beside every installed peer. No part of the API."""
