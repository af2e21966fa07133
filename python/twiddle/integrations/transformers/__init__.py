"""twiddle's kernels under transformers: Whisper's features, and mixture-of-experts layers."""

from twiddle.integrations.transformers._whisper import WhisperFeatureExtractor

__all__ = ["WhisperFeatureExtractor", "register"]


def register() -> None:
    """Adds "twiddle" to the values of `experts_implementation` that transformers 5 accepts.

    It is for inference on the CPU or CUDA. It uses torch's thread count, and copies no weights.
    """
    from twiddle.integrations.transformers import _experts  # Only this needs torch.

    _experts.register()
