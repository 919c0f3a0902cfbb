"""Integrates a diffraction pattern with pyFAI on the device, and checks it against the CPU."""

import json
import sys

import numpy as np
from pyFAI.azimuthalIntegrator import AzimuthalIntegrator
from pyFAI.detectors import Detector

SHAPE = (256, 256)
BINS = 100


def main() -> None:
    detector = Detector(1e-4, 1e-4, max_shape=SHAPE)
    integrator = AzimuthalIntegrator(0.1, 0.012, 0.013, detector=detector, wavelength=1e-10)
    rings = 500 + 400 * np.sin(100 * integrator.twoThetaArray(SHAPE))
    image = np.random.default_rng(1).poisson(rings).astype(np.float32)
    result = integrator.integrate1d(image, BINS, method=("no", sys.argv[1], "opencl"))
    # pyFAI picks another method when the one asked for is missing or fails.
    assert result.method.impl_lower == "opencl", f"fell back to {result.method}"
    assert "OCL" in result.compute_engine, f"fell back to {result.compute_engine}"
    expected = integrator.integrate1d(image, BINS, method=("no", sys.argv[1], "cython"))
    np.testing.assert_allclose(result.intensity, expected.intensity, rtol=1e-4)
    print(json.dumps({"intensity": result.intensity.tolist(), "engine": result.compute_engine}))


if __name__ == "__main__":
    main()
