"""Prints the headers of a fat binary, less the sizes that depend on how well its members were compressed.

Those sizes must agree with each other and with the file.
"""

import struct
import sys
from pathlib import Path

data = Path(sys.argv[1]).read_bytes()
magic, version, offset, entries_size = struct.unpack_from("<IHHQ", data)
assert offset + entries_size == len(data)
print(f"magic {magic:#x} version {version}")

while offset < len(data):
    kind, version, header_size, payload_size, compressed_size = struct.unpack_from("<HHIQI", data, offset)
    (flags,) = struct.unpack_from("<Q", data, offset + 40)
    payload = offset + header_size
    padding = data[payload + compressed_size : payload + payload_size]
    assert compressed_size > 0 and payload_size % 8 == 0 and len(padding) < 8 and not any(padding)
    print(f"kind {kind} version {version} flags {flags:#x} rest {data[offset + 20 : payload].hex()}")
    offset = payload + payload_size
assert offset == len(data)
