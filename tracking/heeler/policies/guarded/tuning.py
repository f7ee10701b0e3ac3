"""The default policy's empirical thresholds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """One set serves all footage. Distances are in sides of the target's box unless they say otherwise."""

    # The short-term tracker
    sure: float = 0.5
    """Confidence at which the target counts as seen, and is learned from. Lower learns what covers it."""
    blind: float = 0.3
    """Confidence under which a peak is taken for clutter. Lower lets the box wander in an occlusion."""
    coast_s: float = 0.8
    """How long a box is predicted with no sight of the target."""
    collapse: float = 0.45
    """A response that drops to this share within 1/30 s breaks the track. Higher breaks it at a nod."""
    break_s: float = 0.25
    """So does this long without being sure."""
    after_break: float = 0.75
    """What a response is worth after a break. Higher lets scenery take the box over."""
    unmistakable: float = 0.7
    """A response that counts whatever the colours, which a sudden change of light alters."""
    jump: float = 0.4
    """How far from its prediction the target may be after 1/30 s. Higher leaps to neighbours."""
    velocity_gain: float = 0.2
    """Higher follows a change of pace sooner, and jitter too."""
    velocity_fade_s: float = 0.15
    """Longer coasts further."""

    # The learned cue
    doubt: float = 0.8
    """Confidence under which the network is asked. Higher costs time."""
    ask_period_s: float = 0.5
    """It is asked this often even with no doubt, since a filter that drifts stays sure."""
    learned_log_odds: float = 3.0
    """What the network must give to be heard. Lower follows whatever covers the target."""
    learned_size_gain: float = 0.15
    """How far each of its answers moves the box's width and height."""

    # Detections, the server's or the robot's own
    agreement: float = 0.45
    """The overlap with a detection under which the box was on something else."""
    residual_gain: float = 0.2
    """How far each detection moves a face's box. Higher passes the detector's jitter on."""
    body_gain: float = 0.7
    """The same for a body, whose outline changes faster than the filter learns it."""
    aligned: float = 0.75
    """The overlap of the filter's box with the corrected one, under which the filter starts again."""
    silence_s: float = 0.7
    """When the last answer's frame is this old, the robot looks for itself."""
    missed_s: float = 0.5
    """A body that detectors have not borne out for this long is dropped. Longer stays on strangers."""
    hidden_s: float = 1.2
    """How long a hidden body's box is predicted."""
    patience_s: float = 1.0
    """A track that nothing has borne out for this long is not identified, and the base stands."""

    # Templates and colours
    convincing: float = 0.4
    """The match that finds a lost target. About 1 in 100 strangers and patches reach it in one frame."""
    same_thing: float = 0.7
    """The match with a poster or a rejected box that overrules the embedding network."""
    plausible: float = 0.2
    """The match that bears out a track. Higher stops for a change of light; lower follows a stranger."""
    implausible: float = -0.25
    """The match under which a track that nothing bears out is dropped."""

    # The robot's own identity check
    look_period_s: float = 0.15
    """Between looks with the detector. Shorter is more exact, and costs time."""
    person_px: float = 100
    """The length at which the detector sees the target. Less misses near people; more sees fewer others."""
    person_score: float = 0.25
    """The detector's least score. Lower finds more of the half hidden, and of the furniture."""
    check_period_s: float = 0.6
    """Between embeddings of a person who is in the clear."""
    possible: float = 0.1
    identified: float = 0.9
    certain: float = 0.98
    """The chances of being the target from which somebody is watched, is followed, and is learned from."""
    telling: float = 2.0
    """The log odds from which looks alone bear out a box. Half of that against them puts a track in doubt."""
    covered: float = 0.2
    same_colours: float = 0.85
    """A target of whom another covers more, or whose colours keep less likeness, is checked at every look."""
    pace: float = 1.0
    """A brisk walk, in a person's heights a second. Higher accepts a find further from the loss."""


TUNING = Tuning()
