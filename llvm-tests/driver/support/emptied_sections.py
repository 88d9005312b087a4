"""Prints the names of the sections that have contents in the first ELF file and are empty in the second.

Fails if the files differ in anything else but offsets, or if the second is not smaller by most of those contents.
"""

import struct
import sys
from pathlib import Path

SHT_NOBITS = 8


def read(path):
    """Returns the size of a file, its sections as (name, fields, contents), and its segments as (fields, contents)."""
    data = Path(path).read_bytes()
    segment_table, section_table = struct.unpack_from("<QQ", data, 32)
    segment_count, _, section_count, name_table = struct.unpack_from("<4H", data, 56)

    headers = [struct.unpack_from("<IIQQQQIIQQ", data, section_table + 64 * index) for index in range(section_count)]
    names = data[headers[name_table][4] :]
    sections = []
    for name, kind, flags, address, offset, size, link, info, alignment, entry_size in headers:
        contents = size if kind == SHT_NOBITS else data[offset : offset + size]
        assert kind == SHT_NOBITS or size == 0 or offset % max(alignment, 1) == 0
        fields = (kind, flags, address, link, info, alignment, entry_size)
        sections.append((names[name : names.index(0, name)].decode(), fields, contents))

    segments = []
    for index in range(segment_count):
        kind, flags, offset, *fields = struct.unpack_from("<IIQQQQQQ", data, segment_table + 56 * index)
        contents = "the table itself" if offset == segment_table else data[offset : offset + fields[2]]
        segments.append(((kind, flags, fields), contents))
    return len(data), sections, segments


old_size, old_sections, old_segments = read(sys.argv[1])
new_size, new_sections, new_segments = read(sys.argv[2])
assert old_segments and old_segments == new_segments

# Twin sections share their bytes, so equal contents count once.
dropped = set()
for old, new in zip(old_sections, new_sections, strict=True):
    if old != new:
        assert new == (*old[:2], b""), old[0]
        dropped.add(old[2])
        print(old[0])
assert old_size - new_size > sum(map(len, dropped)) / 2
