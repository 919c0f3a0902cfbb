"""Applies one OpenCV operation on the device, and checks it against the CPU's version."""

import hashlib
import json
import sys

import cv2
import numpy as np

ROTATION = cv2.getRotationMatrix2D((160, 120), 20, 1.1)
OPERATIONS = {
    "blur": lambda image: cv2.GaussianBlur(image, (7, 7), 2),
    "canny": lambda image: cv2.Canny(image, 100, 200),
    "colour": lambda image: cv2.cvtColor(image, cv2.COLOR_GRAY2BGR),
    "equalize": cv2.equalizeHist,
    "erode": lambda image: cv2.erode(image, np.ones((3, 3), np.uint8)),
    "region": lambda image: cv2.flip(region(image), 1),
    "resize": lambda image: cv2.resize(image, (500, 333)),
    "warp": lambda image: cv2.warpAffine(image, ROTATION, (320, 240)),
}


def region(image: cv2.UMat | np.ndarray) -> cv2.UMat | np.ndarray:
    if isinstance(image, cv2.UMat):
        return cv2.UMat(image, (10, 200), (33, 300))
    return image[10:200, 33:300]


def main() -> None:
    operation = OPERATIONS[sys.argv[1]]
    blocks = np.random.default_rng(1).integers(20, 200, (30, 40), dtype=np.uint8)
    image = blocks.repeat(8, axis=0).repeat(8, axis=1)
    pixels = operation(cv2.UMat(image)).get()
    assert cv2.ocl.useOpenCL(), "OpenCV is not using OpenCL"
    error = np.abs(pixels.astype(int) - operation(image)).mean()
    assert error < 1, f"differs from the CPU's result by {error} a pixel"
    print(json.dumps({"pixels": hashlib.sha256(pixels.tobytes()).hexdigest()}))


if __name__ == "__main__":
    main()
