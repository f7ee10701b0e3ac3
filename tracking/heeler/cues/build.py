"""From a cue's settings to the cue."""

import numpy as np

from heeler.cues.colour import ColourCue
from heeler.cues.correlation import CorrelationCue
from heeler.cues.cue import Cue
from heeler.cues.dictionary import DictionaryCue
from heeler.cues.histogram import HistogramCue
from heeler.cues.noise import NoiseCue
from heeler.dictionary import Dictionary
from heeler.errors import HeelerError
from heeler.settings import CueSettings


def make_cue(settings: CueSettings, rng: np.random.Generator, dictionary: Dictionary | None = None) -> Cue:
    match settings.kind:
        case "correlation":
            return CorrelationCue()
        case "colour":
            return ColourCue()
        case "noise":
            return NoiseCue(settings, rng)
        case "dictionary":
            if dictionary is None:
                raise HeelerError(
                    "The dictionary cue needs a dictionary. Make one with `heeler dictionary train`, "
                    "and name it with --dictionary."
                )
            return DictionaryCue(dictionary)
        case _:
            return HistogramCue(settings)
