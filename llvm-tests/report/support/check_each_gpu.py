#!/usr/bin/env python3
"""check_each_gpu.py amd|nvidia

Checks the occupancy that $OFFLINK reports for each of the vendor's processors that `llc` lists.
"""

import json
import os
import re
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUNDLE_HEADER_BYTES = 65536
E_FLAGS_OFFSET = 48

# The last register, the workgroup size and the bytes of LDS. Each size of LDS is just past a unit of allocation.
AMD_KERNELS = [
    *((register, 256, 0) for register in ["v24", "v48", "v80", "v128", "v255", "s47", "s55", "s77", "s85", "s95"]),
    *(("v0", 256, lds) for lds in [10900, 21800, 32768]),
    *(("v0", 32, lds) for lds in [0, 1281, 2049, 4097, 10241]),
    *(("v0", threads, 0) for threads in [64, 128, 1024]),
]
# The registers, the block size, the bytes of shared memory and the barriers.
NVIDIA_KERNELS = [
    *((24, threads, 0, 0) for threads in [32, 1024]),
    *((registers, threads, 0, 0) for registers, threads in [(40, 96), (40, 1024), (63, 160), (168, 128), (168, 288)]),
    *((24, 32, shared, 0) for shared in [4100, 10000, 49152]),
    (24, 32, 0, 4),
]


def run(*command, text=""):
    """Returns all that `command` prints when it reads `text`."""
    result = subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if result.returncode:
        sys.exit(f"{command} failed:\n{result.stdout}")
    return result.stdout


def processors_of(machine):
    names = re.findall(r"(\S+) +- Select the", run("llc", f"-march={machine}", "-mcpu=help"))
    # LLVM uses these two when no processor is given. They are no GPUs.
    names = [name for name in names if name not in ("generic", "generic-hsa")]
    if not names:
        sys.exit(f"llc lists no processor for {machine}")
    return names


def report(image):
    """Returns the kernels that offlink finds in the bytes `image`, by architecture and symbol."""
    Path("image").write_bytes(image)
    targets = json.loads(run(os.environ["OFFLINK"], "report", "image", "--format", "json"))["targets"]
    return {target["arch"]: {kernel["symbol"]: kernel for kernel in target["kernels"]} for target in targets}


def bundle(objects):
    """Returns an offload bundle of AMD's `objects`, by target ID. One run of offlink then reads them all."""
    header = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(objects))
    contents = b""
    for target_id, code in objects.items():
        name = f"hipv4-amdgcn-amd-amdhsa--{target_id}".encode()
        header += struct.pack("<QQQ", BUNDLE_HEADER_BYTES + len(contents), len(code), len(name)) + name
        contents += code + bytes(-len(code) % 8)
    return header.ljust(BUNDLE_HEADER_BYTES, b"\0") + contents


def compare(processor, kernels, expected):
    """Returns a line for each of the `kernels` whose warps differ from those in `expected`."""
    if not kernels or kernels.keys() != expected.keys():
        return [f"{processor}: the report has the kernels {list(kernels)}"]
    warps = {symbol: kernel.get("occupancy", {}).get("warps") for symbol, kernel in kernels.items()}
    return [f"{processor}: {k} has {warps[k]} warps, not {expected[k]}" for k in kernels if warps[k] != expected[k]]


def amd_module(processor):
    modes = {"default": ""}
    if processor.startswith("gfx1") and not processor.startswith(("gfx125", "gfx12-5")):
        modes["wave64"] = "+wavefrontsize64"
        # A code object for gfx13 does not record this mode.
        if not processor.startswith("gfx13"):
            modes["cu"] = "+cumode"
    kernels = list(AMD_KERNELS)
    if processor in ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-4-generic"):
        kernels += [("a100", 256, 0), ("a255", 256, 0)]
    if processor.startswith(("gfx125", "gfx12-5")):
        kernels += [("v600", 32, 0), ("v0", 256, 300_000)]

    # A generic processor needs code object version 6.
    module = '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}'
    for mode, features in modes.items():
        for register, threads, lds in kernels:
            # For a range of sizes LLVM gives the best occupancy in the range, which a code object does not record.
            module += f"""
                define amdgpu_kernel void @{mode}_{register}_{threads}_{lds}() "target-features"="{features}"
                    "amdgpu-flat-work-group-size"="{threads},{threads}" "amdgpu-lds-size"="{lds}" {{
                  call void asm sideeffect "", "~{{v7}},~{{{register}}}"()
                  ret void
                }}"""
    return module


