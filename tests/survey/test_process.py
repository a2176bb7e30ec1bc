import subprocess
import sys

SETTLING = """
import gc, sys
from crackline.survey.process import settle_in
print("numpy" in sys.modules)
settle_in("crackline.survey.pool")
print("numpy" in sys.modules, gc.isenabled(), gc.get_freeze_count() > 0)
"""


def test_a_process_settles_in_before_the_libraries_load_and_collects_garbage_afterwards():
    printed = subprocess.run([sys.executable, "-c", SETTLING], capture_output=True, check=True).stdout
    assert printed.split() == [b"False", b"True", b"True", b"True"]
