#!/usr/bin/env python3
"""A distributor for LLVM's DTLTO protocol. As a real one would, it runs each job in a directory with only its inputs.

`--fail` gives up at the third job. `--damage` replaces the result of the first job with something else.
"""

import json
import pathlib
import shutil
import subprocess
import sys
import tempfile

*options, description = sys.argv[1:]
plan = json.loads(pathlib.Path(description).read_text())
assert plan["common"]["linker_output"].startswith("app.")

for number, job in enumerate(plan["jobs"]):
    if "--fail" in options and number == 2:
        sys.exit("out of licences")
    assert len(job["inputs"]) >= 2

    with tempfile.TemporaryDirectory() as directory:
        for file in plan["common"]["inputs"] + job["inputs"]:
            copy = pathlib.Path(directory, file)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        subprocess.run(plan["common"]["args"] + job["args"], cwd=directory, env={}, check=True)
        shutil.copy(pathlib.Path(directory, job["outputs"][0]), job["outputs"][0])

    if "--damage" in options and number == 0:
        shutil.copy(job["inputs"][0], job["outputs"][0])
