from crackline.io.inputs import find_inputs


def test_a_live_photo_s_clip_and_a_drive_s_thumbnails_are_passed_over(tmp_path):
    kept = ["IMG_0001.HEIC", "IMG_0002.MOV", "pier.jpg", "pier.mov"]
    for name in (*kept, "IMG_0001.MOV", "@eaDir/pier.jpg/SYNOPHOTO_THUMB_M.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [each.source for each in find_inputs([tmp_path])] == kept
    assert len(find_inputs([tmp_path / "IMG_0001.MOV"])) == 1
