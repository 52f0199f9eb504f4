"""Showing how far a long call has come."""

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal or in a notebook, and nothing elsewhere. Tell it the share done."""
    if not wanted:
        yield lambda _: None
        return
    with warnings.catch_warnings(action="ignore"):  # of missing notebook widgets
        from tqdm.auto import tqdm
    # A notebook's stderr is no terminal. With no widgets, it can still show a bar in text.
    hidden = False if "ipykernel.zmqshell" in sys.modules else None
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(
        total=1000, disable=hidden, leave=False, delay=1, bar_format=layout, miniters=0
    ) as bar:
        yield lambda share: bar.update(int(1000 * share) - bar.n)
