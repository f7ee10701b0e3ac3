import wave

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from heeler.errors import HeelerError
from heeler_robot.cameras.files import count_frames, read_frames
from support.footage import moving_patch, number_of, shade, write_video


def numbers(path):
    return [number_of(frame.image) for frame in read_frames(path)]


def times_ms(path):
    return [round(frame.captured_at_s * 1000) for frame in read_frames(path)]


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "size"),
    [
        ("ten bit.mp4", "libx265", "yuv420p10le", (64, 48)),
        ("grey.mkv", "ffv1", "gray", (64, 48)),
        ("odd.mkv", "libx264", "yuv444p", (65, 47)),
        ("4k.mp4", "libx264", "yuv420p", (3840, 2160)),
        ("été à 100%d: Zoë.mov", "libx264", "yuv420p", (64, 48)),
        ("raw.h264", "libx264", "yuv420p", (64, 48)),
    ],
)
def test_any_format_gives_the_same_frames(tmp_path, caplog, name, codec, pix_fmt, size):
    path = write_video(tmp_path / name, [shade(n, size) for n in range(3)], codec, pix_fmt)
    frames = list(read_frames(path))
    assert [(f.index, number_of(f.image), f.size) for f in frames] == [(n, n, size) for n in range(3)]
    assert frames[0].image.dtype == np.uint8 and frames[0].image.flags.c_contiguous
    assert frames[0].captured_at_s == 0 < frames[1].captured_at_s < frames[2].captured_at_s
    assert not caplog.text


def test_gif_keeps_its_own_pace_and_says_when_it_is_truncated(tmp_path, caplog):
    first, *rest = (Image.fromarray(shade(n)) for n in range(3))
    first.save(tmp_path / "a.gif", append_images=rest, duration=[100, 300, 100])
    assert numbers(tmp_path / "a.gif") == [0, 1, 2]
    assert times_ms(tmp_path / "a.gif") == [0, 100, 400]
    assert not caplog.text
    (tmp_path / "a.gif").write_bytes((tmp_path / "a.gif").read_bytes()[:-20])
    assert numbers(tmp_path / "a.gif")[:2] == [0, 1] and "truncated" in caplog.text


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_phone_video_comes_out_upright(tmp_path, degrees, mirrored):
    stored = moving_patch(1)[0][0]
    shown = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    (frame,) = read_frames(write_video(tmp_path / "a.mp4", [stored], turn=(degrees, mirrored)))
    assert frame.image.shape == shown.shape
    assert np.abs(frame.image.astype(int) - shown).mean() < 4


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ([500, 520, 700, 710], [0, 20, 200, 210]),
        ([0, 0, 80, 80, 160], [0, 40, 80, 120, 160]),
        ([0, 0, 0], [0, 40, 80]),
    ],
)
def test_times_are_presentation_times_and_always_rise(tmp_path, stamps, expected):
    path = write_video(tmp_path / "a.mkv", [shade(n) for n in range(len(stamps))], stamps_ms=stamps)
    assert times_ms(path) == expected


def test_size_and_clock_that_change_midway_are_evened_out(tmp_path):
    small = write_video(tmp_path / "a.ts", [shade(n) for n in range(3)])
    large = write_video(tmp_path / "b.ts", [shade(n, (128, 128)) for n in range(3, 6)])
    (both := tmp_path / "both.ts").write_bytes(small.read_bytes() + large.read_bytes())
    assert {frame.size for frame in read_frames(both)} == {(64, 48)}
    assert numbers(both) == list(range(6))
    assert times_ms(both) == [0, 40, 80, 120, 160, 200]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_truncated_video_yields_what_it_holds_and_says_so(tmp_path, caplog, name):
    codec = "mpeg4" if name == "a.avi" else "libx264"
    path = write_video(tmp_path / name, moving_patch(60)[0], codec)
    assert len(list(read_frames(path))) == 60 and not caplog.text
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    count = len(list(read_frames(path)))
    assert 0 < count < 60
    assert "truncated" in caplog.text and f"read {count} frames" in caplog.text


def test_sound_that_outlasts_the_picture_is_no_truncation(tmp_path, caplog):
    with av.open(tmp_path / "a.mkv", "w") as container:
        video, sound = (
            container.add_stream("ffv1", 25, width=64, height=48),
            container.add_stream("flac", 8000),
        )
        container.mux(video.encode(av.VideoFrame.from_ndarray(shade(1), format="bgr24")) + video.encode(None))
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 32000), np.int16), layout="stereo")
        samples.rate, samples.pts = 8000, 0
        container.mux(sound.encode(samples) + sound.encode(None))
    assert numbers(tmp_path / "a.mkv") == [1] and not caplog.text


def test_image_folder_sorts_naturally_and_ignores_strays(tmp_path):
    for number, name in enumerate(["f2.png", "F3.JPG", "f10.png"]):
        cv2.imwrite(str(tmp_path / name), shade(number))
    for stray in ["notes.txt", "._f2.png", "Thumbs.db"]:
        (tmp_path / stray).write_text("stray")
    (tmp_path / "old.png").mkdir()
    assert numbers(tmp_path) == [0, 1, 2] and count_frames(tmp_path) == 3


def test_damaged_image_does_not_shift_the_numbering(tmp_path, caplog):
    for number in range(4):
        cv2.imwrite(str(tmp_path / f"{number}.png"), shade(number))
    (tmp_path / "0.png").write_bytes(b"")
    (tmp_path / "2.png").write_text("damaged")
    assert numbers(tmp_path)[1::2] == [1, 3]
    assert "2.png cannot be decoded" in caplog.text


def test_photo_is_turned_as_its_exif_says(tmp_path):
    stored = moving_patch(1)[0][0]
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(stored[..., ::-1]).save(tmp_path / "1.jpg", exif=exif, quality=95)
    for source in (tmp_path, tmp_path / "1.jpg"):
        (frame,) = read_frames(source)
        assert np.abs(frame.image.astype(int) - np.rot90(stored, -1)).mean() < 4


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.mp4", "does not exist"),
        ("empty.mp4", "is empty"),
        ("words.mp4", "not a video"),
        ("words.txt", "no video"),
        ("words.jpg", "no frame"),
        ("sound.wav", "no video"),
        ("folder", "no images"),
    ],
)
def test_what_is_not_a_video_gets_one_clear_line(tmp_path, name, cause):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "folder").mkdir()
    for words in ("words.mp4", "words.txt", "words.jpg"):
        (tmp_path / words).write_text("Some words.\n" * 500)
    with wave.open(str(tmp_path / "sound.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(800))
    with pytest.raises(HeelerError, match=f"{name}.*{cause}"):
        list(read_frames(tmp_path / name))
