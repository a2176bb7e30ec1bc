from drawn_cracks import BIG, SETTINGS, lettered

from crackline.edits import model
from crackline.edits.matching import anchor
from crackline.edits.replay import replay
from crackline.grade.assess import assess
from crackline.grade.cautions import cautions
from crackline.notices import GoCloser, NoBox, NoScale, NoWidth, TooCoarse
from crackline.results import Capture, InputResult

SHARP = Capture(
    blur_px=0.7,
    clipped_dark_share=0,
    clipped_bright_share=0,
    finest_visible_px=0.5,
    finest_visible_mm=None,
    finest_resolved_px=3.0,
    finest_resolved_mm=None,
)


def test_the_warning_says_how_close_to_go():
    blurred, clear = (
        InputResult(source="a", capture=SHARP, cracks=[lettered(letter * 40, width)])
        for letter, width in (("U", 0.5), ("R", 4))
    )
    assert list(cautions(blurred))[-1] == GoCloser(crack_id=1, times=6)
    assert list(cautions(clear)) == []


def test_a_notice_about_a_crack_goes_when_it_is_rejected_and_one_about_the_scale_when_it_is_replaced():
    unread = lettered("N" * 40, widths_px=None, widths_low_px=None, widths_high_px=None)
    result = InputResult(
        source="a", size_px=BIG, capture=SHARP, cracks=[unread], notices=[NoScale(cause="none"), NoBox()]
    )

    def told(*edits):
        return assess(replay(result, edits, SETTINGS.units), SETTINGS).notices

    assert told() == (*result.notices, NoWidth(count=1))
    assert told(model.Verdict(size_px=BIG, action="reject", crack=anchor(unread))) == result.notices
    rescale = model.Rescale(size_px=BIG, points_px=[(0, 0), (100, 0)], distance_mm=100)
    assert told(rescale) == (NoBox(), TooCoarse(finest_mm=0.5), NoWidth(count=1))
