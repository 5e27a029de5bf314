"""OpenVINO, with its telemetry off. Import it from here."""

import sys

# Importing openvino reports usage, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

__all__ = ["ops", "ov"]

# OpenVINO sets up its bridge to numpy on first use, and deadlocks if two threads get there at once.
_ = ov.Tensor(ov.Type.u8, [1]).data
