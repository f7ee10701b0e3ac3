"""Joins the frames of several robots into one call, which a GPU runs in about the time of one."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache

import numpy as np

from heeler.networks.runtime import Network
from heeler.types.arrays import Floats

BATCH = 4
"""The one length of a batch, beside 1. Each length costs a session for each size of frame."""
MAX_SHAPES = 32
"""Sessions kept for one graph. Each holds its own weights on the GPU."""

_Call = tuple[tuple[Floats, ...], Future[list[Floats]]]


def with_any_batch(model: bytes) -> bytes:
    """The same graph for any length of its first axis, which the published ones fix at 1."""
    import onnx

    loaded = onnx.load_from_string(model)
    graph = loaded.graph
    constants = {constant.name: constant for constant in graph.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    for node in graph.node:
        of_data = node.op_type == "Reshape" and node.input[0] not in constants
        if of_data and (shape := constants.get(node.input[1])):
            first, *rest = onnx.numpy_helper.to_array(shape)
            if first == 1:  # 0 means: as long as it was
                shape.CopyFrom(onnx.numpy_helper.from_array(np.array([0, *rest], np.int64), shape.name))
    graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    del graph.value_info[:]
    return bytes(loaded.SerializeToString())


class BatchedNetwork:
    """Calls that come while the device is busy go together next. No call ever waits for company.

    The graph must take any length on its first axis. A batch holds at most one call from each thread.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._waiting: dict[object, list[_Call]] = {}
        self._listing = threading.Lock()
        self._device = threading.Lock()

    def run(self, *inputs: Floats) -> list[Floats]:
        shapes, answer = tuple(each.shape for each in inputs), Future[list[Floats]]()
        with self._listing:
            self._waiting.setdefault(shapes, []).append((inputs, answer))
        with self._device:
            if not answer.done():
                with self._listing:
                    calls = self._waiting.pop(shapes)
                self._run_together(calls)
        return answer.result()

    def _run_together(self, calls: list[_Call]) -> None:
        try:
            joined = map(np.concatenate, zip(*(inputs for inputs, _ in calls), strict=True))
            shares = [np.split(output, len(calls)) for output in self._network.run(*joined)]
        except Exception as error:  # each caller raises it as its own
            for _, answer in calls:
                answer.set_exception(error)
        else:
            for number, (_, answer) in enumerate(calls):
                answer.set_result([share[number] for share in shares])


class SessionPerShape:
    """Keeps the shapes of input few, because CUDA takes seconds over each new one, a new batch length too.

    A batch is cut up and filled out to `BATCH`, and each shape has its own session. For one thread at a time.
    """

    def __init__(self, open_session: Callable[[], Network]) -> None:
        self._session_for = lru_cache(MAX_SHAPES)(lambda shapes: open_session())

    def run(self, *inputs: Floats) -> list[Floats]:
        parts = [
            self._run_part([each[start : start + BATCH] for each in inputs])
            for start in range(0, len(inputs[0]), BATCH)
        ]
        return [np.concatenate(output) for output in zip(*parts, strict=True)]

    def _run_part(self, inputs: list[Floats]) -> list[Floats]:
        count = len(inputs[0])
        if count > 1:
            inputs = [np.resize(each, (BATCH, *each.shape[1:])) for each in inputs]
        session = self._session_for(tuple(each.shape for each in inputs))
        return [output[:count] for output in session.run(*inputs)]
