"""Where a robot's frames are relative to each other, as 4x4 matrices. Needs no extra."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from heeler.errors import HeelerError
from heeler.types.arrays import Floats

MOST_FRAMES = 1000
BASE_FRAMES = ("base_footprint", "base_link")
"""REP 105 and 120: both are at the point that the base turns about, and the first is on the floor."""
MOST_YAW_DEG = 15
OPTICAL_AXES = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])
"""Its columns are ahead, left and up, in an optical frame (REP 103)."""


def matrix_of(transform: Any) -> Floats:
    """Of a Transform message. It is not finite if the quaternion is all zeros."""
    q, t = transform.rotation, transform.translation
    norm = math.hypot(q.x, q.y, q.z, q.w) or math.nan
    x, y, z, w = q.x / norm, q.y / norm, q.z / norm, q.w / norm
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), t.x],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), t.y],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), t.z],
            [0, 0, 0, 1],
        ]
    )


def yaw_rad(matrix: Floats) -> float:
    return math.atan2(matrix[1, 0], matrix[0, 0])


def camera_mounting(mount: Floats, frame: str) -> dict[str, float]:
    """The `[camera]` settings of a frame at `mount` on the base.

    Images should be in an optical frame, which looks along z. Simulators often name one that looks along x.
    """
    axes = mount[:3, :3]
    if "optical" in frame or abs(axes[1, 0]) > abs(axes[1, 1]):  # An optical frame's x points sideways.
        axes = axes @ OPTICAL_AXES
    ahead, left, up = axes.T
    yaw_deg = math.degrees(math.atan2(ahead[1], ahead[0]))
    if abs(yaw_deg) > MOST_YAW_DEG:
        raise HeelerError(
            f"By tf, the camera {frame!r} looks {abs(yaw_deg):.0f} degrees away from straight ahead. "
            "Heeler needs one that faces forward."
        )
    return {
        "height_m": round(float(mount[2, 3]), 3),
        "pitch_deg": round(math.degrees(math.asin(min(ahead[2], 1))), 1),
        "rotate": round(math.atan2(left[2], up[2]) / (math.pi / 2)) % 4 * 90,
    }


class TransformTree:
    """The newest transform of each frame to its parent."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Floats]] = {}

    def add(self, transforms: Iterable[Any]) -> None:
        """TransformStamped messages."""
        for stamped in transforms:
            child, matrix = stamped.child_frame_id.lstrip("/"), matrix_of(stamped.transform)
            if np.isfinite(matrix).all() and (child in self._parents or len(self._parents) < MOST_FRAMES):
                self._parents[child] = stamped.header.frame_id.lstrip("/"), matrix

    def on_base(self, frame: str, base_frame: str = "") -> Floats | None:
        """Where `frame` is on the base: in `base_frame`, or else in a frame with a base's standard name."""
        chain, base_frame = self._ancestors(frame.lstrip("/")), base_frame.lstrip("/")
        standard = [name for end in BASE_FRAMES for name in chain if name.rpartition("/")[2] == end]
        for base in filter(None, (base_frame, *standard)):
            for name, base_in_it in self._ancestors(base).items():
                if name in chain:
                    return np.linalg.inv(base_in_it) @ chain[name]
        return None

    def _ancestors(self, frame: str) -> dict[str, Floats]:
        """`frame` in itself, in its parent, and so on."""
        chain = {frame: np.eye(4)}
        while (link := self._parents.get(frame)) and link[0] not in chain:
            chain[link[0]], frame = link[1] @ chain[frame], link[0]
        return chain
