"""Finds faces with YuNet, through OpenCV."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from style.pipeline import postprocess
from style.weights import pretrained

# YuNet sees faces from about 12 to 300 pixels wide, so a photo is searched at two sizes, in pixels.
_SEARCHED = 1_000_000, 80_000
_STRIDE = 32  # of the detector's coarsest layer
_LEAST_SCORE = 0.7
_SAME_FACE = 0.3  # the overlap of two boxes, as a share of their union


class Face(NamedTuple):
    """From brow to chin and from cheek to cheek, in shares of the photo's sides. x and y are its centre."""

    x: float
    y: float
    width: float
    height: float


def find(photo: Image.Image) -> list[Face]:
    """The faces of an upright RGB or RGBA photo, the widest first."""
    import cv2

    if log := getattr(cv2.utils, "logging", None):  # OpenCV 5, which warns of a setting that it made itself
        log.setLogLevel(min(log.getLogLevel(), log.LOG_LEVEL_ERROR))
    # A new one each time, as threads cannot share it.
    detector = cv2.FaceDetectorYN.create("onnx", weights(), np.empty(0, np.uint8), (320, 320), _LEAST_SCORE)
    found = []
    photo = postprocess.fill_hidden(photo) if photo.mode == "RGBA" else photo
    for pixels in _SEARCHED:
        scale = min(2, math.sqrt(pixels / (photo.width * photo.height)))
        photo = postprocess.reduced(photo, (math.ceil(photo.width * scale), math.ceil(photo.height * scale)))
        if min(photo.size) <= _STRIDE:  # there OpenCV 4 finds faces in memory that it never wrote
            break
        detector.setInputSize(photo.size)
        _, rows = detector.detect(cv2.cvtColor(np.asarray(photo), cv2.COLOR_RGB2BGR))
        found += [] if rows is None else [(row[:4] / np.tile(photo.size, 2), float(row[-1])) for row in rows]
    boxes, scores = [box.tolist() for box, _ in found], [score for _, score in found]
    chosen = [boxes[index] for index in cv2.dnn.NMSBoxes(boxes, scores, 0, _SAME_FACE)]
    faces = [Face(left + width / 2, top + height / 2, width, height) for left, top, width, height in chosen]
    return sorted(faces, key=lambda face: -face.width)


def weights() -> np.ndarray:
    """The detector's file, which is downloaded once."""
    return np.frombuffer(pretrained.face_detector(), np.uint8)
