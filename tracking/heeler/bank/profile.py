"""What a tracker's settings put in a bank. Robots with the same profile can use each other's entries."""

import numpy as np

from heeler.bank.bank import scene_histogram
from heeler.cues.build import make_cue
from heeler.settings import BankSettings, TrackerSettings
from heeler.types.arrays import Image, Model
from heeler.types.box import Box

_WITHOUT_MODEL = ("dictionary", "noise")


class Describer:
    """Turns a detection into the arguments of `Bank.add`."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._scene = settings.bank.scene
        self._cues = {
            cue.model_name: make_cue(cue, np.random.default_rng(0))
            for cue in settings.cues
            if cue.kind not in _WITHOUT_MODEL and self._scene != "off"
        }
        _, models, _ = self.describe(np.zeros((64, 64, 3), np.uint8), Box(16.0, 16.0, 32.0, 32.0))
        self.profile = profile_of(settings.bank, models) if models else ""
        """Such as `rgb clustered colour:4096 correlation:3200`. Empty if there is nothing to keep."""

    def describe(self, image: Image, box: Box) -> tuple[Model, dict[str, Model], tuple[float, float]]:
        models = {name: cue.describe(image, box) for name, cue in self._cues.items()}
        width = image.shape[1]
        return scene_histogram(image, self._scene), models, (box.w / width, box.h / width)


def profile_of(settings: BankSettings, models: dict[str, Model]) -> str:
    lengths = [f"{name}:{len(model)}" for name, model in sorted(models.items())]
    return " ".join([settings.scene, "clustered" if settings.clustered else "apart", *lengths])


def settings_of(profile: str) -> BankSettings:
    """Raises `ValueError` for text that is no profile."""
    scene, grouping, *_ = profile.split()
    return BankSettings.model_validate({"scene": scene, "clustered": grouping == "clustered"})
