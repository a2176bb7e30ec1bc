"""A PDF from a Typst template. It gets all text as data, so none of it is ever read as markup."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import typst

from crackline.report.export.fonts import missing_characters, write_stand_in_font


def typeset(template: Path, data: dict[str, Any], scratch: Path, notes: list[str]) -> bytes:
    """The template finds data.json and the .typ files of this folder beside it, and any pictures below `scratch`."""
    (scratch / "data.json").write_text(text := json.dumps(data, ensure_ascii=False, default=asdict), "utf-8")
    if missing := missing_characters(text):
        write_stand_in_font(missing, scratch / "stand-in.ttf")
        notes.append(f"No font here has {missing[:10]}, so the PDF shows boxes. Install one, and export again.")
    for shared in Path(__file__).parent.glob("*.typ"):
        shutil.copyfile(shared, scratch / shared.name)
    main = shutil.copyfile(template, scratch / template.name)
    document = typst.Compiler(main, root=scratch, font_paths=[scratch]).compile(format="pdf", pdf_tags=False)
    assert isinstance(document, bytes)
    return document
