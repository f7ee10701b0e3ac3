"""The simulated robot in real time, for a client in another process: its base, and its camera as MJPEG."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Protocol

import cv2

from heeler.errors import HeelerError
from heeler.types.frame import Frame
from heeler_lab.sim.camera import SimulatedCamera
from heeler_lab.sim.scenes import Scenario, stage
from heeler_lab.sim.world import World
from heeler_robot.cameras.lens import CameraSettings

SIZE = (640, 480)
FPS = 15
PATIENCE_M, PATIENCE_S = 1.55, 1.0
"""The person waits for a robot that is further behind than this distance and this much time at their pace."""


class Film(Protocol):
    """Whatever gives frames in real time."""

    def live_frames(self, fps: float) -> Iterator[Frame]: ...


def endless_world(scenario: Scenario, settings: CameraSettings) -> tuple[World, SimulatedCamera]:
    """The person waits for a robot that is not there yet or is left behind. The camera is compiled
    and ready."""
    world = stage(scenario, patience_m=PATIENCE_M + PATIENCE_S * scenario.pace_m_s)
    camera = SimulatedCamera(world, settings, SIZE)
    camera.frame(0, 0.0)
    return world, camera


@contextmanager
def serve_camera(camera: Film, port: int = 0) -> Iterator[str]:
    """Yields the address for `--camera`."""
    closed = threading.Event()

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for frame in camera.live_frames(FPS):
                    jpeg = cv2.imencode(".jpg", frame.image, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()
                    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                    self.wfile.write(head + jpeg + b"\r\n")
                    if closed.is_set():
                        return

        def log_message(self, *_: object, **__: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Stream)
    except OSError as error:
        raise HeelerError(f"Cannot serve the camera on port {port}: {error}. Choose another port.") from error
    with server:
        threading.Thread(
            target=server.serve_forever, args=(0.05,), name="simulated camera", daemon=True
        ).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/camera.mjpg"
        finally:
            closed.set()
            server.shutdown()
