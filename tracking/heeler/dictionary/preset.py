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

_BESIDE_OTHERS = CueSettings(kind="dictionary", weight=0.5)


def with_dictionary_cue(settings: TrackerSettings) -> TrackerSettings:
    """`settings` with a dictionary cue, unless they have one: whoever names a dictionary wants it used."""
    if any(cue.kind == "dictionary" for cue in settings.cues):
        return settings
    return settings.model_copy(update={"cues": (*settings.cues, _BESIDE_OTHERS)})
