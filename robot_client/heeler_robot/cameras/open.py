"""Opens whatever `--camera` names."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import chain

from heeler.types.frame import Frame
from heeler_robot.cameras.adjustments import adjusted_frames
from heeler_robot.cameras.camera import Camera, FrameSource
from heeler_robot.cameras.files import read_frames
from heeler_robot.cameras.lens import CameraSettings
from heeler_robot.cameras.live import LiveCamera
from heeler_robot.cameras.playback import play
from heeler_robot.cameras.sources import is_address, is_device, is_live, public_name
from heeler_robot.cameras.stream import NetworkStream
from heeler_robot.cameras.webcam import Webcam
from heeler_robot.ros2.names import is_ros2


@contextmanager
def open_camera(source: str, settings: CameraSettings | None = None) -> Iterator[Camera]:
    """A source that cannot be opened at the start is an error. One that fails later is reopened for ever."""
    source, settings = str(source), settings or CameraSettings()
    if is_ros2(source):
        from heeler_robot.cameras.ros2 import RosCamera  # Needs the `ros` extra.

        ros = RosCamera(source, settings)
        settings = ros.settings
        frames, live = LiveCamera(source, ros.open, settings).frames(ros.open()), True
    else:
        frames, live = _frames(source, settings)
    if not live:
        settings = settings.model_copy(update={"check_motion": False})
    with closing(frames):
        # A camera is read from now on, so that nothing queues up while the caller gets ready.
        yield FrameSource(chain([next(frames)], frames) if is_live(source) else frames, settings, live)


def _frames(source: str, settings: CameraSettings) -> tuple[Generator[Frame | None, None, None], bool]:
    """The frames, and whether they are live."""
    name = public_name(source)
    if is_device(source):
        webcam = Webcam(source, settings)
        return LiveCamera(name, webcam.open, settings).frames(webcam.open()), True
    if not is_address(source):
        return play(read_frames(source, settings)), False
    stream = NetworkStream(source)
    if recorded := stream.recorded_frames():
        return play(adjusted_frames(recorded, settings)), False
    images = stream.open()
    return LiveCamera(name, stream.open, settings, may_repeat=stream.may_repeat).frames(images), True
