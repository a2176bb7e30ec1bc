import base64
import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from crackline.io import logo
from crackline.io.logo import logo_png

BLUE = (10, 80, 150)
SVG = '<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink" viewBox="0 0 90 90">{}</svg>'


def saved(picture, kind="PNG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def mark(mode="RGB", behind="white", colour=BLUE):
    """Twice as wide as it is high, in a wide margin."""
    picture = Image.new(mode, (200, 200), behind)
    picture.paste(colour, (16, 32, 144, 96))
    return picture


def read(content):
    return np.asarray(Image.open(io.BytesIO(logo_png(content)), formats=["PNG"]))


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(mark().rotate(90), "JPEG", exif=exif, quality=98)


@pytest.mark.parametrize(
    "content",
    [
        saved(mark("RGBA", (0, 0, 0, 0))),
        saved(mark().convert("CMYK"), "JPEG", quality=98),
        saved(mark().quantize(), "GIF"),
        turned(),
    ],
    ids=["transparent", "cmyk", "palette", "turned"],
)
def test_a_logo_is_upright_and_without_its_margin(content):
    pixels = read(content)
    assert pixels.shape[:2] == pytest.approx((64, 128), abs=3) and pixels[32, 64] == pytest.approx(BLUE, abs=4)


def test_a_large_or_deep_one_is_shrunk():
    assert read(saved(Image.new("I;16", (3000, 600), 100 * 257))).tolist() == [[[100] * 3] * 1200] * 240


def test_an_svg_is_drawn_with_what_it_embeds_and_loses_its_links_and_scripts():
    embedded = base64.b64encode(saved(Image.new("RGB", (2, 1), BLUE))).decode()
    parts = f'<a x:href="page.html"><image width="60" height="30" x:href="data:image/png;base64,{embedded}"/></a>'
    pixels = read(("\ufeff" + SVG.format(parts + "<script>alert(1)</script>")).encode("utf-16-le"))
    assert pixels.shape[:2] == pytest.approx((600, 1200), abs=2) and pixels[300, 600] == pytest.approx(BLUE, abs=2)


def claiming(side_px):
    content = saved(mark())
    head = b"IHDR" + struct.pack(">II", side_px, side_px) + content[24:29]
    return content[:12] + head + struct.pack(">I", zlib.crc32(head)) + content[33:]


LAUGHS = "".join(f"<!ENTITY a{n + 1} '" + f"&a{n};" * 9 + "'>" for n in range(11))
REFUSED = {
    "not a picture": [b"", b"%PDF-1.7", b"<html></html>", b"<svg", b"<?xml version='1.0' encoding='x'?><svg/>"],
    "damaged": [
        saved(mark())[:200],
        saved(mark(), "JPEG")[:900],
        f"<!DOCTYPE svg [<!ENTITY a0 'x'>{LAUGHS}]>{SVG.format('&a11;')}".encode(),
        f"<!DOCTYPE svg [<!ENTITY own SYSTEM 'private.txt'>]>{SVG.format('<text>&own;</text>')}".encode(),
    ],
    "over 50 megapixels": [claiming(8000), claiming(1_000_000)],
    "over the limit of 20 MB": [b"x" * (logo.MOST_BYTES + 1)],
    "white paper": [saved(mark("RGBA", (0, 0, 0, 0), "white"))],
    "links to '../private.png'": [
        SVG.format(f'<{tag} {name}="../private.png"/>').encode()
        for tag, name in (("image", "href"), ("image", "x:href"), ("use", "x:href"), ("feImage", "href"))
    ],
    "cannot be drawn": [SVG.format("<g>" * 5000 + "</g>" * 5000).encode()],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_no_logo_is_refused_with_the_cause(cause):
    for content in REFUSED[cause]:
        with pytest.raises(ValueError, match=cause):
            logo_png(content)


def test_a_drawing_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(logo, "DRAWING_S", 0.001)
    with pytest.raises(ValueError, match="takes too long"):
        logo_png(SVG.format('<rect width="9" height="9"/>').encode())
