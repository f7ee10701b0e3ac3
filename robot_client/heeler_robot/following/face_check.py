"""Whether a box holds a face, for a robot that has no server to ask."""

import cv2
import cv2.data

from heeler.types.arrays import Image
from heeler.types.box import Box
from heeler.types.box_offset import HAAR_TO_FACE

_CROP_PX = 96
_CROP_SIDES = 2.0


class FaceCheck:
    """Looks for a face in the target's box with OpenCV's Haar cascade."""

    def __init__(self) -> None:
        self._cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")

    def face_share(self, image: Image, box: Box) -> float | None:
        """The side of the face in `box` over the box's own, or `None` if no face fills it."""
        side = max(round(box.side * _CROP_SIDES), 1)
        crop = cv2.resize(cv2.getRectSubPix(image, (side, side), box.centre), (_CROP_PX, _CROP_PX))
        smallest = (_CROP_PX // 4,) * 2
        faces = self._cascade.detectMultiScale(
            cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), 1.15, 3, minSize=smallest
        )
        middle = Box(0, 0, _CROP_PX, _CROP_PX).grown(1 / _CROP_SIDES)
        sides = [float(face[2]) for face in faces if Box(*map(float, face)).overlap(middle) > 0.5]
        return HAAR_TO_FACE * max(sides) / middle.w if sides else None
