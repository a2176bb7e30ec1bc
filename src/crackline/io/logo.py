"""A firm's logo, as a small PNG of plain pixels. Nothing else of the user's file reaches a document."""

import io
import subprocess
import sys
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageChops, ImageOps, UnidentifiedImageError

MOST_BYTES, MOST_PIXELS = 20_000_000, 50_000_000
LONGEST_PX = 1200
DRAWING_S = 20
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
_PAPER = 245  # what is lighter counts as margin, as a JPEG's white is not quite white
_NO_PICTURE = "it is not a picture. Give a PNG, JPEG or SVG file"
_DRAW = """
import sys, pathlib, typst
source = b'#set page(width: 1in, height: 1in, margin: 0pt); #image("logo.svg", width: 1in, height: 1in, fit: "contain")'
pathlib.Path("logo.typ").write_bytes(source)
pathlib.Path("logo.svg").write_bytes(sys.stdin.buffer.read())
sys.stdout.buffer.write(typst.compile("logo.typ", format="png", ppi=2400))
"""


def logo_png(content: bytes) -> bytes:
    """Upright, on white, and without its blank margins. Raises ValueError with the cause."""
    if len(content) > MOST_BYTES:
        raise ValueError(f"it is over the limit of {MOST_BYTES // 10**6} MB. Save a smaller copy")
    is_markup = content.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
    picture = _decoded(_drawn(content) if is_markup else content)
    sheet = Image.new("RGB", picture.size, "white")
    sheet.paste(picture, mask=picture)
    red, green, blue = sheet.split()
    box = ImageChops.darker(ImageChops.darker(red, green), blue).point(lambda level: level < _PAPER).getbbox()
    if box is None:
        raise ValueError("nothing of it would show on white paper. Give the version for a light background")
    sheet = sheet.crop(box)
    sheet.thumbnail((LONGEST_PX, LONGEST_PX), Image.Resampling.LANCZOS)
    sheet.save(saved := io.BytesIO(), "PNG")
    return saved.getvalue()


def _decoded(content: bytes) -> Image.Image:
    too_large = f"it has over {MOST_PIXELS // 10**6} megapixels. Save a smaller copy"
    try:
        picture: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
        if picture.width * picture.height <= MOST_PIXELS:
            picture = ImageOps.exif_transpose(picture)
            if picture.mode.startswith("I;16"):  # which Pillow would clip, and not scale
                picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
            return picture.convert("RGBA")
    except UnidentifiedImageError as error:
        raise ValueError(_NO_PICTURE) from error
    except Image.DecompressionBombError as error:
        raise ValueError(too_large) from error
    except Exception as error:  # each of Pillow's decoders fails in its own way
        raise ValueError("it is damaged or cut short. Save it again") from error
    raise ValueError(too_large)


def _drawn(svg: bytes) -> bytes:
    """In a process of its own and an empty folder: a few lines of SVG can ask for hours of drawing."""
    try:
        root = ElementTree.fromstring(svg)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError("it is not a picture, or is a damaged SVG. Give a PNG, JPEG or SVG file") from error
    if _local(root.tag) != "svg":
        raise ValueError(_NO_PICTURE)
    for element in (element for element in root.iter() if _local(element.tag) != "a"):
        for name, value in element.items():
            if _local(name) == "href" and not value.strip().startswith(("#", "data:")):
                raise ValueError(f"it links to {value!r:.60}, which is never opened. Embed that, or save it as a PNG")
    with TemporaryDirectory() as empty:
        try:
            command, plain = [sys.executable, "-c", _DRAW], ElementTree.tostring(root)
            return subprocess.run(
                command, input=plain, cwd=empty, capture_output=True, timeout=DRAWING_S, check=True
            ).stdout
        except (subprocess.SubprocessError, RecursionError) as error:
            raise ValueError("this SVG cannot be drawn, or takes too long. Save it as a PNG") from error


def _local(name: str) -> str:
    return name.rpartition("}")[2]
