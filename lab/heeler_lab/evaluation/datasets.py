"""Footage with ground truth: OTB's boxes, or the points and absences of `crossing`."""

import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

from natsort import natsorted, ns

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_lab.bags.reader import Bag, is_bag
from heeler_lab.evaluation.tables import Row, read_table
from heeler_robot.bases.base import Reading
from heeler_robot.cameras.files import count_frames, read_frames
from heeler_robot.cameras.lens import CameraSettings

log = logging.getLogger(__name__)

VIDEO_SUFFIXES = {".avi", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".ts", ".webm"}
BOXES_FILE = re.compile(r"groundtruth(?:_rect)?(\.\d+)?\.(?:txt|csv|tsv)", re.IGNORECASE)
FIRST_BOX_FILE = re.compile(r"first_box\.(?:txt|csv|tsv)", re.IGNORECASE)
MAX_FRAMES = 10_000_000
MAX_HEAD_PX = 100.0
OTB_LATE_STARTS = {("david", 770, 471): 299}
"""Unlabelled frames at the start, by name, frames and rows. OTB says this on its site, and in no file."""


@dataclass(frozen=True)
class Span:
    """The frames of a video from `start` up to `stop`, numbered afresh."""

    start: int = 0
    stop: int | None = None
    bag: Bag | None = None

    def __call__(self, source: Path) -> Iterator[Frame]:
        return self.of(self.whole(source))

    def whole(self, source: Path) -> Iterator[Frame]:
        return self.bag.frames() if self.bag else read_frames(source)

    def of(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        return (replace(f, index=f.index - self.start) for f in islice(frames, self.start, self.stop))


@dataclass(frozen=True)
class Sequence:
    """One target's run through a video. Everything is in 0-based pixels and frames."""

    name: str
    source: Path
    first_box: Box
    truth: list[Box | None] = field(default_factory=list)
    """A box a frame, `None` where there is none. Empty if the truth is `mouths`."""
    mouths: dict[int, tuple[float, float]] = field(default_factory=dict)
    """Where the target's mouth is, in the frames where that is known."""
    absent: tuple[range, ...] = ()
    """Stretches of frames in which no box should be reported."""
    max_head_px: float = MAX_HEAD_PX
    """A box with a longer side is wrong, wherever it is."""
    reader: Callable[[Path], Iterator[Frame]] = Span()
    gaps_are_absences: bool = True
    """Whether a frame with no true box has the target out of view, and not merely unlabelled."""
    readings: tuple[Reading, ...] = ()
    """The base's odometry, on the frames' clock."""
    camera: CameraSettings | None = None
    """How the camera sat on that base."""

    def frames(self) -> Iterator[Frame]:
        return self.reader(self.source)


def load_dataset(
    folder: Path, faults: dict[str, str] | None = None, open_bag: Callable[[Path], Bag] = Bag
) -> list[Sequence]:
    """The sequences in `folder`, or in its subfolders, in natural order.

    One that cannot be read is left out with a warning, and noted in `faults`. If none can, that is an error.
    """
    if not folder.is_dir():
        raise HeelerError(f"{folder} is not a folder. Give a data set's folder, or one sequence's.")
    found = _find(folder) or [job for inner in _entries(folder) if inner.is_dir() for job in _find(inner)]
    sequences, faults = [], {} if faults is None else faults
    for name, load in found:
        try:
            sequences.append(load(open_bag))
        except (HeelerError, OSError) as error:
            faults[name] = str(error)
    if faults and not sequences:
        raise HeelerError(next(iter(faults.values())))
    for name, cause in faults.items():
        log.warning("Leaving out %s. %s", name, cause)
    if not sequences:
        raise HeelerError(
            f"{folder} holds no sequence. Each needs a folder with a video or img/, and with "
            "groundtruth_rect.txt, or first_box.txt and mouth.csv."
        )
    return sequences


def has_labels(folder: Path) -> bool:
    return bool(_find(folder))


def _entries(folder: Path) -> list[Path]:
    return natsorted((path for path in folder.iterdir() if not path.name.startswith(".")), alg=ns.IGNORECASE)


def _find(folder: Path) -> list[tuple[str, Callable[[Callable[[Path], Bag]], Sequence]]]:
    """Each sequence's name and loader. OTB numbers a video's several truth files, and leaves some empty."""
    files = [path for path in _entries(folder) if path.is_file()]
    name = folder.resolve().name
    boxed: dict[str, list[Path]] = {}
    for path in files:
        if (match := BOXES_FILE.fullmatch(path.name)) and (path.stat().st_size or not match[1]):
            boxed.setdefault(name + (match[1] or ""), []).append(path)
    if boxed:
        return [(each, partial(_with_boxes, each, files, paths)) for each, paths in boxed.items()]
    first = next((path for path in files if FIRST_BOX_FILE.fullmatch(path.name)), None)
    return [(name, partial(_with_mouths, name, files, first))] if first else []


def with_odometry(sequence: Sequence, camera: CameraSettings) -> Sequence:
    """Adds what the sequence's bag, if it has one, says of its base and camera."""
    if isinstance(sequence.reader, Span) and (bag := sequence.reader.bag):
        return replace(sequence, readings=tuple(bag.readings), camera=bag.camera(camera))
    return sequence


def _footage(folder: Path, files: list[Path]) -> Path:
    if is_bag(folder):
        return folder
    videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
    videos = videos or [path for path in _entries(folder) if is_bag(path)]
    if named := [path for path in videos if path.stem.lower() == "video"]:
        videos = named
    elif (folder / "img").is_dir() or not videos:
        return folder
    if len(videos) > 1:
        raise HeelerError(f"{folder} holds several videos. Name the sequence's own video{videos[0].suffix}.")
    return videos[0]


def _with_boxes(name: str, files: list[Path], paths: list[Path], open_bag: Callable[[Path], Bag]) -> Sequence:
    """The run starts at the first box, and ends with the file."""
    path, *others = paths
    if others:
        raise HeelerError(f"{path.parent} holds two ground truth files for one target. Keep one.")
    source = _footage(path.parent, files)
    rows = [_box(row, path, origin=1) for row in read_table(path, "xywh")]
    start, first_box = next(((index, box) for index, box in enumerate(rows) if box), (0, None))
    if first_box is None:
        raise HeelerError(f"{path} holds no box. Give one row a frame, as x,y,w,h.")
    bag = open_bag(source) if is_bag(source) else None
    count = bag.frame_count if bag else count_frames(source) or 0
    if count < len(rows) and (count := sum(1 for _ in Span(bag=bag)(source))) < len(rows):
        raise HeelerError(f"{path} has {len(rows)} rows, but {source} has {count} frames. Give one a frame.")
    unlabelled = OTB_LATE_STARTS.get((name.casefold(), count, len(rows)), 0)
    if rows[0] and not unlabelled and len(rows) < count and len(path.suffixes) == 1:
        log.info(
            "%s labels %d of %d frames, taken to be the first. Rows of NaN in front make it start later.",
            *(name, len(rows), count),
        )
    span = Span(unlabelled + start, unlabelled + len(rows), bag)
    return Sequence(name, source, first_box, rows[start:], reader=span)


def _with_mouths(name: str, paths: list[Path], first: Path, open_bag: Callable[[Path], Bag]) -> Sequence:
    source, files = _footage(first.parent, paths), {path.stem.lower(): path for path in paths}
    boxes = [_box(row, first, origin=0) for row in read_table(first, "xywh")]
    if len(boxes) != 1 or boxes[0] is None:
        raise HeelerError(f"{first} must hold one box, as x,y,w,h.")
    path = files.get("mouth", first.with_name("mouth.csv"))
    mouths: dict[int, tuple[float, float]] = {}
    for row in read_table(path, ("frame", "x", "y")):
        index, point = _frame_number(row, 0, path), (row.values[1], row.values[2])
        if not math.isnan(sum(point)) and mouths.setdefault(index, point) != point:
            raise HeelerError(f"{path}, line {row.line}: frame {index} already has another point.")
    if not mouths:
        raise HeelerError(f"{path} holds no rows of frame,x,y.")
    absent = []
    if "absent" in files:
        for row in read_table(path := files["absent"], ("first", "last")):
            absent.append(range(_frame_number(row, 0, path), _frame_number(row, 1, path) + 1))
            if not absent[-1]:
                raise HeelerError(f"{path}, line {row.line}: the last frame comes before the first.")
    span = Span(bag=open_bag(source) if is_bag(source) else None)
    return Sequence(name, source, boxes[0], mouths=mouths, absent=tuple(absent), reader=span)


def _box(row: Row, path: Path, origin: int) -> Box | None:
    x, y, w, h = row.values
    if all(map(math.isnan, row.values)) or (w <= 0 and h <= 0):
        return None
    if not (w > 0 and h > 0) or math.isnan(x + y):
        raise HeelerError(f"{path}, line {row.line}: a box needs x, y and a positive w and h.")
    return Box(x - origin, y - origin, w, h)


def _frame_number(row: Row, column: int, path: Path) -> int:
    value = row.values[column]
    if not (0 <= value < MAX_FRAMES and value.is_integer()):
        raise HeelerError(f"{path}, line {row.line}: {value:g} is not a frame number.")
    return int(value)
