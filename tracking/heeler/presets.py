"""The default tracker and the papers' systems, as named settings of the one particle filter."""

from heeler.errors import HeelerError
from heeler.settings import BankSettings, CueSettings, DetectionSettings, MotionSettings, TrackerSettings

RGB = CueSettings(kind="rgb", bins=(8, 8, 8))
GRADIENT = CueSettings(kind="gradient", bins=(4, 4, 8))
FIVE_CUES = (
    RGB,
    CueSettings(kind="hsv", bins=(8, 8, 4)),
    GRADIENT,
    CueSettings(kind="intensity", bins=(4, 4, 4)),
    CueSettings(kind="hue", bins=(8, 8, 8)),
)
"""Each cue in the size that scored best in the thesis's table 3.1."""
PILOT_CUES = (
    *(CueSettings(kind=cue.kind, bins=(side, side, side)) for cue in FIVE_CUES for side in (4, 8)),
    CueSettings(kind="hsv", bins=(8, 8, 4)),
    *(CueSettings(kind=kind, bins=(4, 4, 8)) for kind in ("gradient", "intensity", "hue")),
)
"""Every cue and size of that table."""


def _diffusion(position_px: float, size_px: float) -> MotionSettings:
    return MotionSettings(position_px=position_px, size_px=size_px, position=0, scale=0, velocity=0, order=0)


_COMBINED = TrackerSettings(
    policy="reset",
    particles=100,
    resampling="multinomial",
    cues=(RGB,),
    rule="product",
    motion=_diffusion(5, 2),
    detection=DetectionSettings(choice="most-neighbours", haar="still", downsample=1.4, every_n_frames=1),
    bank=BankSettings(scene="off"),
)

_PRESETS = {
    "default": TrackerSettings(),
    "detector": _COMBINED.model_copy(update={"policy": "detections", "cues": ()}),
    "memory": _COMBINED.model_copy(update={"cues": ()}),
    "thesis-rgb": _COMBINED,
    "thesis-gradient": _COMBINED.model_copy(update={"cues": (GRADIENT,)}),
    "thesis-product": _COMBINED.model_copy(update={"cues": FIVE_CUES}),
    "thesis-learning": _COMBINED.model_copy(
        update={
            "motion": _diffusion(20, 8),
            "detection": _COMBINED.detection.model_copy(update={"downsample": 3.0}),
            "bank": BankSettings(scene="rgb", clustered=False),
        }
    ),
    # Barnard et al., section 2.2: 50 particles over position, scale and velocity.
    "dictionary": TrackerSettings(
        policy="reset",
        particles=50,
        cues=(CueSettings(kind="dictionary"),),
        rule="product",
        motion=MotionSettings(order=1, position=0.15, scale=0.01, velocity=0.3),
        bank=BankSettings(scene="off"),
    ),
}
NAMES = tuple(_PRESETS)


def preset(name: str) -> TrackerSettings:
    """The settings called `name`, in any letter case."""
    known = name.strip().lower()
    if known not in NAMES:
        raise HeelerError(f"There is no preset {name!r}. Choose one of: {', '.join(NAMES)}.")
    return _PRESETS[known]


def with_dictionary_cue(settings: TrackerSettings) -> TrackerSettings:
    """`settings` with a dictionary cue, unless they have one: whoever names a dictionary wants it used."""
    if any(cue.kind == "dictionary" for cue in settings.cues):
        return settings
    return settings.model_copy(update={"cues": (*settings.cues, CueSettings(kind="dictionary", weight=0.5))})
