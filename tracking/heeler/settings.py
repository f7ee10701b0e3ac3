"""Every setting of the tracker. Each is declared once, here, for the config file and the reference."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

CueKind = Literal[
    "correlation", "colour", "rgb", "hsv", "gradient", "intensity", "hue", "dictionary", "noise"
]
Rule = Literal["max", "min", "mean", "median", "product", "weighted-mean", "weighted-product"]
BinCount = Annotated[int, Field(ge=1, le=8)]


class Settings(BaseModel):
    """Frozen, validated when made, and documented by its attributes' docstrings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class CueSettings(Settings):
    """One cue of the particle filter."""

    kind: CueKind
    """What the cue looks at."""
    bins: tuple[BinCount, BinCount, BinCount] = (8, 8, 8)
    """Histogram cues: bins a channel (`rgb`, `hsv`), or columns, rows and bins a cell (the others)."""
    sigma: float = Field(0.1, gt=0)
    """Width of the likelihood exp(-d^2 / 2 sigma^2). Smaller trusts the cue more."""
    weight: float = Field(1.0, ge=0)
    """The cue's say under a weighted rule."""
    noise_mean: float = 0.5
    """`noise` cue: mean of its random output."""
    noise_spread: float = Field(0.1, ge=0)
    """`noise` cue: standard deviation of its random output."""

    @property
    def model_name(self) -> str:
        """Cues with the same name can use each other's models."""
        sized = self.kind in ("rgb", "hsv", "gradient", "intensity", "hue")
        return f"{self.kind}-{'x'.join(map(str, self.bins))}" if sized else self.kind


class MotionSettings(Settings):
    """Noise is the standard deviation reached in 1/30 s, and grows with the square root of time."""

    position_px: float = Field(0.0, ge=0)
    """Noise on x and on y, in pixels."""
    size_px: float = Field(0.0, ge=0)
    """Noise on width and on height separately, in pixels."""
    position: float = Field(0.1, ge=0)
    """Noise on x and on y, as a share of the box's side."""
    scale: float = Field(0.0, ge=0)
    """Noise on the size, as a share of it; keeps the box's shape."""
    velocity: float = Field(0.0, ge=0)
    """Noise on velocity, in sides a second."""
    order: Literal[0, 1] = 1
    """0: particles only diffuse. 1: they also carry a velocity."""


class DetectionSettings(Settings):
    """How the server detects and picks the target for this tracker."""

    choice: Literal["identity", "most-neighbours"] = "identity"
    """How the server picks the target: by who it is, or the thesis's strongest Haar detection."""
    haar: Literal["still", "video"] = "still"
    """The thesis's two settings of the Haar cascade, for `most-neighbours`."""
    downsample: float = Field(1.4, ge=1, le=8)
    """How much the frame is shrunk before `most-neighbours` detection."""
    every_n_frames: int = Field(1, ge=1)
    """Offer the server at most every n-th frame."""


class BankSettings(Settings):
    """How learned models are filed and picked."""

    scene: Literal["rgb", "grey", "off"] = "rgb"
    """The scene histogram that picks a model: 8x8x8 colour bins, 8 grey bins, or no bank."""
    clustered: bool = True
    """Merge similar entries. Off keeps each detection apart as the thesis does, up to a bound."""


class TrackerSettings(Settings):
    """The particle filter, its cues, and the policy that drives it."""

    policy: Literal["guarded", "reset", "detections"] = "guarded"
    """`guarded` learns as it goes, admits a loss and searches. `reset` is the papers': it restarts at each
    detection and never admits a loss. `detections` reports only what the detector found."""
    particles: int = Field(100, ge=1, le=10_000)
    """More are steadier and slower."""
    resampling: Literal["systematic", "multinomial"] = "systematic"
    """How survivors are drawn."""
    cues: tuple[CueSettings, ...] = Field(
        (CueSettings(kind="correlation", weight=0.65), CueSettings(kind="colour", weight=0.35)), max_length=16
    )
    """What scores a particle."""
    rule: Rule = "weighted-product"
    """How the cues' likelihoods are combined."""
    motion: MotionSettings = MotionSettings()
    detection: DetectionSettings = DetectionSettings()
    bank: BankSettings = BankSettings()

    @model_validator(mode="after")
    def _guard_has_its_cue(self) -> Self:
        if self.policy == "guarded" and all(cue.kind != "correlation" for cue in self.cues):
            raise ValueError('policy "guarded" needs a "correlation" cue; add one, or set policy = "reset"')
        return self
