"""Finding damage in HDF5's global heaps, which have no checksum. HDF5 can loop there for ever.

A heap is a header of 16 bytes that ends with the heap's size, and then its objects. Each has a
header of 16 bytes that begins with its number and ends with its size. Number 0 is the free space.
"""

import re
import struct

_HEADER = struct.Struct("<H6xQ")


def heaps_are_whole(content: bytes) -> bool:
    return all(_is_whole(content, found.start()) for found in re.finditer(rb"GCOL\x01", content))


def _is_whole(content: bytes, start: int) -> bool:
    """Whether its objects follow one another up to its end."""
    place, end = start + 16, start + int.from_bytes(content[start + 8 : start + 16], "little")
    if not place <= end <= len(content):
        return False
    while place + 16 <= end:
        number, size = _HEADER.unpack_from(content, place)
        if number == 0:
            return place + size == end
        place += 16 + size + -size % 8
    return place <= end
