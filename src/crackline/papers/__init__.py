"""The two papers' own methods and studies, a folder each. The main path imports none of it.

`stereo` and `tunnel` each open with a table from the paper's sections to their files. `page` is a study's HTML page.
"""
