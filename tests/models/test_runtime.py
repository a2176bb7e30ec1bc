import pytest
from walls import save_photos

import crackline
from crackline.errors import UsageError
from crackline.models import runtime


@pytest.fixture
def photos(tmp_path):
    return save_photos(tmp_path / "photos", ["a.png"])


def test_a_missing_gpu_provider_is_named_with_its_package(cli, photos, out, monkeypatch):
    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    status, printed = cli("inspect", photos, "--out", out, "--device", "cuda")
    assert (status, "CUDAExecutionProvider" in printed, "onnxruntime-gpu" in printed) == (2, True, True)


def test_the_device_reaches_the_session_and_a_silent_fall_back_to_the_cpu_is_refused(photos, monkeypatch):
    asked, session = [], runtime.onnxruntime.InferenceSession

    def on_cpu_after_all(content, options, providers):
        asked.extend(providers)
        return session(content, options, ["CPUExecutionProvider"])

    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(runtime.onnxruntime, "InferenceSession", on_cpu_after_all)
    with pytest.raises(UsageError, match="cuda did not start"):
        crackline.inspect(photos, device="cuda")
    assert asked == ["CUDAExecutionProvider"]
