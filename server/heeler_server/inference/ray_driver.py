"""The server's end of a Ray cluster, as a child process: Ray ends any process whose cluster has gone.

Run as `python -m heeler_server.inference.ray_driver HOST:PORT`. It ends when its input is closed.
"""

import asyncio
import importlib
import os
import sys
import threading
from importlib.metadata import version
from typing import IO, Any

from heeler_server.inference import messages
from heeler_server.inference.messages import Message, Topic
from heeler_server.inference.replica import NetworkReplica

APPLICATION = f"heeler-{version('heeler')}"
"""Servers of one version share it."""
IDLE_S = 600.0
"""Replicas that have had no work for this long give their cores back."""


def _connect(address: str) -> Any:
    """A handle to the replicas, which are started unless another server has done so."""
    import ray
    from ray import serve

    ray.init(address, log_to_driver=False, logging_level="ERROR")
    logs = {"log_level": "WARNING", "enable_access_log": False}
    serve.start(proxy_location="Disabled", logging_config=logs)  # Its HTTP port would ask for no token.
    if APPLICATION in serve.status().applications:
        return serve.get_app_handle(APPLICATION)
    if not (cores := int(ray.cluster_resources().get("CPU", 0))):
        raise ValueError("none of its nodes offers a core")
    scaling = {"min_replicas": 0, "initial_replicas": cores, "max_replicas": cores}
    deployment = serve.deployment(
        NetworkReplica,
        max_ongoing_requests=2,
        autoscaling_config=scaling | {"target_ongoing_requests": 0.5, "downscale_delay_s": IDLE_S},
        logging_config=logs,
    )
    return serve.run(deployment.bind(), name=APPLICATION, route_prefix=None)


async def _relay(handle: Any, calls: asyncio.Queue[Message], answers: IO[bytes]) -> None:
    models: dict[bytes, bytes] = {}

    async def run(call: Message) -> None:
        try:
            body = await handle.remote(call.digest, call.body)
            if body is None:
                body = await handle.remote(call.digest, call.body, models[call.digest])
            answer = Message(Topic.OUTPUTS, call.number, body=body)
        except Exception as error:  # a dead replica or node, in one of Ray's many forms
            answer = Message(Topic.FAILED, call.number, body=type(error).__name__.encode())
        messages.write(answers, answer)

    messages.write(answers, Message(Topic.READY))
    async with asyncio.TaskGroup() as running:
        while call := await calls.get():
            if call.topic is Topic.MODEL:
                models[call.digest] = call.body
            else:
                running.create_task(run(call))


def main(address: str) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Ray prints.
    loop, calls = asyncio.new_event_loop(), asyncio.Queue[Message]()

    def listen() -> None:
        while call := messages.read(sys.stdin.buffer):
            loop.call_soon_threadsafe(calls.put_nowait, call)
        os._exit(0)

    try:
        importlib.import_module("ray.serve")  # On Windows, NumPy hangs if it loads while stdin is read.
        threading.Thread(target=listen, daemon=True).start()
        handle = _connect(address)
    except Exception as error:  # Ray's errors share no base class
        cause = str(error).strip().partition("\n")[0][:300] or type(error).__name__
        messages.write(answers, Message(Topic.FAILED, body=cause.encode()))
        os._exit(1)
    loop.run_until_complete(_relay(handle, calls, answers))


if __name__ == "__main__":
    main(sys.argv[1])
