"""What the two reports share in print."""

import itertools
import textwrap
from collections.abc import Iterable


def row_text(row: tuple[float, ...]) -> str:
    alike = [(reward, len(list(same))) for reward, same in itertools.groupby(row)]
    return ", ".join(f"{reward:.10g}" + f" (× {n})" * (n > 1) for reward, n in alike)


def paragraphs(lines: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)
