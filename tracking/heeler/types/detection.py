"""What a detector finds in one image."""

from dataclasses import dataclass
from enum import StrEnum

from heeler.types.box import Box


class Kind(StrEnum):
    """What a box is drawn round."""

    FACE = "face"
    BODY = "body"
    OBJECT = "object"


@dataclass(frozen=True)
class Detection:
    """One face, body or object, in pixels of the image."""

    box: Box
    score: float
    """The detector's confidence from 0 to 1, or Haar's count of neighbours."""
    landmarks: tuple[tuple[float, float], ...] = ()
    """Right eye, left eye, nose, right and left corner of the mouth. Only YuNet gives them."""
    kind: Kind = Kind.FACE
