"""The face networks on ONNX Runtime, against OpenCV's own classes, which made the released banks."""

import cv2
import numpy as np
import pytest

from heeler_server.bank.embeddings import SFACE
from heeler_server.vision import load_vision, weights
from support.stage import SIZE, head_at, scene


def test_faces_and_their_embeddings_are_those_of_opencv(shared):
    vision, image = load_vision("yunet"), scene(ann=head_at(80, width=80), bea=head_at(240, width=50))
    yunet, sface = (str(shared / "models" / model.file) for model in (weights.YUNET, weights.SFACE))
    rows = cv2.FaceDetectorYN.create(yunet, "", SIZE, 0.5).detect(image)[1]
    recogniser = cv2.FaceRecognizerSF.create(sface, "")
    (faces,) = vision.faces.detect([image])
    assert len(faces) == 2 and vision.face_embedder.model_id == SFACE
    for face, mine, row in zip(faces, vision.face_embedder.embed(image, faces), rows, strict=True):
        assert [*face.box, *np.ravel(face.landmarks), face.score] == pytest.approx(row, abs=0.01)
        theirs = recogniser.feature(recogniser.alignCrop(image, row)).ravel()
        assert mine @ theirs / np.linalg.norm(theirs) > 0.999
