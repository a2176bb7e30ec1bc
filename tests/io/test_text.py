"""Text comes out as typed, or the user is told what was assumed."""

import pytest
from PIL import Image

from crackline.errors import UsageError
from crackline.io.labels import read_labels
from crackline.io.tables import read_table
from crackline.io.text import Text, read_text

WORDS = {
    "cp1252": "Stütze Süd, Ø12 µm",
    "cp1250": "Ściana żelbetowa",
    "cp1251": "Стена",
    "gb18030": "左边墙 拱顶",
    "cp932": "ひび割れ",
}


def read(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    return read_text(tmp_path / "a.csv", 10**6)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_comes_out_as_typed(tmp_path, encoding):
    for text in (f"source;element\r\na.png;{word}\r\n" for word in WORDS.values()):
        assert read(tmp_path, text.encode(encoding)) == Text(text, "")


@pytest.mark.parametrize(
    "text", ["image,source_photo\na.png,Geë Lülî-Loçvögé\nb.png,IMG_2\n", "😀§¶", "# coding: cp1252\n˚"]
)
def test_utf_8_is_never_taken_for_a_code_page(tmp_path, text):
    assert read(tmp_path, text.encode()) == Text(text, "")


@pytest.mark.parametrize("encoding", WORDS)
def test_a_code_page_is_never_assumed_in_silence(tmp_path, encoding):
    content = f"source;element\r\na.png;{WORDS[encoding]}\r\n".encode(encoding)
    text = read(tmp_path, content)
    assert text.content == content.decode({"Windows-1252": "cp1252", "GB 18030": "gb18030"}[text.assumed_encoding])


@pytest.mark.parametrize(
    ("content", "cause"), [(b"\xff\xd8\x00\x81\x90\xff", "Save it as UTF-8"), (bytes(10**6 + 1), "1 MB")], ids=len
)
def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content)


def test_a_fault_that_quotes_guessed_letters_says_so(tmp_path):
    (tmp_path / "a.csv").write_bytes("source;distance_mm\na.png;Ściana\n".encode("cp1250"))
    with pytest.raises(UsageError, match=r"line 2.*read as Windows-1252.*UTF-8"):
        read_table(tmp_path / "a.csv", ["source"])[0].number("distance_mm")


def test_guessed_names_of_classes_and_source_photos_are_mentioned(tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("0 .5 .5 .4 .4")
    (tmp_path / "classes.txt").write_bytes("pęknięcie".encode("cp1250"))
    (tmp_path / "sources.csv").write_bytes("image,source_photo\na.png,Ściana".encode("cp1250"))
    assert [warning.split(" was read as ")[0] for warning in read_labels(tmp_path).warnings] == [
        "classes.txt",
        "sources.csv",
    ]
    with pytest.raises(UsageError, match=r"classes\.txt was read as .* UTF-8"):
        read_labels(tmp_path, ["pęknięcie"])
