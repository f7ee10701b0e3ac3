"""What the tracker needs to know about a kind of target."""

from typing import Protocol

from heeler.types.arrays import Image, Model
from heeler.types.box import Box
from heeler.types.box_offset import BoxOffset


class TargetModel(Protocol):
    """Relates the box that is followed to the person whom it is part of."""

    def clothing(self, image: Image, box: Box) -> Model:
        """A histogram of what the target in `box` wears."""

    def fits(self, box: Box, body: Box) -> bool:
        """Whether `box` is where such a target would be on the person detected at `body`."""

    def framing(self, box: Box, body: Box) -> BoxOffset:
        """What leads from a detected body to the box, as far as that will hold in later frames."""

    def on(self, body: Box, framing: BoxOffset, box: Box | None) -> Box:
        """The target's box on a detected person. `box` is where the filter has it, if anywhere."""
