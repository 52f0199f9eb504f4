"""From a path to its bytes and its text, within a limit on size."""

import dataclasses
import gzip
import io
import json
import os
import unicodedata
import zlib
from pathlib import Path

from bs4.dammit import UnicodeDammit

from jbandit.errors import InputError, flag
from jbandit.readers.options import Layout, check_layout

MAX_BYTES = 200_000_000
MAX_LOG_BYTES = 4_000_000_000
MAX_PARSED_BYTES = 50_000_000  # of a format whose parser takes up to fifty times that
WAY_ROUND = "load it yourself, and pass jbandit the arrays or the graph"

_WINDOWS = "windows-1252"  # a few names cannot tell code pages apart, so only this one is tried


@dataclasses.dataclass
class File:
    path: Path
    content: bytes
    encoding: str | None
    notes: list[str] = dataclasses.field(default_factory=list)

    @property
    def is_workbook(self) -> bool:
        return self.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))

    def text(self) -> str:
        """With composed accents and plain line ends. The bytes are let go, to save memory."""
        known = [self.encoding] if self.encoding else [json.detect_encoding(self.content), _WINDOWS]
        found, size, self.content = UnicodeDammit(self.content, known), len(self.content), b""
        text, used = found.unicode_markup or "", found.original_encoding
        guessed = found.contains_replacement_characters or (used or "") not in map(str.lower, known)
        if "\0" in text or (size and guessed):
            cause = f"is not text in {' or '.join(known)}"
            raise InputError(f"{self.path} {cause}; give its {flag('encoding')}")
        if used == _WINDOWS and not self.encoding:
            self.notes.append(f"took the text for Windows-1252; if not, give {flag('encoding')}")
        text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
        return unicodedata.normalize("NFC", text.rstrip("\x1a"))  # DOS's end of file


def check_bytes(path: object, size: int, most: int) -> None:
    if size > most:
        raise InputError(f"{path} holds more than the limit of {most // 10**6:,} MB; {WAY_ROUND}")


def opened(path: str | os.PathLike[str], layout: Layout, most: int = MAX_BYTES) -> File:
    check_layout(layout)
    content = io.BytesIO()
    try:
        with Path(path).open("rb") as file:
            stream = gzip.open(file) if file.peek(2)[:2] == b"\x1f\x8b" else file  # noqa: SIM115
            while content.write(stream.read(2**22)):
                check_bytes(path, content.tell(), most)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', '') or error}") from None
    return File(Path(path), content.getvalue(), layout.get("encoding"))
