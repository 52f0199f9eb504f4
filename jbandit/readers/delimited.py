"""Text as rows and cells: its delimiter and its comments."""

import csv
import io
import itertools
import re
import statistics
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pandas as pd

from jbandit.errors import InputError, flag
from jbandit.readers.cells import Row, Skipped, is_value
from jbandit.readers.files import File
from jbandit.readers.options import Layout

_SAMPLE = 2000
_CELLS_AT_ONCE = 2**21
_MARKS = "\t;|, "
_HINT = re.compile(r'"?sep=(.)"?$', re.M)  # Excel's way to name the delimiter
_MARKDOWN = re.compile(r"```\w*\s*|~~~\s*|\|?(\s*:?-{3,}:?\s*\|)+(\s*:?-{3,}:?\s*)?\s*")
_UNUSUAL = re.compile(r"\n((?:[^\S\n]*[#%`~]|[|: ]*---).*)")
_EXACT = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}  # as later ones are


class Text:
    """Rows of names and numbers. A subclass can read comments and lines in its own way."""

    comment = re.compile(r"#([\s#].*)?")  # not #1 or #N/A

    def __init__(self, file: File, layout: Layout, skipped: Skipped) -> None:
        self.path, text = file.path, self.rewritten(file.text())
        hint = _HINT.match(text)
        text = text[hint.end() :] if hint else text
        lines = (line[0] for line in itertools.islice(re.finditer("(?m)^.*", text), _SAMPLE))
        sample = list(itertools.filterfalse(_MARKDOWN.fullmatch, lines))
        plain = list(itertools.filterfalse(self.comment.fullmatch, sample))
        given = layout.get("delimiter") or (hint and hint[1])
        given = given or _delimiter(plain if len(list(filter(None, plain))) > 1 else sample)
        self.delimiter = mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
        if len(mark.encode()) != 1 or mark in '"\r\n':
            raise InputError(f"{self.path}: the delimiter must be one plain mark, 'tab' or 'space'")
        is_data = self.judge(list(filter(None, map(self.split, plain))))
        self.dropped = {1} if hint else set[int]()  # lines, which are left empty
        place, line, comments = 0, 0, layout.get("comments")

        def kept(found: re.Match[str]) -> str:
            nonlocal place, line
            place, line = found.end(), line + text.count("\n", place, found.end())
            markdown = _MARKDOWN.fullmatch(found[1])
            looks_it = self.comment.fullmatch(found[1]) or (comments and found[1][0] == "#")
            if not markdown and (comments is False or not looks_it or found[1].count('"') % 2):
                return found[0]
            if not (markdown or comments) and is_data(self.split(found[1])):
                raise InputError(
                    f"{self.path}, line {line}: {found[1].strip()[:40]!r} could be a comment or "
                    f"data; say which with {flag('comments', True)} or {flag('comments', False)}"
                )
            skipped.add("line{s} of Markdown" if markdown else "comment line{s}", line)
            self.dropped.add(line)
            return "\n"

        if any(x in text for x in (*"#%`~", "---")):
            text = _UNUSUAL.sub(kept, text := f"\n{text}")[1:]
        self._content = text.rstrip(f"\n{mark}").encode()

    def judge(self, plain: list[list[str]]) -> Callable[[list[str]], bool]:
        """How to tell, from the other rows, whether what looks like a comment could be data."""
        widths = statistics.multimode(map(len, plain[-1000:]))
        return lambda cells: len(cells) in widths and any(map(is_value, cells[1:]))

    def rewritten(self, text: str) -> str:
        return text

    def split(self, line: str) -> list[str]:
        return next(self._rows([line[: csv.field_size_limit()]]), Row(0, [])).cells

    def rows(self) -> Iterator[Row]:
        """A NUL, as a last line, shows whether every quotation mark was closed."""
        for row in self._rows(itertools.chain(map(bytes.decode, io.BytesIO(self._content)), "\0")):
            if (last := "".join(row.cells[-1:])).endswith("\0") and row.cells != ["\0"]:
                raise InputError(f"{self.path}, line {row.line}: a quotation mark is never closed")
            if last != "\0" and row.line not in self.dropped:
                yield row

    def frames(self, first: int, width: int, words: list[int], mark: str) -> Iterator[Any]:
        """The lines from the first on, in so many columns. The last is to catch a long row.

        Words become categories only once they are parsed, or pandas would take 1.10 for 1.1.
        """
        try:
            for frame in pd.read_csv(
                io.BytesIO(self._content),
                sep=r"\s+" if self.delimiter == " " else self.delimiter,
                skiprows=first - 1,
                names=range(width),
                index_col=False,
                dtype=dict.fromkeys(words, object) | {width - 1: "category"},
                decimal=mark,
                skipinitialspace=True,
                skip_blank_lines=False,
                na_filter=False,
                low_memory=False,
                chunksize=_CELLS_AT_ONCE // width + 1,
                **_EXACT,
            ):
                for column in set(words) - {width - 1}:  # `astype` takes three times as long
                    codes, distinct = pd.factorize(frame[column].to_numpy(), size_hint=_SAMPLE)
                    frame[column] = pd.Categorical.from_codes(codes, distinct)
                frame.index += first
                yield frame.drop(self.dropped, errors="ignore") if self.dropped else frame
        except pd.errors.ParserError as error:
            raise InputError(f"{self.path}: {str(error).rpartition(': ')[2].strip()}") from None

    def _rows(self, lines: Iterable[str]) -> Iterator[Row]:
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        try:
            yield from map(Row.of, itertools.count(1), reader)
        except csv.Error as error:
            where = f"{self.path}, line {reader.line_num}"
            raise InputError(f"{where}: {error}; is a quotation mark never closed?") from None


def _delimiter(lines: list[str]) -> str:
    """The first mark that splits most of the lines that any mark splits.

    A later one wins if it cuts every line evenly, the first too, and this one does not.
    """
    text = re.sub(r'"[^"]*"', "_", "\n".join(lines))
    sample = [line.strip(" \t") for line in text.split("\n") if line.strip()]
    counts = {mark: sum(mark in line for line in sample) for mark in _MARKS}
    if sum(" " in line and not re.search("[\t;|,]", line) for line in sample) > 3 and counts["\t"]:
        return " "  # spaces on some lines and tabs on others
    likely = [mark for mark in counts if 2 * counts[mark] > max(counts.values())] or [","]

    def even(mark: str) -> bool:
        top = next((n for n, line in enumerate(sample) if likely[0] in line), 0)
        return len({line.count(mark) for line in sample[max(top - 1, 0) :]}) == 1

    def separates(mark: str) -> bool:
        """It is more than a decimal comma, or a space in a name."""
        cuts = rf"(?<!\d){re.escape(mark)}|{re.escape(mark)}(?!\d)"
        return mark != " " and sum(bool(re.search(cuts, line)) for line in sample) > len(sample) / 2

    if not even(likely[0]):
        return next((mark for mark in likely[1:] if even(mark) and separates(mark)), likely[0])
    return likely[0]
