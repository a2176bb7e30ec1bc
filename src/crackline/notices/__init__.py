"""Every notice that a result can carry: its code, its fields, and its wording for each reader.

A notice is stored as its fields and its code, which is its class's name in snake case. So a class keeps its name.
All are imported here, so that any stored code can be read.
"""

# ruff: noqa: F403
from crackline.notices.base import *
from crackline.notices.cautions import *
from crackline.notices.footage import *
from crackline.notices.inspection import *
from crackline.notices.pictures import *
from crackline.notices.walls import *
