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
from heeler_lab.sim.building import Building
from heeler_lab.sim.camera import SimulatedCamera
from heeler_lab.sim.people import touring_cast
from heeler_lab.sim.world import World
from heeler_robot.cameras.lens import CameraSettings

SIZE = (640, 480)
FPS = 15
PACE_M_S = 0.3


class Film(Protocol):
    """Whatever gives frames in real time."""

    def live_frames(self, fps: float) -> Iterator[Frame]: ...


def endless_world(seed: int, settings: CameraSettings) -> tuple[World, SimulatedCamera]:
    """A person tours the building for ever, and waits for the robot. The camera is compiled and ready."""
    building = Building(seed)
    world = World(building, touring_cast(building, PACE_M_S), patience_m=2.0)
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
