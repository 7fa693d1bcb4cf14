"""The precision in which each device runs a network."""

import torch


def half_precision(device: torch.device) -> torch.autocast:
    """Convolutions within take float16 on CUDA, and bfloat16 on a CPU that has instructions for it."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.float16, cache_enabled=False)
    return torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and has_bfloat16(), cache_enabled=False)


def has_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 itself. Where oneDNN only emulates that, float32 is faster."""
    onednn = torch.backends.mkldnn.is_available() and bool(torch.backends.mkldnn.enabled)
    return onednn and torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
