"""Reading a rig as OpenCV, ROS, Kalibr, ZED and Middlebury store it."""

import configparser
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
import yaml

from crackline.errors import UsageError
from crackline.geometry import Floats
from crackline.io.rigs import ASSUMED_BASELINE_SD, RIG_VERSION, Eye, Rig, Size
from crackline.io.text import read_text

MAX_RIG_BYTES = 1_000_000
_SUFFIXES = {".yml", ".yaml", ".xml", ".json", ".conf", ".txt"}
_PARTNERS = {"intrinsic": "extrinsic", "extrinsic": "intrinsic", "left": "right", "right": "left"}
_AS_TYPED = str.maketrans({"\N{NO-BREAK SPACE}": " ", "\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"})
_PINHOLE_MODELS = {"pinhole", "plumb_bob", "rational_polynomial", "radtan", "none"}
_ZED_SIZES = {"2k": (2208, 1242), "fhd": (1920, 1080), "hd": (1280, 720), "vga": (672, 376)}

Document = Mapping[str, Any]


def read_rigs(path: Path) -> tuple[Rig, ...]:
    """The calibration in a file or a folder, one rig for each frame size that it covers.

    Of a calibration in two files (intrinsics and extrinsics, or ROS's left and right), either may be named.
    """
    try:
        files = [file for file in sorted(path.iterdir()) if _is_rig_file(file)] if path.is_dir() else [path]
        documents = [_document(file) for file in files]
        if not path.is_dir() and _is_half(documents[0]):
            documents += [_document(file) for file in _partners(path)]
        return _rigs(documents)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from error
    except (yaml.YAMLError, ElementTree.ParseError, configparser.Error, RecursionError) as error:
        raise UsageError(f"{path}: not a readable calibration file: {error}") from error
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error


