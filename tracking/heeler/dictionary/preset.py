"""The tracker of Barnard et al., section 2.2: 50 particles over position, scale and velocity."""

from heeler.settings import BankSettings, CueSettings, MotionSettings, TrackerSettings

PRESET = TrackerSettings(
    policy="reset",
    particles=50,
    cues=(CueSettings(kind="dictionary"),),
    rule="product",
    motion=MotionSettings(order=1, position=0.15, scale=0.01, velocity=0.3),
    bank=BankSettings(scene="off"),
)
