import struct
import tracemalloc
import zlib

import cv2
import pytest

from heeler.errors import HeelerError
from heeler_robot.cameras.files import read_frames
from heeler_robot.config import load_config, load_dictionary
from support.footage import shade


def claiming_30000_square(suffix):
    data = bytearray(cv2.imencode(suffix, shade(0))[1])
    if suffix == ".png":
        struct.pack_into(">II", data, 16, 30000, 30000)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif suffix == ".jpg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, 30000, 30000)
    elif suffix == ".bmp":
        struct.pack_into("<ii", data, 18, 30000, 30000)
    else:
        data = data.replace(b"64 48", b"30000 30000", 1)
    return bytes(data)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".ppm"])
def test_an_image_is_refused_by_its_header_alone_or_in_a_folder(tmp_path, suffix):
    (file := tmp_path / f"1{suffix}").write_bytes(claiming_30000_square(suffix))
    for source in (file, tmp_path):
        with pytest.raises(HeelerError, match="is 30000x30000, and the limit is 8K"):
            next(read_frames(source))


@pytest.mark.parametrize("load", [load_config, load_dictionary])
def test_a_4_gb_file_is_refused_unread(tmp_path, load):
    with (file := tmp_path / "video.mkv").open("wb") as sparse:
        sparse.truncate(4 * 2**30)
    tracemalloc.start()
    with pytest.raises(HeelerError, match="too large to be a"):
        load(file)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 2**20
