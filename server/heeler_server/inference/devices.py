"""Chooses between this machine's processor and its NVIDIA GPU."""

from typing import Literal

from heeler.errors import HeelerError
from heeler.networks.runtime import CPU, Network, OnnxNetwork, Runtime, available_providers
from heeler_server.inference.batching import BatchedNetwork, with_any_batch

CUDA = "CUDAExecutionProvider"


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
    return BatchedNetwork(OnnxNetwork(with_any_batch(model), (CUDA, *CPU)))


def _cuda_fault() -> str | None:
    """ONNX Runtime lists CUDA whenever it was built with it, and falls back to the processor unasked."""
    if CUDA not in available_providers():
        return "this ONNX Runtime has no CUDA. Install onnxruntime-gpu in place of onnxruntime."
    from onnx import parser

    graph = '<ir_version: 8, opset_import: ["": 13]> probe (float[1] x) => (float[1] y) { y = Relu(x) }'
    try:
        if CUDA in OnnxNetwork(parser.parse_model(graph).SerializeToString(), (CUDA, *CPU)).providers:
            return None
    except HeelerError:
        pass
    return "no NVIDIA GPU answers. Check the driver with nvidia-smi, and that CUDA and cuDNN are installed."
