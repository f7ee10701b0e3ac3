import math
import shutil

import cv2
import pytest

from heeler.errors import HeelerError
from heeler.types.box import Box
from heeler_lab.evaluation import measures
from heeler_lab.evaluation.cache import DecodedVideo
from heeler_lab.evaluation.datasets import load_dataset
from heeler_lab.evaluation.tables import read_table
from support.footage import number_of, shade, write_sequence, write_video


def table(tmp_path, content):
    (path := tmp_path / "truth.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row.values for row in read_table(path, "xywh")]


@pytest.mark.parametrize(
    "content",
    [
        "1,2.5,3,4\n5,6,7,8\n",
        "1\t2.5\t3\t4\r\n5\t6\t7\t8",
        "1 2.5  3 4\r5 6 7 8\r",
        "\ufeff1, 2.5, 3, 4,\n\n,,,\n5, 6, 7, 8,\n\n",
        "sep=;\n1;2,5;3;4\n5;6;7;8\n",
        "1,0 2,5 3,0 4,0\n5,0 6,0 7,0 8,0\n",
        '"1","2,5","3","4"\n"5","6","7","8"\n',
        "Boxes, run 2\n\nX,Y,Width,Height\n1,2.5,3,4\n# checked\n5,6,7,8\n",
        "note;h;w;y;x\nfirst;4;3;2.5;1\n;8;7;6;5\n",
        "Vérité\n1,2.5,3,4\n5,6,7,8\n".encode("cp1252"),
        "```csv\nx,y,w,h\n-,-,px,px\n1,2.5,3,4\n5,6,7,8\n```\n",
        "# x y w h\n1e0 2.5 3 4\n5 6 7 8\n",
    ],
)
def test_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert table(tmp_path, content) == [(1, 2.5, 3, 4), (5, 6, 7, 8)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,2,3,4\n1,2,3\n", "line 2: expected 4 values"),
        ("1,5,2,5,3,5,4,5\n", "line 1: expected 4 values"),
        ("l,2,3,4\n1,2,3,4\n", "line 1: 'l' is not a number"),
        ("1,2,3,4\n1,inf,3,4\n", "line 2: 'inf' is not a number"),
        ("#DIV/0!,2,3,4\n", "line 1: '#DIV/0!' is not a number"),
        ("1,234;2;3;4\n", "could be 1234 or 1.234"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "header should name x, y, w, h"),
        ("1,2,3,4\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_doubtful_table_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(HeelerError, match=cause):
        table(tmp_path, content)


def test_otb_boxes_become_0_based_and_gaps_keep_their_place(tmp_path):
    write_sequence(tmp_path / "seq10", 4)
    (tmp_path / "seq10/groundtruth_rect.txt").write_text("1,1,5,6\n0,0,0,0\nNaN,NaN,NaN,NaN\n3,4,5,6\n")
    shutil.copytree(tmp_path / "seq10", tmp_path / "seq2")
    (tmp_path / "notes").mkdir()
    sequences = load_dataset(tmp_path)
    assert [sequence.name for sequence in sequences] == ["seq2", "seq10"]
    assert sequences[0].truth == [Box(0, 0, 5, 6), None, None, Box(2, 3, 5, 6)]
    assert load_dataset(tmp_path / "seq2") == sequences[:1]


def test_truth_longer_than_its_video_is_refused(tmp_path):
    write_sequence(tmp_path / "a", 4)
    (tmp_path / "a/groundtruth_rect.txt").write_text("1,1,5,6\n" * 5)
    with pytest.raises(HeelerError, match=r"5 rows, but .* 4 frames"):
        load_dataset(tmp_path)


def test_each_persons_run_starts_at_their_first_box_and_ends_with_their_file(tmp_path):
    write_video(tmp_path / "video.mp4", [shade(n) for n in range(8)])
    (tmp_path / "groundtruth_rect.2.txt").write_text("1,1,5,6\n" * 3)
    (tmp_path / "groundtruth_rect.10.txt").write_text("NaN,NaN,NaN,NaN\n" * 4 + "2,2,5,6\nnan,nan,nan,nan\n")
    early, late = load_dataset(tmp_path)
    assert (late.name, late.truth) == (f"{tmp_path.name}.10", [Box(1, 1, 5, 6), None])
    decoded = DecodedVideo()
    for sequence, numbers in (early, [0, 1, 2]), (late, [4, 5]):
        for each in sequence, decoded.of(sequence):
            assert [(frame.index, number_of(frame.image)) for frame in each.frames()] == [*enumerate(numbers)]


def test_stock_otbs_david_starts_at_its_300th_image(tmp_path):
    (tmp_path / "David/img").mkdir(parents=True)
    for n in range(1, 771):
        cv2.imwrite(str(tmp_path / f"David/img/{n:04}.png"), shade(n == 300, (8, 8)))
    (tmp_path / "David/groundtruth_rect.txt").write_text("1,1,5,6\n" * 471)
    assert [number_of(frame.image) for frame in load_dataset(tmp_path)[0].frames()] == [1] + [0] * 470


def test_wrong_counts_boxes_elsewhere_and_spares_the_first_second_of_an_absence():
    on, off = Box(0, 0, 10, 10), Box(9.5, 0, 10, 10)
    truth = [on, on, on, None, None, None, None, on]
    track = [on, off, None, on, on, on, None, on]
    assert measures.wrong_share(track, truth, [n / 2 for n in range(8)]) == pytest.approx(2 / 6)


def test_both_layouts_of_the_real_footage_load(shared):
    assert sum(len(sequence.truth) for sequence in load_dataset(shared / "data/faces")) == 3174
    assert len(load_dataset(shared / "data/people")) == 26
    first = load_dataset(shared / "data/crossing")[0]
    assert (first.first_box, first.absent, len(first.mouths)) == (
        Box(329, 82, 13, 17),
        (range(204, 235),),
        294,
    )


def test_score_and_auc_match_a_worked_case():
    true = Box(0, 0, 10, 10)
    track, truth = [true, Box(0, 0, 20, 20), None, true], [true, true, true, None]
    assert measures.score(track, truth) == pytest.approx((1 + 100 / math.sqrt(100 * 400) + 0) / 3)
    assert measures.success_auc(track, truth) == pytest.approx((20 + 5 + 0) / 21 / 3)


def test_lost_is_neither_right_nor_wrong_and_a_huge_box_is_wrong():
    track = [Box(0, 0, 10, 10), Box(0, 0, 10, 10), Box(0, 0, 101, 50), None, Box(0, 0, 1, 1)]
    assert measures.right_wrong(track, {0: (14, 14), 1: (16, 5), 2: (5, 5), 3: (5, 5)}) == (0.25, 0.5)


def test_absence_and_return_are_measured_from_the_truth():
    on, off = Box(0, 0, 10, 10), Box(50, 50, 10, 10)
    track = [on, off, None, None, None, off, on, None, off]
    mouths = dict.fromkeys([0, 4, 5, 6, 8], (5, 5))
    absent = [range(1, 3), range(7, 8)]
    assert measures.absent_share(track, absent) == pytest.approx(1 / 3)
    assert measures.reacquire_times_s(track, [n / 2 for n in range(9)], mouths, absent) == (1.0, None)
