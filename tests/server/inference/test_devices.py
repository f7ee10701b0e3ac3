"""No GPU runs these: the batches go through ONNX Runtime's processor provider."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

from heeler.errors import HeelerError
from heeler.networks import runtime
from heeler.networks.runtime import OnnxNetwork, available_providers
from heeler_server.inference import batching, devices
from heeler_server.inference.batching import BatchedNetwork, SessionPerShape, with_any_batch
from heeler_server.vision import load_vision
from support.pioneer import wait_for


@pytest.mark.skipif(devices.CUDA in available_providers(), reason="needs a machine without CUDA")
@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize(("listed", "cause"), [([], "onnxruntime-gpu"), ([devices.CUDA], "nvidia-smi")])
def test_a_gpu_that_is_absent_is_an_error_if_asked_for_and_is_never_reported(monkeypatch, listed, cause):
    monkeypatch.setattr(devices, "available_providers", lambda: listed)
    with pytest.raises(HeelerError, match=cause):
        devices.open_device("cuda")
    assert devices.open_device("auto")[0] == "cpu"


@pytest.mark.parametrize(("has_cudnn", "device"), [(True, "cuda"), (False, "cpu")])
def test_auto_takes_a_gpu_only_if_it_can_run_a_convolution(monkeypatch, has_cudnn, device):
    class StandIn(OnnxNetwork):
        def __init__(self, model, providers):
            super().__init__(model)
            self.providers, self._convolves = providers, b"Conv" in model

        def run(self, *inputs):
            if self._convolves and not has_cudnn:
                raise RuntimeError("cuDNN is unavailable")
            return super().run(*inputs)

    monkeypatch.setattr(devices, "available_providers", lambda: [devices.CUDA])
    monkeypatch.setattr(devices, "OnnxNetwork", StandIn)
    assert devices.open_device("auto")[0] == device


def test_each_of_the_servers_graphs_gives_in_a_batch_what_it_gives_alone(shared):
    models = []
    load_vision("yunet", runtime=models.append)
    assert len(models) == 4
    for model in models:
        alone, together = OnnxNetwork(model), OnnxNetwork(with_any_batch(model))
        declared = alone._session.get_inputs()[0].shape[2:]
        size = [side if isinstance(side, int) else 96 for side in declared]
        images = np.random.default_rng(0).random((3, 3, *size), np.float32) * (1 if size[0] == 256 else 255)
        wanted = [np.concatenate(rows) for rows in zip(*(alone.run(x[None]) for x in images), strict=True)]
        for got, expected in zip(together.run(images), wanted, strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-3)


def test_frames_that_wait_go_together_and_each_robot_gets_its_own_answer_or_the_fault():
    batches, busy = [], threading.Event()

    class Slow:
        def run(self, x):
            batches.append(x.shape)
            busy.wait()
            if x.shape[1] == 9:
                raise MemoryError
            return [x * 2]

    network = BatchedNetwork(Slow())
    frames = [np.full((1, width), n, np.float32) for n, width in enumerate([2, 2, 3, 2, 2, 9, 9])]
    with ThreadPoolExecutor(len(frames)) as pool:
        calls = [pool.submit(network.run, frames[0])]
        wait_for(lambda: batches)
        calls += [pool.submit(network.run, frame) for frame in frames[1:]]
        wait_for(lambda: sum(map(len, list(network._waiting.values()))) == 6)
        busy.set()
    assert sorted(batches) == [(1, 2), (1, 3), (2, 9), (3, 2)]
    assert [call.result()[0][0, 0] for call in calls[:5]] == [0, 2, 4, 6, 8]
    assert all(isinstance(call.exception(), MemoryError) for call in calls[5:])


def test_the_gpu_meets_two_lengths_of_batch_and_each_frame_gets_its_own_answer(monkeypatch):
    sessions = []

    class Doubler:
        def __init__(self, model, providers):
            sessions.append(shapes := set())
            self._shapes = shapes

        def run(self, x):
            self._shapes.add(x.shape)
            return [x * 2, x.sum(axis=1)]

    monkeypatch.setattr(devices, "OnnxNetwork", Doubler)
    monkeypatch.setattr(devices, "with_any_batch", bytes)
    network = devices._on_cuda(b"")
    for count in range(1, 14):
        for width in 2, 3:
            frames = np.arange(count * width, dtype=np.float32).reshape(count, width)
            doubled, summed = network.run(frames)
            np.testing.assert_array_equal(doubled, frames * 2)
            np.testing.assert_array_equal(summed, frames.sum(axis=1))
    assert sessions == [{(1, 2)}, {(1, 3)}, {(4, 2)}, {(4, 3)}]


def test_only_the_sessions_of_recent_shapes_are_kept(monkeypatch):
    monkeypatch.setattr(batching, "MAX_SHAPES", 2)
    open_session = Mock(return_value=Mock(run=lambda x: [x]))
    network, opened = SessionPerShape(open_session), []
    for width in 1, 2, 1, 3, 1, 2:
        network.run(np.zeros((1, width), np.float32))
        opened.append(open_session.call_count)
    assert opened == [1, 2, 2, 3, 3, 4]


def test_cuda_opens_at_full_precision_and_complains_once_and_not_on_stdout(monkeypatch, capsys, request):
    """A local server's parent reads its stdout as JSON."""
    session = Mock(return_value=Mock(get_inputs=list))
    monkeypatch.setattr("onnxruntime.InferenceSession", session)
    monkeypatch.setattr("onnxruntime.preload_dlls", lambda: print("Failed to load"))
    runtime._load_cuda.cache_clear()
    request.addfinalizer(runtime._load_cuda.cache_clear)
    for _ in range(2):
        OnnxNetwork(b"", (devices.CUDA, *runtime.CPU))
    assert capsys.readouterr() == ("", "Failed to load\n")
    assert dict(session.call_args.kwargs["providers"])[devices.CUDA]["use_tf32"] == "0"