def _is_rig_file(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES and not file.name.startswith(".")


def _is_half(document: Document) -> bool:
    return "camera_matrix" in document or ("t" in document) != bool({"m1", "k1"} & set(document))


def _partners(path: Path) -> list[Path]:
    names = {path.name.lower().replace(word, other) for word, other in _PARTNERS.items()} - {path.name.lower()}
    return [file for file in sorted(path.parent.iterdir()) if file.name.lower() in names]


class _Loader(yaml.BaseLoader):
    """Every value stays text and every tag is ignored, OpenCV's included."""

    def fetch_alias(self) -> None:
        raise ValueError("YAML aliases are not supported in a calibration file")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen: dict[str, Any] = {}
        for key, value in node.value:
            given = self.construct_object(value, deep=True)
            if seen.setdefault(key.value.lower(), given) != given:
                raise ValueError(f"{key.value} is given twice, with different values")
        return mapping


def _document(file: Path) -> Document:
    text = read_text(file, MAX_RIG_BYTES).content
    text = "\n".join(text.strip().translate(_AS_TYPED).splitlines())
    if text.startswith("<"):
        return _lower_keys(_xml(ElementTree.fromstring(text)))
    if re.search(r"^\s*(\[stereo\]|cam0\s*=)", text, re.IGNORECASE | re.MULTILINE):
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#",))
        parser.read_string("\n".join(["[top]", *(line.strip() for line in text.splitlines())]))
        return _lower_keys({name: dict(section) for name, section in parser.items()} | dict(parser["top"]))
    return _lower_keys(yaml.load(_as_yaml(text), _Loader))


def _as_yaml(text: str) -> str:
    """Typed files have a title, `T = [...]` for `T: [...]`, or rows with no commas between, as NumPy prints them."""
    text = re.sub(r"^%YAML.*", "", text, flags=re.MULTILINE).expandtabs(4)
    text = re.sub(r"^(\w+) *[=:] *(?=[-\d\[])", r"\1: ", text, flags=re.MULTILINE)
    text = re.sub(r"\A([^\W\d][^:=\n]*\n)+", "", text)
    # YAML would part a number at a decimal comma, so commas that are not the separators are looked for first.
    for line in re.sub(r"#.*", "", text).splitlines():
        if re.search(r"\d,\d", line) and re.search(r"\d(, +| +|; *)[-\d]", line) and not re.search(r"\.\d", line):
            raise ValueError(f"write decimal points in place of decimal commas, in {line.strip()[:40]!r}")
    return re.sub(r"\](\s*)\[", r"],\1[", text)


def _xml(element: ElementTree.Element) -> Any:
    return {child.tag: _xml(child) for child in element} or element.text or ""


def _lower_keys(document: Any) -> Document:
    return {key.lower(): value for key, value in document.items()} if isinstance(document, dict) else {}


def _numbers(document: Document, *names: str, count: int | None = None) -> Floats:
    """The first of the names that is there, from an OpenCV matrix, nested lists or MATLAB's [a b; c d]."""
    name = next((name for name in names if name.lower() in document), None)
    if name is None:
        raise ValueError(f"the calibration lacks {' or '.join(names)}. `crackline calibrate` writes a whole one")
    value = document[name.lower()]
    words = re.findall(r"[^\sx,;\[\]'\"]+", str(value.get("data") if isinstance(value, dict) else value))
    try:
        numbers = np.array(words, float)
    except ValueError:
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all() or numbers.size != (count or numbers.size):
        raise ValueError(
            f"{name} must hold plain numbers, with decimal points" + (f": {count} in all" if count else "")
        )
    return numbers


def _number(document: Document, *names: str, default: float | None = None) -> float:
    if default is not None and not any(name.lower() in document for name in names):
        return default
    return float(_numbers(document, *names, count=1)[0])


def _matrix(document: Document, *names: str) -> Floats:
    return _numbers(document, *names, count=9).reshape(3, 3)


def _pinhole(fx: float, fy: float, cx: float, cy: float) -> Floats:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def _size(document: Document) -> Size | None:
    for width, height in (("image_width", "image_height"), ("width", "height")):
        if width in document:
            return int(_number(document, width)), int(_number(document, height))
    for name in {"size", "image_size", "imagesize", "resolution"} & set(document):
        across, down = _numbers(document, name, count=2)
        return int(across), int(down)
    return None


def _check_lens_model(camera: Document) -> None:
    for name in ("camera_model", "distortion_model", "model_type", "lens_model"):
        if (model := str(camera.get(name, "pinhole"))).lower() not in _PINHOLE_MODELS:
            raise ValueError(f"the lens model {model!r} is not supported, only a pinhole with OpenCV's distortion")
    flags = {str(camera.get(name, "0")).lower() for name in ("fisheye_model", "fisheye")}
    if flags - {"0", "false"} or "fisheye" in str(camera.get("model")).lower():
        raise ValueError("the lens model 'fisheye' is not supported, only a pinhole with OpenCV's distortion")


def _rigs(documents: list[Document]) -> tuple[Rig, ...]:
    if cameras := [document for document in documents if "projection_matrix" in document]:
        return (_ros(cameras),)
    merged: dict[str, Any] = {}
    for document in documents:
        for name in {"m1", "k1", "t", "stereo", "cam0"} & set(merged) & set(document):
            if merged[name] != document[name]:
                raise ValueError("it holds more than one calibration. Name the file to use")
        merged |= document
    if isinstance(merged.get("stereo"), dict):
        return _zed(merged)
    if "cam0" in merged:
        return (_kalibr(merged) if isinstance(merged["cam0"], dict) else _middlebury(merged),)
    return (_opencv(merged),)


def _opencv(document: Document) -> Rig:
    if _number(document, "crackline_rig_version", default=1) > RIG_VERSION:
        raise ValueError("it was written by a newer Crackline")
    _check_lens_model(document)
    left, right = (
        Eye(_matrix(document, f"M{n}", f"K{n}", f"cameraMatrix{n}"), _numbers(document, f"D{n}", f"distCoeffs{n}"))
        for n in (1, 2)
    )
    rotation = _numbers(document, "R")
    rotation = cv2.Rodrigues(rotation)[0] if rotation.size == 3 else _matrix(document, "R")
    baseline_sd = _number(document, "baseline_relative_sd", default=ASSUMED_BASELINE_SD)
    unit = str(document.get("units", document.get("unit", "mm"))).lower()
    if unit != "mm" and not unit.startswith("millimet"):
        raise ValueError(f"its unit is {unit!r}, but T must be in millimetres")
    return Rig(left, right, rotation, _numbers(document, "T", count=3), _size(document), baseline_sd)


def _ros(cameras: list[Document]) -> Rig:
    """camera_info gives each eye's rectifying rotation, and the right one's -fx times the baseline in metres."""
    for camera in cameras:
        _check_lens_model(camera)
    if len(cameras) != 2:
        raise ValueError("a ROS calibration needs two camera_info files side by side, named left and right")
    projections = [_numbers(camera, "projection_matrix", count=12) for camera in cameras]
    if [bool(projection[3] and projection[0]) for projection in projections].count(True) != 1:
        raise ValueError("exactly one projection_matrix must hold the baseline. Were the cameras calibrated apart?")
    left, right = cameras[::-1] if projections[0][3] else cameras
    projection = _numbers(right, "projection_matrix")
    eyes = [Eye(_matrix(eye, "camera_matrix"), _numbers(eye, "distortion_coefficients")) for eye in (left, right)]
    unturn = _matrix(right, "rectification_matrix").T
    translation_mm = unturn[:, 0] * 1000 * projection[3] / projection[0]
    return Rig(eyes[0], eyes[1], unturn @ _matrix(left, "rectification_matrix"), translation_mm, _size(left))


def _kalibr(document: Document) -> Rig:
    cameras = [_lower_keys(document.get(name)) for name in ("cam0", "cam1")]
    for camera in cameras:
        _check_lens_model(camera)
    left, right = (
        Eye(_pinhole(*_numbers(camera, "intrinsics", count=4)), _numbers(camera, "distortion_coeffs"))
        for camera in cameras
    )
    pose = _numbers(cameras[1], "T_cn_cnm1", count=16).reshape(4, 4)
    return Rig(left, right, pose[:3, :3], 1000 * pose[:3, 3], _size(cameras[0]))


def _middlebury(document: Document) -> Rig:
    left, right = (Eye(_matrix(document, name), np.zeros(5)) for name in ("cam0", "cam1"))
    return Rig(left, right, np.eye(3), np.array([-_number(document, "baseline"), 0, 0]), _size(document))


def _zed(document: Document) -> tuple[Rig, ...]:
    def eye(section: Document) -> Eye:
        distortion = [_number(section, name, default=0) for name in ("k1", "k2", "p1", "p2", "k3")]
        return Eye(_pinhole(*(_number(section, name) for name in ("fx", "fy", "cx", "cy"))), np.array(distortion))

    def rig(mode: str) -> Rig:
        stereo = document["stereo"]
        turn = np.array([_number(stereo, f"{axis}_{mode.upper()}") for axis in ("RX", "CV", "RZ")])
        shift = [_number(stereo, f"{axis}_{mode}", axis, default=0) for axis in ("TY", "TZ")]
        left, right = (eye(document.get(f"{side}_cam_{mode}", {})) for side in ("left", "right"))
        translation_mm = np.array([-_number(stereo, "Baseline"), *shift])
        return Rig(left, right, cv2.Rodrigues(turn)[0], translation_mm, _ZED_SIZES[mode])

    if rigs := tuple(rig(mode) for mode in _ZED_SIZES if f"left_cam_{mode}" in document):
        return rigs
    raise ValueError("a ZED calibration needs a LEFT_CAM and a RIGHT_CAM section for 2K, FHD, HD or VGA")
