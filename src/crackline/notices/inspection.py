"""Of the inspection as a whole, and of folders that an earlier version stored."""

from crackline.notices.base import Notice


class EncodingAssumed(Notice):
    advice = "{.table} was read as {.encoding}. If its letters look wrong, save it as UTF-8."
    table: str
    encoding: str


class UnmatchedRows(Notice):
    advice = "{.table} names {.count} photos that are not here, such as {.example}."
    table: str
    count: int
    example: str


class UnusedColumns(Notice):
    advice = "{.table} has columns that were not used: {.columns}."
    table: str
    columns: str


class NoChainage(Notice):
    wording = "{.count} pictures, such as {.example}, have no chainage. Each is taken to start at 0 m."
    advice = "Give each its own in a --scales table."
    count: int
    example: str


class Superseded(Notice):
    advice = "Changed, renamed or gone since the last run: {.listed}. Earlier results are in superseded/."
    example: str
    others: int = 0

    @property
    def listed(self) -> str:
        return self.example + f" and {self.others} more" * bool(self.others)


class AreaOverstated(Notice):
    wording = "Its area includes any blank or ignored parts of the picture, so its crack density may be too low."
    advice = "Inspect it again."


class Remark(Notice):
    """A sentence that format 1 stored, and whose fields cannot be had back from it."""

    wording = "{.text}"
    text: str
