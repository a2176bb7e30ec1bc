"""Running a stored network, without torch, on the CPU or a GPU."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from threading import Lock

import numpy as np

from crackline.errors import UsageError
from crackline.options import Device

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the library loads

import onnxruntime

onnxruntime.disable_telemetry_events()

_PROVIDERS: dict[Device, tuple[str, str]] = {
    "cpu": ("CPUExecutionProvider", "onnxruntime"),
    "cuda": ("CUDAExecutionProvider", "onnxruntime-gpu"),
    "directml": ("DmlExecutionProvider", "onnxruntime-directml, on Windows"),
    "coreml": ("CoreMLExecutionProvider", "onnxruntime for macOS"),
    "migraphx": ("MIGraphXExecutionProvider", "onnxruntime-migraphx"),
    "openvino": ("OpenVINOExecutionProvider", "onnxruntime-openvino"),
}
_device: ContextVar[Device] = ContextVar("device", default="cpu")


@contextmanager
def on_device(device: Device) -> Iterator[None]:
    """Networks that are loaded within the block run on `device`. Raises UsageError if it has no provider here."""
    provider, package = _PROVIDERS[device]
    available = onnxruntime.get_available_providers()
    if provider not in available:
        usable = ", ".join(name for name, (known, _) in _PROVIDERS.items() if known in available)
        raise UsageError(
            f"the device {device} needs ONNX Runtime's {provider}, which is missing. "
            f"It comes with {package}, in place of the installed one. Usable here: {usable}"
        )
    token = _device.set(device)
    try:
        yield
    finally:
        _device.reset(token)


def integer_file(network: Path) -> Path:
    """Where a network's 8-bit twin lies. The name holds its digest, so a twin of earlier weights is never taken."""
    return network.with_name(f"int8-{_digest(network.read_bytes())}.onnx")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


class OnnxNetwork:
    """Each call uses one thread, so the numbers do not depend on the core count. Call it from several.

    The CPU runs the network's 8-bit twin if it has one.
    """

    def __init__(self, path: Path) -> None:
        self.device = _device.get()
        provider = _PROVIDERS[self.device][0]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan, and its memory, for every picture size
        options.log_severity_level = 3
        advice = ""
        try:
            if self.device == "cpu" and (twin := integer_file(path)).exists():
                path, advice = twin, f". Delete it to run {path.name} in floats, or run `crackline train int8` again"
            content = path.read_bytes()
            self._session = onnxruntime.InferenceSession(content, options, [provider])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise UsageError(f"{path}: not a readable network ({error}){advice}") from error
        # ONNX Runtime falls back to the CPU by itself, which would pass for a very slow GPU.
        if self._session.get_providers()[0] != provider:
            raise UsageError(f"the device {self.device} did not start: {provider} found no such device, or no driver")
        self._session.disable_fallback()
        self._turn = Lock() if self.device == "directml" else nullcontext()  # it takes one call at a time
        self.digest = _digest(content)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        names = [entry.name for entry in self._session.get_inputs()]
        with self._turn:
            return list(self._session.run(None, dict(zip(names, inputs, strict=True))))
