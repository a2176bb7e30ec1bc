import numpy as np

from crackline.io.photos import Photo
from crackline.register.sheet import Stretch, stitch
from crackline.register.views import Shot, View
from crackline.sources.stitched import FlatChart


def test_what_is_ignored_takes_only_its_own_area_and_leaves_no_line_beside_it():
    def sheet_of(surface):
        photo = Photo(np.where(surface[..., None], np.full(3, 150, np.uint8), np.uint8(0)), surface)
        shot = Shot(size=photo.size, sharpness=1, read=lambda: photo)
        turned = np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])
        return stitch([Stretch([View(shot, FlatChart(None, photo.size, np.eye(3), np.inf), turned)], in_mm=False)])

    surface = np.ones((120, 160), bool)
    whole = sheet_of(surface)
    surface[40:80, 50:100] = False
    sheet = sheet_of(surface)
    assert abs(whole.seen.sum() - sheet.seen.sum() - 40 * 50) < 20
    assert np.unique(sheet.rgb[sheet.seen]).tolist() == [150]
