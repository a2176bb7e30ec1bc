from datetime import date, datetime, timedelta, timezone

import av
import pytest
from drawing import rows, save, wavy_scene
from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

import crackline
from crackline.dates import parse_date, taken_at


@pytest.mark.parametrize(
    "typed",
    [
        *(
            "2026-09-03",
            "2026/9/3",
            "2026.09.03",
            "20260903",
            " 2026-09-03 ",
            "2026年9月3日",
            "\uff12026\uff0d9\uff0d3",
        ),
        *("3.9.2026", "03. 09. 2026.", "3 September 2026", "3rd of Sept. 2026", "03-SEP-2026", "Sep 3, 2026"),
        *("Thursday, September 3rd, 2026", "Thu 3 Sep 2026"),
        *("2026-09-03 14:30", "2026-09-03T23:30:05.120-06:00", "2026-09-03T01:30:00Z", "3.9.2026, 9:15"),
    ],
)
def test_a_day_as_people_write_it(typed):
    assert parse_date(typed) == date(2026, 9, 3)


def test_slashes_are_read_only_where_the_order_cannot_matter():
    assert parse_date("25/03/2026") == parse_date("03/25/2026") == date(2026, 3, 25)
    assert parse_date("4/4/2026") == date(2026, 4, 4)
    assert parse_date("03/04/2026") is None


@pytest.mark.parametrize(
    "typed",
    ["", "March 2026", "2026", "202613", "12/03/26", "2026-02-30", "3.25.2026", "12-14 March 2026", "3 March 0026"],
)
def test_what_is_not_one_day_is_no_date(typed):
    assert parse_date(typed) is None


def test_a_word_that_is_not_understood_is_not_passed_over():
    for typed in ("до 3.9.2026", "3.9.2026?", "before 3 Sep 2026", "2026年9月3日前", "2026-09-03/05", "2026-W36"):
        assert parse_date(typed) is None


@pytest.mark.parametrize(
    ("moment", "zone", "expected"),
    [
        ("2026:09:03 14:05:09", "", datetime(2026, 9, 3, 14, 5, 9)),
        ("2026:09:03 14:05:09\0", "+05:30", datetime(2026, 9, 3, 14, 5, 9, 0, timezone(timedelta(hours=5.5)))),
        ("2026:09:03 14:05:09", "   :  ", datetime(2026, 9, 3, 14, 5, 9)),
        ("0000:00:00 00:00:00", "", None),
        ("    :  :     :  :  ", "", None),
        (b"\xff", 3, None),
    ],
)
def test_when_a_photo_was_taken(moment, zone, expected):
    exif = {Tag.DateTimeOriginal: moment, Tag.OffsetTimeOriginal: zone, Tag.DateTime: "2027:01:01 00:00:00"}
    assert taken_at(exif) == expected


def test_photos_and_videos_bring_their_dates_to_the_table_and_the_report(tmp_path, dark_finder):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif)[Tag.DateTimeOriginal] = "2026:09:03 14:05:09"
    rgb = wavy_scene().rgb
    save(tmp_path / "in/a.jpg", rgb, exif=exif)
    save(tmp_path / "in/b.jpg", rgb[::-1])
    general = {"creation_time": "2026-09-05T01:30:00Z"}
    for name, tags in (
        ("c", general),
        ("d", general | {"com.apple.quicktime.creationdate": "2026-09-04T19:30:00-0600"}),
    ):
        with av.open(tmp_path / f"in/{name}.mov", "w", options={"movflags": "use_metadata_tags"}) as container:
            container.metadata.update(tags)
            stream = container.add_stream("mpeg4", 30, width=320, height=240)
            for frame in (av.VideoFrame.from_ndarray(rgb, "rgb24"), None):
                container.mux(stream.encode(frame))
    crackline.inspect(tmp_path / "in", out=tmp_path / "out", workers=1)
    taken = [row["taken"] for row in rows(tmp_path / "out/inputs.csv")]
    assert taken == ["2026-09-03T14:05:09", "", "2026-09-05T01:30:00+00:00", "2026-09-04T19:30:00-06:00"]
    assert "2026-09-03 to 2026-09-05" in (tmp_path / "out/report.html").read_text("utf-8")
