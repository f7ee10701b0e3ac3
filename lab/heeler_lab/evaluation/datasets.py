"""Footage with ground truth: OTB's boxes, or the points and absences of `crossing`."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from natsort import natsorted, ns

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler.types.frame import Frame
from heeler_lab.evaluation.tables import Row, read_table
from heeler_robot.cameras.files import count_frames, read_frames

VIDEO_SUFFIXES = {".avi", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".ts", ".webm"}
BOXES_FILE = re.compile(r"groundtruth(?:_rect)?(\.\d+)?\.(?:txt|csv|tsv)", re.IGNORECASE)
FIRST_BOX_FILE = re.compile(r"first_box\.(?:txt|csv|tsv)", re.IGNORECASE)
MAX_FRAMES = 10_000_000
MAX_HEAD_PX = 100.0


@dataclass(frozen=True)
class Sequence:
    """Everything is in 0-based pixels and frames."""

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
    reader: Callable[[Path], Iterator[Frame]] = read_frames

    def frames(self) -> Iterator[Frame]:
        return self.reader(self.source)


def load_dataset(folder: Path) -> list[Sequence]:
    """The sequence in `folder`, or those in its subfolders, in natural order."""
    if not folder.is_dir():
        raise HeelerError(f"{folder} is not a folder. Give a data set's folder, or one sequence's.")
    sequences = _load(folder) or [s for inner in _entries(folder) if inner.is_dir() for s in _load(inner)]
    if not sequences:
        raise HeelerError(
            f"{folder} holds no sequence. Each needs a folder with a video or img/, and with "
            "groundtruth_rect.txt, or first_box.txt and mouth.csv."
        )
    return sequences


def _entries(folder: Path) -> list[Path]:
    return natsorted((path for path in folder.iterdir() if not path.name.startswith(".")), alg=ns.IGNORECASE)


def _load(folder: Path) -> list[Sequence]:
    """OTB numbers the truth files of a video with several targets, and leaves some of them empty."""
    files = [path for path in _entries(folder) if path.is_file()]
    name = folder.resolve().name
    boxed = [(match[1] or "", path) for path in files if (match := BOXES_FILE.fullmatch(path.name))]
    if len(dict(boxed)) < len(boxed):
        raise HeelerError(f"{folder} holds two ground truth files for one target. Keep one.")
    if boxed:
        return [
            _with_boxes(name + number, _footage(folder, files), path)
            for number, path in boxed
            if path.stat().st_size or not number
        ]
    if first := next((path for path in files if FIRST_BOX_FILE.fullmatch(path.name)), None):
        return [_with_mouths(name, _footage(folder, files), first, {f.stem.lower(): f for f in files})]
    return []


def _footage(folder: Path, files: list[Path]) -> Path:
    videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
    if named := [path for path in videos if path.stem.lower() == "video"]:
        videos = named
    elif (folder / "img").is_dir() or not videos:
        return folder
    if len(videos) > 1:
        raise HeelerError(f"{folder} holds several videos. Name the sequence's own video{videos[0].suffix}.")
    return videos[0]


def _with_boxes(name: str, source: Path, path: Path) -> Sequence:
    truth = [_box(row, path, origin=1) for row in read_table(path, "xywh")]
    if not truth or truth[0] is None:
        raise HeelerError(f"{path} must start with the target's box in the first frame, as x,y,w,h.")
    if count_frames(source) != len(truth) and (count := sum(1 for _ in read_frames(source))) != len(truth):
        raise HeelerError(
            f"{path} has {len(truth)} rows, but {source} has {count} frames. Give one row a frame, "
            "with 0,0,0,0 where there is no box, or remove the frames that have no row."
        )
    return Sequence(name, source, truth[0], truth)


def _with_mouths(name: str, source: Path, first: Path, files: dict[str, Path]) -> Sequence:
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
    return Sequence(name, source, boxes[0], mouths=mouths, absent=tuple(absent))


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
