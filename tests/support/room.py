"""A drawn room: three cameras with barrel distortion, and people made of a head and a coloured chest."""

from dataclasses import dataclass

import cv2
import numpy as np
import tomli_w

from heeler.room.camera import CalibratedCamera
from heeler.room.head import CHEST_BELOW_M, FACE_SIZE_M, MOUTH_BELOW_M
from heeler.types.box import Box
from heeler.types.detection import Detection
from heeler.types.frame import Frame
from support.footage import write_video

SIZE = (320, 240)
SKIN, HAIR = (90, 140, 230), (30, 40, 70)
BLUE, GREEN = (200, 60, 30), (40, 170, 40)


def camera_at(name, position_m, toward_m=(0, 0, 1.3)):
    forward = np.subtract(toward_m, position_m) / np.linalg.norm(np.subtract(toward_m, position_m))
    right = np.cross(forward, [0, 0, 1]) / np.linalg.norm(np.cross(forward, [0, 0, 1]))
    axes = np.array([right, np.cross(forward, right), forward])
    matrix = np.array([[380.0, 0, 160], [0, 380, 120], [0, 0, 1]])
    rotation = cv2.Rodrigues(axes)[0].ravel()
    return CalibratedCamera(name, SIZE, matrix, np.array([-0.3, 0, 0.002, 0]), rotation, -axes @ position_m)


CAMERAS = [
    camera_at("left", (-2, -2.5, 2.1)),
    camera_at("mid", (0, -3.2, 1.7)),
    camera_at("right", (2.4, -2, 2.3)),
]
WALL = cv2.resize(np.random.default_rng(3).integers(110, 170, (12, 16), np.uint8), SIZE)[..., None].repeat(
    3, 2
)


@dataclass(frozen=True)
class Figure:
    mouth_m: tuple
    shirt: tuple = BLUE


def walking(time_s):
    return [Figure((-0.6 + 0.6 * time_s, 0.3 * np.sin(2 * time_s), 1.55))]


def pixel_of(camera, point_m):
    """Straight from OpenCV, and so a check on `CalibratedCamera.project`."""
    arguments = camera.rotation, camera.translation_m, camera.matrix, camera.distortions
    return cv2.projectPoints(np.array([point_m], float), *arguments)[0].ravel()


def draw(camera, figures):
    image = WALL.copy()
    for figure in sorted(figures, key=lambda f: -np.linalg.norm(f.mouth_m - camera.position_m)):
        px_m = camera.matrix[0, 0] / (camera.axes[2] @ (figure.mouth_m - camera.position_m))

        def blob(above_m, size_m, colour, aside_m=0.0, figure=figure, px_m=px_m):
            centre = pixel_of(camera, np.add(figure.mouth_m, [0, 0, above_m]) + aside_m * camera.axes[0])
            cv2.ellipse(image, (centre.tolist(), np.multiply(size_m, px_m).tolist(), 0), colour, -1)

        blob(-CHEST_BELOW_M, (0.5, 0.7), figure.shirt)
        blob(0.08, (0.19, 0.22), HAIR)
        blob(MOUTH_BELOW_M, FACE_SIZE_M, SKIN)
        for aside_m in (-0.035, 0.035):
            blob(0.07, (0.025, 0.025), HAIR, aside_m)
    return image


def frames_at(index, figures):
    return {camera: Frame(index, index / 25, draw(camera, figures)) for camera in CAMERAS}


class SkinDetector:
    """Finds the drawn faces by their colour."""

    def detect(self, image):
        skin = cv2.inRange(image, np.subtract(SKIN, 45), np.add(SKIN, 45))
        blobs = cv2.connectedComponentsWithStats(skin)[2][1:].tolist()
        return [Detection(Box(x - 1, y - 1, w + 1, h + 1), 0.9) for x, y, w, h, area in blobs if area > 60]

    def detect_near(self, image, box):
        return [face for face in self.detect(image) if face.box.intersection(box.grown(3))]

    def sureness(self, detection):
        return detection.score


def calibration_text(cameras=CAMERAS):
    tables = {
        f"cam_{number}": {
            "name": camera.name,
            "size": list(camera.size),
            "matrix": camera.matrix.tolist(),
            "distortions": camera.distortions.tolist(),
            "rotation": camera.rotation.tolist(),
            "translation": camera.translation_m.tolist(),
        }
        for number, camera in enumerate(cameras)
    }
    return tomli_w.dumps(tables | {"metadata": {"adjusted": False, "error": 0.0}})


def film(folder, camera, scene=walking, frames=range(40)):
    return write_video(folder / f"{camera.name}.mp4", [draw(camera, scene(index / 25)) for index in frames])


def write_room(folder, scene=walking, frames=range(40)):
    """Returns the calibration file and the videos."""
    (folder / "calibration.toml").write_text(calibration_text())
    return folder / "calibration.toml", [film(folder, camera, scene, frames) for camera in CAMERAS]
