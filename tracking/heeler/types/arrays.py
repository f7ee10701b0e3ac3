"""Names for the arrays that cross module boundaries."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Image: TypeAlias = NDArray[Any]
"""Height x width x 3 bytes, in OpenCV's blue, green, red order."""

Floats: TypeAlias = NDArray[Any]
"""Floating-point values of any shape."""

Boxes: TypeAlias = NDArray[Any]
"""N x 4 float64: x, y, w, h a row."""

Model: TypeAlias = NDArray[Any]
"""A cue's picture of the target: a float32 vector. The mean of similar models is a model too."""

Warp: TypeAlias = NDArray[Any]
"""A 3 x 3 homography that carries a still point from the previous frame's pixels to this frame's."""
