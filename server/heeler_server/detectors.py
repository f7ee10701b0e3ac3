"""The detectors that a user can ask for. This imports no network, so that `--help` stays quick."""

from heeler.errors import HeelerError

DETECTORS = {
    "auto": "the networks whose weights can be had, and OpenCV's built-in detectors for the rest",
    "yunet": "YuNet, SFace, YOLOX and re-identification, or else an error",
    "haar": "OpenCV's built-in detectors and colours, with no download",
}


def check_detector(choice: str) -> str:
    """One of `DETECTORS` in any letter case, or MODULE:CLASS, as `load_vision` knows it."""
    module, _, name = choice.partition(":")
    if all(part.isidentifier() for part in [*module.split("."), name]):
        return choice
    if choice.lower() not in DETECTORS:
        raise HeelerError(
            f"There is no detector {choice!r}. Use {', '.join(DETECTORS)}, or MODULE:CLASS for your own."
        )
    return choice.lower()
