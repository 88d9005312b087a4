#!/usr/bin/env python3
"""check_figures.py SOURCE REPORT

Checks the resource usage of each kernel in a JSON report against what a vendor's tool printed, which is the standard
input. SOURCE names that tool, and is a key of CHECKS.
"""

import json
import re
import subprocess
import sys
from pathlib import Path


def number_after(text, label):
    """Returns the number that follows the first `label`, or None if there is none."""
    match = re.match(r"\s*(\d+)", text.partition(label)[2])
    return int(match[1]) if match else None


def expect_equal(kernel, field, reported, stated):
    if reported != stated:
        sys.exit(f"{field} of {kernel['symbol']}: the report has {reported}, and the tool {stated}")


def check_cuobjdump(kernels, usage):
    """Compares with `cuobjdump -res-usage`."""
    for kernel in kernels:
        stated = usage.split(f"Function {kernel['symbol']}:", 1)[1]
        for field, label in [("registers", "REG:"), ("stack_bytes", "STACK:"), ("shared_bytes", "SHARED:")]:
            expect_equal(kernel, field, kernel.get(field), number_after(stated, label))


def check_ptxas(kernels, log):
    """Compares with `ptxas -v`, and with NVIDIA's occupancy calculator, which must be built as ./occupancy."""
    sm = re.search(r"for 'sm_(\d+)'", log)[1]
    questions = ""
    for kernel in kernels:
        stated = log.split(f"properties for {kernel['symbol']}\n", 1)[1]
        expect_equal(kernel, "spill_bytes", kernel.get("spill_bytes"), number_after(stated, "stack frame,"))
        expect_equal(kernel, "barriers", kernel.get("barriers"), number_after(stated, "registers, used"))

        shared = re.search(r"(\d+) bytes smem", stated.partition("Compile time")[0])
        shared_bytes = shared[1] if shared else 0
        block_size = kernel["occupancy"]["block_size"]
        questions += f"{sm} {kernel['registers']} {shared_bytes} {kernel['barriers']} {block_size}\n"

    answers = subprocess.check_output(["./occupancy"], input=questions, text=True).splitlines()
    for kernel, warps in zip(kernels, answers, strict=True):
        expect_equal(kernel, "warps", kernel["occupancy"]["warps"], int(warps))


def check_metadata(kernels, notes):
    """Compares with the code object's metadata, from `llvm-readelf --notes`."""
    entries = notes.split("\n  - .")
    for kernel in kernels:
        stated = next(entry for entry in entries if f" {kernel['symbol']}.kd\n" in entry)
        for field, label in [
            ("registers", ".vgpr_count:"),
            ("scalar_registers", ".sgpr_count:"),
            ("vector_spills", ".vgpr_spill_count:"),
            ("scalar_spills", ".sgpr_spill_count:"),
            ("stack_bytes", ".private_segment_fixed_size:"),
            ("shared_bytes", ".group_segment_fixed_size:"),
        ]:
            expect_equal(kernel, field, int(kernel[field]), number_after(stated, label))


def check_remarks(kernels, log):
    """Compares with the occupancy in LLVM's `kernel-resource-usage` remarks."""
    remarks = [line for line in log.splitlines() if "Occupancy" in line]
    for kernel in kernels:
        stated = next(line for line in remarks if line.startswith(f"{kernel['symbol']}: remark:"))
        expect_equal(kernel, "warps", kernel["occupancy"]["warps"], number_after(stated, "SIMD]:"))


CHECKS = {"cuobjdump": check_cuobjdump, "ptxas": check_ptxas, "metadata": check_metadata, "remarks": check_remarks}

source, report = sys.argv[1:]
CHECKS[source](json.loads(Path(report).read_text())["targets"][0]["kernels"], sys.stdin.read())