def compile_for_amd(target_id):
    """Returns an object for `target_id`, and the occupancy that LLVM states for each of its kernels."""
    processor, *features = target_id.split(":")
    output = Path(f"{target_id}.o")
    command = ["llc", "-O0", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={processor}", "-filetype=obj", "-o", output]
    command += [f"-mattr={feature[-1]}{feature[:-1]}" for feature in features]
    remarks = run(*command, "-pass-remarks-analysis=kernel-resource-usage", text=amd_module(processor))
    stated = re.findall(r"Function Name: (\w+).*?Occupancy \[waves/SIMD\]: (\d+)", remarks, re.DOTALL)
    return output.read_bytes(), {symbol: int(waves) for symbol, waves in stated}


def check_amd():
    target_ids = [*processors_of("amdgcn"), "gfx90a:sramecc-:xnack+"]
    # LLVM 21 knows the name gfx1250, but not yet that processor's capacity.
    if os.environ["V"] == "21":
        target_ids.remove("gfx1250")
    with ThreadPoolExecutor(2) as pool:
        compiled = dict(zip(target_ids, pool.map(compile_for_amd, target_ids), strict=True))
    reported = report(bundle({name: code for name, (code, _) in compiled.items()}))
    return [fault for name, (_, stated) in compiled.items() for fault in compare(name, reported[name], stated)]


def nvidia_cubin(arch):
    """Returns a cubin whose kernels use about what NVIDIA_KERNELS says."""
    ptx = f".version 8.0\n.target {arch}\n.address_size 64\n"
    for registers, threads, shared, barriers in NVIDIA_KERNELS:
        # Volatile accesses keep their order, so all the values are live at once.
        values = range(registers - 6)
        body = "".join(f"ld.volatile.global.u32 %r{value}, [%p];\n" for value in values)
        body += "".join(f"st.volatile.global.u32 [%p], %r{value};\n" for value in values)
        if shared:
            body += f".shared .align 4 .b8 tile[{shared}];\nst.volatile.shared.u32 [tile], %r0;\n"
        if barriers:
            body += f"bar.sync {barriers - 1};\n"
        ptx += f""".visible .entry k_{registers}_{threads}_{shared}_{barriers}(.param .u64 p) .maxntid {threads} {{
            .reg .u64 %p; .reg .u32 %r<{registers}>; ld.param.u64 %p, [p]; {body} }}\n"""
    Path("k.ptx").write_text(ptx)
    run("ptxas", f"-arch={arch}", "k.ptx", "-o", "k.cubin")
    return Path("k.cubin").read_bytes()


def check_nvidia():
    # A suffix such as the `a` of sm_90a names instructions, and not other hardware.
    numbers = {int(re.fullmatch(r"sm_(\d+)[af]?", name)[1]) for name in processors_of("nvptx64")}
    # No one ptxas knows all processors, so each gets another's cubin with its own number in `e_flags`. From sm_90 on, a
    # cubin counts the shared memory that the driver reserves.
    older = nvidia_cubin("sm_80")
    newer = nvidia_cubin("sm_90")

    faults = []
    for sm in sorted(numbers):
        processor = f"sm_{sm}"
        cubin = bytearray(newer if sm >= 90 else older)
        cubin[E_FLAGS_OFFSET] = sm
        kernels = report(cubin)[processor]
        # The calculator no longer knows sm_2x.
        if sm < 30:
            faults += [f"{processor}: {k} has no occupancy" for k in kernels if "occupancy" not in kernels[k]]
            continue
        questions = ""
        for symbol, kernel in kernels.items():
            _, _, threads, shared, barriers = symbol.split("_")
            questions += f"{sm} {kernel['registers']} {shared} {barriers} {threads}\n"
        answers = run("./occupancy", text=questions).split()
        faults += compare(processor, kernels, dict(zip(kernels, map(int, answers), strict=True)))
    return faults


if all_faults := {"amd": check_amd, "nvidia": check_nvidia}[sys.argv[1]]():
    sys.exit("\n".join(all_faults))
