import csv
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from heeler.errors import HeelerError
from heeler.settings import TrackerSettings
from heeler_cli.main import heeler
from heeler_lab.room.calibration import cameras_of, read_calibration
from heeler_lab.room.footage import synchronised
from heeler_lab.room.score import read_mouths, score
from heeler_lab.room.track import track3d
from heeler_robot.cameras.files import read_frames
from support.footage import number_of, shade, write_video
from support.room import (
    CAMERAS,
    SIZE,
    Figure,
    SkinDetector,
    calibration_text,
    camera_at,
    film,
    walking,
    write_room,
)

LEFT, MID, RIGHT = CAMERAS


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    return write_room(tmp_path_factory.mktemp("room"), frames=range(30))


def run(*arguments):
    result = CliRunner().invoke(heeler, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def track(calibration, videos, out, **options):
    track3d(calibration, videos, TrackerSettings(), detector=SkinDetector(), out=out, **options)
    return read_mouths(out)


def in_units(unit_m):
    return calibration_text([replace(c, translation_m=c.translation_m / unit_m) for c in CAMERAS])


def with_matrices():
    return re.sub(r"name = .*", "port = 0", calibration_text([replace(c, rotation=c.axes) for c in CAMERAS]))


def worst_m(mouths):
    return max(math.dist(at_m, walking(i / 25)[0].mouth_m) for i, at_m in mouths.items() if i > 3)


def test_command_writes_the_csv_and_the_video(room, tmp_path):
    at = ",".join(map(str, walking(20 / 25)[0].mouth_m))
    options = "--start", 20, "--at", at, "--detector", "none", "--video", tmp_path / "plan.mp4"
    header, *rows = csv.reader(run("track3d", room[0], *room[1], *options).splitlines())
    assert header == ["frame", "time_s", "state", "x_m", "y_m", "z_m"]
    assert [row[:2] for row in rows] == [[str(i), f"{i / 25:.4f}"] for i in range(20, 30)]
    assert worst_m({int(row[0]): list(map(float, row[3:])) for row in rows}) < 0.15
    assert [frame.size for frame in read_frames(tmp_path / "plan.mp4")] == [(960, 720)] * 10


def test_tracking_carries_on_after_the_first_video_ends(room, tmp_path):
    mouths = track(room[0], [film(tmp_path, LEFT, frames=range(10)), *room[1][1:]], tmp_path / "out.csv")
    assert list(mouths) == list(range(30))
    assert worst_m(mouths) < 0.06


def test_offset_lines_up_a_camera_that_began_late(room, tmp_path):
    videos = [room[1][0], film(tmp_path, RIGHT, frames=range(8, 30))]
    mouths = track(room[0], videos, tmp_path / "out.csv", offsets_s=[("Right", 8 / 25)], start=8)
    assert len(mouths) == 22 and worst_m(mouths) < 0.06


def test_each_moment_takes_the_nearest_frame_whatever_the_rate(tmp_path):
    fast = write_video(tmp_path / "fast.mp4", [shade(i, SIZE) for i in range(4)])
    slow = write_video(tmp_path / "slow.mp4", [shade(i, SIZE) for i in range(3)], stamps_ms=[0, 90, 180])
    moments = list(synchronised({LEFT: fast, MID: slow}, {}))
    assert [number_of(moment.frames[MID].image) for moment in moments] == [0, 0, 1, 1, 2, 2]
    assert [LEFT in moment.frames for moment in moments] == [True] * 4 + [False] * 2


def test_empty_room_gives_lost_rows_with_no_position(tmp_path):
    track(*write_room(tmp_path, lambda time_s: [], range(2)), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == ["0,0.0000,lost,,,", "1,0.0400,lost,,,"]


@pytest.mark.parametrize(
    ("text", "unit_m"),
    [(in_units(0.001), 0.001), (with_matrices(), 1), (with_matrices().replace("[cam_", "[cameras."), 1)],
    ids=["millimetres", "caliscope", "caliscope's array"],
)
def test_other_programs_calibrations_give_the_same_track(room, tmp_path, text, unit_m):
    (file := tmp_path / "other.toml").write_text(text)
    mouths = track(file, room[1], tmp_path / "out.csv", unit_m=unit_m, start=20)
    assert len(mouths) == 10 and worst_m(mouths) < 0.06


@pytest.mark.parametrize(
    ("unit_m", "advice"), [(0.126, r"about 0.1[23] m.*--unit"), (0.3048, "feet: give --unit 0.3048")]
)
def test_a_wrong_unit_is_measured_by_the_faces(room, tmp_path, unit_m, advice):
    (file := tmp_path / "other.toml").write_text(in_units(unit_m))
    with pytest.raises(HeelerError, match=f"With metres as the calibration's unit.*{advice}"):
        track(file, room[1], tmp_path / "out.csv")


def test_video_without_its_codecs_padding_still_fits(room, tmp_path):
    cropped = write_video(tmp_path / "mid.mp4", [f.image[:, :-8].copy() for f in read_frames(room[1][1])])
    mouths = track(room[0], [room[1][0], cropped], tmp_path / "out.csv", start=20)
    assert len(mouths) == 10 and worst_m(mouths) < 0.06


def test_video_of_another_size_names_its_camera_and_spares_the_output(room, tmp_path):
    (out := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(HeelerError, match=r"Camera mid is calibrated for 320x240, .* is 64x48"):
        track(room[0], [room[1][0], write_video(tmp_path / "mid.mp4", [shade(0)])], out)
    assert out.read_text() == "earlier"


def test_camera_that_has_moved_is_named_and_the_rows_are_kept(tmp_path):
    calibration, videos = write_room(tmp_path, lambda time_s: [Figure((0.2 * time_s, 0, 1.55))], range(76))
    calibration.write_text(calibration_text([LEFT, camera_at("mid", (0, -3.2, 1.7), (0, 0, 1.6)), RIGHT]))
    with pytest.raises(HeelerError, match="does not match the video of mid:"):
        track(calibration, videos, tmp_path / "out.csv", at_m=(0, 0, 1.55))
    assert len(read_mouths(tmp_path / "out.csv")) == 76


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--start", 30], "end before frame 30"),
        (["--at", "0,0,1550"], "No camera sees"),
        (["--unit", "furlongs"], "--unit is m, cm, mm"),
        (["--unit", "MM"], "with millimetres as the unit.*--unit m makes"),
        (["--offset", "top=1"], "cameras are left, mid, right"),
        (["--detector", "none"], "--at"),
        (["--preset", "dictionary"], "needs a dictionary"),
    ],
)
def test_impossible_request_is_refused_with_its_cause(room, options, cause):
    with pytest.raises(HeelerError, match=cause):
        run("track3d", room[0], *room[1], "--detector", "haar", *options)


def test_output_never_overwrites_the_calibration(room):
    with pytest.raises(HeelerError, match="would overwrite"):
        run("track3d", room[0], *room[1], "--out", room[0])


def test_videos_go_to_cameras_by_name_and_else_by_order(tmp_path):
    def cameras(*names):
        return cameras_of([tmp_path / name for name in names], CAMERAS)

    assert cameras("take1-RIGHT.mp4", "take1_left.avi") == [RIGHT, LEFT]
    assert cameras("a.mp4", "b.mp4", "leftover.mp4") == CAMERAS
    with pytest.raises(HeelerError, match=r"3 cameras \(left, mid, right\), and there are 2"):
        cameras("a.mp4", "b.mp4")
    with pytest.raises(HeelerError, match="named after camera right, but stands in the place of left"):
        cameras("right.mp4", "b.mp4", "c.mp4")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("matrix", "Matrix").replace("cam_", "CAM_"),
        lambda text: (
            text.replace("cam_", "int_img_")
            .replace(" 320,", " 320.0,")
            .replace("size", "fisheye = false\nsize")
        ),
    ],
    ids=["notepad", "capitals", "pose2sim"],
)
def test_calibration_reads_the_same_however_it_was_saved(tmp_path, saved):
    (file := tmp_path / "room.toml").write_bytes(saved(calibration_text()).encode())
    point_m = np.array([[0.5, 0.2, 1.5]])
    for read, true in zip(read_calibration(file), CAMERAS, strict=True):
        assert (read.name, read.size) == (true.name, true.size)
        assert read.project(point_m)[0] == pytest.approx(true.project(point_m)[0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (calibration_text([LEFT]), "2 to 32 cameras, but has 1"),
        (calibration_text().replace("rotation", "rvec", 1), "camera left has no rotation"),
        (
            calibration_text([LEFT, replace(MID, rotation=np.ones((3, 3)))]),
            "camera mid: rotation must be a Rodrigues vector or a rotation matrix",
        ),
        (calibration_text([LEFT, replace(MID, rotation=np.full(3, np.nan))]), "camera mid: rotation must be"),
        (calibration_text([LEFT, replace(MID, matrix=MID.matrix.T)]), "camera mid: matrix must be"),
        (
            calibration_text([LEFT, replace(MID, matrix=MID.matrix * [[4], [4], [1]])]),
            "camera mid: the matrix",
        ),
        (in_units(0.001), "--unit mm makes that 4.4 m"),
        (calibration_text([LEFT, replace(LEFT, name="twin")]), "left and twin stand in the same place"),
        (calibration_text([LEFT, replace(MID, name="Left")]), "same name"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_bad_calibration_is_refused_with_its_cause(tmp_path, text, cause):
    (file := tmp_path / "room.toml").write_text(text)
    with pytest.raises(HeelerError, match=re.escape(cause)):
        read_calibration(file)


def test_real_room_meets_both_targets(shared, tmp_path):
    folder, out, heads = shared / "data" / "room", tmp_path / "out.csv", tmp_path / "heads.npz"
    videos, truth = sorted(folder.glob("*.mp4")), read_mouths(folder / "mouth3d.csv")
    run(
        "dictionary", "train", *videos, "--frames", "0-249", "--patches", 2000, "--atoms", 128, "--out", heads
    )
    start = "--start", 303, "--at", ",".join(map(str, truth[303])), "--out", out
    for options, most_m in (
        ((), 0.05),
        (("--preset", "dictionary", "--dictionary", heads, "--detector", "none"), 0.1),
    ):
        run("track3d", folder / "calibration.toml", *videos, *start, *options)
        mouths = read_mouths(out)
        accuracy = score({frame: mouths.get(frame) for frame in range(303, 468)}, truth)
        assert accuracy.rmse_m <= most_m and accuracy.coverage >= 0.95
