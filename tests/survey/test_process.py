import gc
import subprocess
import sys

from PIL import Image

from crackline.means import means_for
from crackline.options import InspectOptions, checked
from crackline.survey.inspector import Inspector
from crackline.survey.pool import local_pool
from crackline.survey.tasks import Task

COMMAND = """
import gc
from crackline.cli import main
try:
    main()
finally:
    print(gc.isenabled(), gc.get_freeze_count() > 0)
"""


def test_the_command_sets_its_imports_aside_and_collects_garbage_afterwards(tmp_path):
    Image.new("RGB", (64, 64), "tan").save(photo := tmp_path / "a.png")
    command = [sys.executable, "-c", COMMAND, "inspect", photo, "--out", tmp_path / "out"]
    assert subprocess.run(command, capture_output=True, check=True).stdout.split() == [b"True", b"True"]


def test_so_does_a_worker():
    inspector = Inspector(checked(InspectOptions, {}), [], means_for)
    task = Task("a", 1, lambda _: {"state": (gc.isenabled(), gc.get_freeze_count() > 0)}, ())
    with local_pool(inspector, 2, [1, 1], may_grow=False) as pool:
        assert [outcome["state"] for _, outcome in pool([task], 1)] == [(True, True)]
