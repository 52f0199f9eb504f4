"""The kinds of value that a flag can take."""

import argparse
import csv
import itertools
import re
from collections.abc import Sequence
from decimal import Decimal


def count(text: str) -> int:
    """A whole number written as 100000, 1e6 or 2**22. 2^22 works too, but cmd.exe drops the ^."""
    if power := re.fullmatch(r"(\d{1,9})(?:\^|\*\*)(\d{1,3})", text):
        return int(power[1]) ** min(int(power[2]), 99)
    plain = re.fullmatch(r"-?\d[\d_]{0,40}(\.\d*)?([eE]\+?\d{1,2})?", text)
    if plain and (number := Decimal(text)) == int(number):
        return int(number)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number such as 100000, 1e6 or 2**22")


def numbers(text: str) -> list[float]:
    try:
        return [float(item.replace("∞", "inf")) for item in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers like 0.1,1") from None


def number_or_word(text: str) -> float | str:
    return text if text.isalpha() else float(text)


def sizes(text: str) -> list[int]:
    if re.search(r",0\d", text):
        raise argparse.ArgumentTypeError(f"commas make {text!r} a list; drop thousands separators")
    return [count(item.strip()) for item in text.split(",")]


def looks(text: str) -> Sequence[int]:
    """A list, or FIRST:LAST:STEP, which ends at LAST even if a step passes over it."""
    if ":" not in text:
        return sizes(text)
    first, last, step = map(count, text.split(":")) if text.count(":") == 2 else (0, 0, 0)
    if not (0 < first <= last and step > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not FIRST:LAST:STEP, such as 100:500:50")
    return [*itertools.islice(range(first, last, step), 10**5), last]


def phase(text: str) -> tuple[int, list[float]]:
    first, colon, means = text.partition(":")
    if not colon:
        raise argparse.ArgumentTypeError(f"{text!r} is not ROUND:MEANS, such as 501:0.1,0.9")
    return count(first), numbers(means)


def assignment(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not (name.strip() and sign and value.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as growth=1.5,2")
    return name.strip().replace("-", "_"), value.strip()


def truth(text: str) -> bool:
    if text.lower() not in ("yes", "no", "true", "false", "1", "0"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither yes nor no")
    return text.lower() in ("yes", "true", "1")


def words(text: str) -> list[str]:
    """Names with commas between them. One that holds a comma stands in double quotes."""
    return [word.strip() for word in next(csv.reader([text], skipinitialspace=True), [])]
