"""The empirical thresholds of the server's tracking and identity, each with its effect.

Evidence is in units of likeness: 0 for a typical stranger and 1 for a typical match, whichever embedder
measured it. A length in "heads" is in sides of the person's own face, about 0.19 m.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class IdentityTuning:
    """One set serves all footage."""

    # Where to look
    body_px: float = 128.0
    """A near look makes the target this tall. More gives better boxes, and costs by its square."""
    survey_px: float = 320.0
    """The side of a square with the area of a look at the whole frame. More finds smaller people."""
    survey_s: float = 1.5
    """How often the whole frame is looked at while the target is in sight. Less notes bystanders sooner."""
    refresh_s: float = 0.45
    """How often an undoubted target is embedded again. A swap that nothing else shows lasts this long."""

    # Tracks
    sure_body: float = 0.5
    sure_face: float = 0.7
    """A fainter detection may go on with a track, but makes nobody a bystander or a first target."""
    jitter_heads: float = 1.0
    wander_heads_s: float = 3.0
    """How far a detection falls from its prediction, at once and with time. More links more, some wrongly."""
    clean_link: float = 0.35
    """A link with less affinity, or with a rival half as good, breaks a track: its looks are taken afresh."""
    least_link: float = 0.03
    """Under this affinity a detection starts a new track. More splits those who move fast."""
    close_s: float = 0.3
    """A link is in doubt if the distance needs more time than this. More trusts links across gaps."""
    memory_s: float = 2.0
    """How long a track that is looked for and missed is kept."""

    # Boxes
    same_box: float = 0.5
    """From this overlap, two boxes are round one thing, and a track is in the target's place."""
    on_it: float = 0.75
    off_it: float = 0.3
    """The fits from which the estimate is on somebody, and under which it is elsewhere."""
    partial: float = 0.8
    legs_hidden_s: float = 4.0
    """A body that shrinks to that share of its height, and not its width, keeps its height for this long."""

    # Which track is the target
    moved_heads: float = 0.4
    patience_s: float = 1.0
    """A first lock waits this long for one of several to move that far. Less takes a poster more often."""
    same_picture: float = 0.88
    """The correlation from which a place is unchanged. Less takes a person for the scenery behind them."""
    even_clothes: float = 0.5
    """The likeness of clothes that speaks neither way. More finds the target later, and a stranger less."""
    from_behind: float = 0.7
    """How well a back matches looks learned only from the front. Less finds it sooner, and a stranger too."""
    colour_share: float = 0.2
    """The colours' part in that likeness, beside the re-identification network's."""
    place_weight: float = 0.4
    """What being where the target was is worth. More holds on through changes of light, and through swaps."""
    face_weight: float = 4.0
    """At this, a clear face of somebody else outweighs the right place and the right clothes together."""
    bystander_weight: float = 2.0
    """The cost of looking more like a known bystander than like the target."""
    margin: float = 0.1
    """The lead that the target needs over the next track, and over a bystander's looks."""
    certain: float = 0.3
    """The evidence from which looks are learned, and all others are bystanders. Its negative contradicts."""
    trail_s: float = 2.0
    """The target's last place fades as evidence over this time."""
    hold_s: float = 0.15
    """A find by clothes alone, and a first target, must last this long."""
    doubt_s: float = 0.8
    """How long the estimate may rest on something else where the target may be hidden, uncontradicted."""
    support: float = 0.4
    """The likeness that bears out an estimate with no detection. Less lets a board of like colour pass."""

    # What is learned
    bystander_refresh_s: float = 4.0
    """How often a bystander is embedded; four times as often next to the target. Less costs more."""
    clear_face: float = 0.3
    """The quality from which a face is stored, and can verify a name."""
    recognised: float = 0.73
    """The likeness at which a clear face names a person: a cosine of 0.45 for SFace."""
    another_face: float = 0.29
    """The likeness under which a clear face is somebody else's: a cosine of 0.24 for SFace."""
    hidden_share: float = 0.25
    """Nothing is learned from a body of which others cover more."""
    probation_s: float = 2.0
    """Colours count only once the target has outlasted them by this, so a board sliding in is not learned."""


TUNING = IdentityTuning()
