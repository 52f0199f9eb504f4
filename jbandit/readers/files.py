"""From a path to bytes and text: pipes, gzip, encodings and the limits on size."""

import codecs
import contextlib
import gzip
import io
import os
import stat
import tempfile
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from jbandit.errors import InputError

MAX_BYTES = 200_000_000
MAX_LOG_BYTES = 4_000_000_000  # a log is never held whole, so its limit is on the rows
MAX_PARSED_BYTES = 50_000_000  # of a format whose parser takes up to fifty times that
WAY_ROUND = "load it yourself, and pass jbandit the arrays or the graph"

_LONGEST_LINE = 2**24
_BLOCK = 2**20
_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class File:
    """A file's contents, uncompressed, which can be read again and again."""

    def __init__(self, path: Path, content: IO[bytes]) -> None:
        self.path, self.content = path, content
        self.size = content.seek(0, os.SEEK_END)
        self._encoding: str | None = None

    def start(self, size: int) -> bytes:
        self.content.seek(0)
        return self.content.read(size)

    @property
    def is_workbook(self) -> bool:
        return self.start(4) == b"PK\x03\x04"

    def text(self, most: int = -1) -> str:
        """The whole text, or its first characters."""
        with self._as_text() as text:
            return _tidy(text.read(most))

    def blocks(self) -> Iterator[list[str]]:
        """The lines, some hundreds at a time."""
        with self._as_text() as text:
            while block := text.read(2**14) + text.readline(_LONGEST_LINE):
                if len(block) >= _LONGEST_LINE:
                    raise InputError(f"{self.path} has a line of over {_LONGEST_LINE:,} characters")
                yield io.StringIO(_tidy(block) or "\n", newline="\n").readlines()

    @contextlib.contextmanager
    def _as_text(self) -> Iterator[io.TextIOWrapper]:
        self._encoding = self._encoding or self._find_encoding()
        self.content.seek(0)
        text = io.TextIOWrapper(self.content, self._encoding)
        try:
            yield text
        finally:
            if not self.content.closed:
                text.detach()

    def _find_encoding(self) -> str:
        start = self.start(4)
        encodings = [name for mark, name in _ENCODINGS.items() if start.startswith(mark)][:1]
        if not encodings and b"\0" in start:
            encodings = ["utf-16-be" if start[0] == 0 else "utf-16-le"]
        for encoding in encodings or ["utf-8-sig", "cp1252"]:
            self.content.seek(0)
            blocks = iter(lambda: self.content.read(_BLOCK), b"")
            with contextlib.suppress(UnicodeError):
                if not any("\0" in text for text in codecs.iterdecode(blocks, encoding)):
                    return encoding
        raise InputError(
            f"{self.path} is not text in UTF-8, UTF-16 or Windows-1252, nor an .xlsx workbook; "
            "save it as one of those"
        )


def _tidy(text: str) -> str:
    """Compose accents, and drop the mark with which DOS ends a file."""
    return unicodedata.normalize("NFC", text).rstrip("\x1a")


def check_bytes(path: object, size: int, most: int) -> None:
    if size > most:
        raise InputError(f"{path} holds more than the limit of {most // 10**6:,} MB; {WAY_ROUND}")


@contextlib.contextmanager
def opened(path: str | os.PathLike[str], most: int = MAX_BYTES) -> Iterator[File]:
    with contextlib.ExitStack() as stack:

        def copy_of(stream: IO[bytes] | gzip.GzipFile) -> IO[bytes]:
            copy = stack.enter_context(tempfile.TemporaryFile())
            while block := stream.read(_BLOCK):
                check_bytes(path, copy.tell() + len(block), most)
                copy.write(block)
            return copy

        try:
            content: IO[bytes] = stack.enter_context(Path(path).open("rb"))
            if not stat.S_ISREG(os.fstat(content.fileno()).st_mode):  # a pipe is read only once
                content = copy_of(content)
            file = File(Path(path), content)
            check_bytes(path, file.size, most)
            if file.start(2) == b"\x1f\x8b":
                content.seek(0)
                file = File(Path(path), copy_of(gzip.GzipFile(fileobj=content, mode="rb")))
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}") from None
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        yield file
