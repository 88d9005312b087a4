#!/usr/bin/env python3
"""Reads a file table of a SYCL post-link step, whichever tool wrote it, and prints it as JSON.

The result has the table's `header`, and its `images` in the order of their symbols. Each image has:

- `symbols`: its entry points, separated by spaces;
- `properties`: each value under `set: key`, and an empty one under each `set`. A byte array is shown as its number of
  bits and its 32-bit words;
- `definitions`: the sorted names of the functions and variables in its code.
"""

import json
import string
import subprocess
import sys
from pathlib import Path

BASE64_DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"


def decode_byte_array(text):
    """Decodes DPC++'s base64, which puts the least significant bits first. The first 8 bytes hold the size in bits."""
    number = sum(BASE64_DIGITS.index(digit) << (6 * index) for index, digit in enumerate(text))
    data = number.to_bytes(len(text) * 6 // 8, "little")
    bits = int.from_bytes(data[:4], "little")
    chunks = [data[start : start + 4].ljust(4, b"\0") for start in range(8, len(data), 4)]
    words = [int.from_bytes(chunk, "little", signed=True) for chunk in chunks]
    return f"{bits} bits {words}"


def read_properties(text):
    properties = {}
    set_name = ""
    for line in text.splitlines():
        if "=" not in line:
            set_name = line.removeprefix("[SYCL/").removesuffix("]")
            properties[set_name] = ""
            continue
        key, typed_value = line.split("=", 1)
        value_type, value = typed_value.split("|", 1)
        properties[f"{set_name}: {key}"] = decode_byte_array(value) if value_type == "2" else value
    return dict(sorted(properties.items()))


def read_image(row):
    image = {"symbols": "", "properties": {}, "definitions": []}
    for file in map(Path, row.split("|")):
        if file.suffix == ".sym":
            image["symbols"] = file.read_text().replace("\n", " ").strip()
        elif file.suffix == ".prop":
            image["properties"] = read_properties(file.read_text())
        else:
            names = subprocess.check_output(["llvm-nm", "-j", "--defined-only", file], text=True)
            image["definitions"] = sorted(set(names.splitlines()))
    return image


header, *rows = Path(sys.argv[1]).read_text().splitlines()
images = [read_image(row) for row in rows]
images.sort(key=lambda image: (image["symbols"], list(image["properties"].items()), image["definitions"]))
json.dump({"header": header, "images": images}, sys.stdout, indent=1)
