"""Chooses between this machine's processor and its NVIDIA GPU."""

import logging
from typing import Literal

import numpy as np

from heeler.errors import HeelerError
from heeler.networks.runtime import CPU, Network, OnnxNetwork, Runtime, available_providers
from heeler_server.inference.batching import BatchedNetwork, SessionPerShape, with_any_batch

log = logging.getLogger(__name__)

CUDA = "CUDAExecutionProvider"
_PROBE = """
    <ir_version: 8, opset_import: ["": 13]>
    probe (float[1, 1, 3, 3] x) => (float[1, 1, 1, 1] y) { y = Conv(x, x) }
"""
"""A convolution, because a session opens without cuDNN, and only then finds that it cannot run one."""


def open_device(choice: Literal["auto", "cpu", "cuda"]) -> tuple[str, Runtime]:
    """The device's name and its runtime. `auto` is the GPU if one works; `cuda` without one is an error."""
    if choice == "cpu":
        return "cpu", OnnxNetwork
    if (fault := _cuda_fault()) is None:
        return "cuda", _on_cuda
    if choice == "cuda":
        raise HeelerError(f"--device cuda cannot be used: {fault} Or give --device cpu.")
    return "cpu", OnnxNetwork


def _on_cuda(model: bytes) -> Network:
    batched = with_any_batch(model)
    return BatchedNetwork(SessionPerShape(lambda: OnnxNetwork(batched, (CUDA, *CPU))))


def _cuda_fault() -> str | None:
    """ONNX Runtime lists CUDA whenever it was built with it, and falls back to the processor unasked."""
    if CUDA not in available_providers():
        return "this ONNX Runtime has no CUDA. Install onnxruntime-gpu in place of onnxruntime."
    from onnx import parser

    try:
        probe = OnnxNetwork(parser.parse_model(_PROBE).SerializeToString(), (CUDA, *CPU))
        probe.run(np.ones((1, 1, 3, 3), np.float32))
        if CUDA in probe.providers:
            return None
    except Exception as error:  # its errors share no base class
        log.debug("The GPU failed its probe: %s", error)
    return "no NVIDIA GPU answers. Check the driver with nvidia-smi, and that CUDA and cuDNN are installed."
