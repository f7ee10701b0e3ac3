"""The one place that imports ONNX Runtime, so that its telemetry is always off first."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import cache
from typing import Protocol, TypeAlias

from heeler.errors import HeelerError
from heeler.types.arrays import Floats

CPU = ("CPUExecutionProvider",)
_PROVIDER_OPTIONS = {"CUDAExecutionProvider": {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}}
"""Full precision, because TF32 moves boxes by pixels, and no timing trials for each new shape."""

# ONNX Runtime's Linux wheel reports home unless this is set when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Network(Protocol):
    """A graph that is ready to run. Several threads may call it at once."""

    def run(self, *inputs: Floats) -> list[Floats]:
        """The graph's outputs, for float32 inputs in the graph's own order. The first axis is the batch."""


Runtime: TypeAlias = Callable[[bytes], Network]
"""Makes a network from the bytes of an ONNX file, and so decides where it runs."""


def available_providers() -> list[str]:
    """The devices that this build of ONNX Runtime can use, by its own names for them."""
    import onnxruntime

    return list(onnxruntime.get_available_providers())


@cache
def _load_cuda() -> None:
    """CUDA and cuDNN, where pip has put them. Complaints stay off stdout, which a parent may parse."""
    import onnxruntime

    with redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()


class OnnxNetwork:
    """The default runtime: ONNX Runtime, on the caller's thread alone.

    `providers` are ONNX Runtime's execution providers, in order of preference.
    """

    def __init__(self, model: bytes, providers: Sequence[str] = CPU) -> None:
        import onnxruntime  # tens of megabytes, which a robot with no networks does without

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # failures are raised
        # Unpack quantised weights once, and not on every run.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        if "CUDAExecutionProvider" in providers:
            _load_cuda()
        chosen = [(name, _PROVIDER_OPTIONS.get(name, {})) for name in providers]
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=chosen)
        except Exception as error:  # its errors share no base class
            raise HeelerError(f"These bytes are not a network that ONNX Runtime can run: {error}") from None
        self._session.disable_fallback()  # or a failed run moves to the processor for good, unreported
        self.providers: list[str] = self._session.get_providers()
        """Those that work, which may be fewer than were asked for."""
        self._input_names = [node.name for node in self._session.get_inputs()]

    def run(self, *inputs: Floats) -> list[Floats]:
        return list(self._session.run(None, dict(zip(self._input_names, inputs, strict=True))))
