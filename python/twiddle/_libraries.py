"""Recognises other libraries' arrays. Nothing is imported: whoever holds one already has."""

import sys
from typing import Any

import numpy as np


def _instance_of(array: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(array, getattr(sys.modules[module], name, ()))


def is_torch(array: object) -> bool:
    return _instance_of(array, "torch", "Tensor")


def is_jax(array: object) -> bool:
    return _instance_of(array, "jax", "Array")


def is_cupy(array: object) -> bool:
    return _instance_of(array, "cupy", "ndarray")


def is_bfloat16(dtype: Any) -> bool:
    """Torch's, or the one from ml_dtypes that NumPy and JAX use."""
    if isinstance(dtype, np.dtype):
        return bool(dtype.type.__name__ == "bfloat16")
    return "torch" in sys.modules and dtype is sys.modules["torch"].bfloat16


def detached(name: str, tensor: Any, *, to_write: bool) -> Any:
    """A torch tensor's plain values, unless that would lose a gradient."""
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise RuntimeError(f"{name} requires a gradient, which this kernel lacks; detach it first")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise RuntimeError(f"{name} has a tangent, which this kernel would drop; detach it first")
    if not to_write:
        return tensor.detach().resolve_conj().resolve_neg()
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError(
            f"{name} is a lazy conjugate or negative; expected a tensor to write in place"
        )
    torch.autograd.graph.increment_version(tensor)
    return tensor.detach()
