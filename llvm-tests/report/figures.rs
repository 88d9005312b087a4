//! Each figure of a report, beside the vendor's own.

use crate::support::{MAJOR, Sandbox, number_after};
use serde_json::Value;

fn kernels(report: &Value) -> &[Value] {
    report["targets"][0]["kernels"].as_array().unwrap()
}

/// `usage` is what `cuobjdump -res-usage` printed.
pub fn assert_agrees_with_cuobjdump(report: &Value, usage: &str) {
    for kernel in kernels(report) {
        let stated = usage.split_once(&format!("Function {}:", kernel["symbol"].as_str().unwrap())).unwrap().1;
        for (field, label) in [("registers", "REG:"), ("stack_bytes", "STACK:"), ("shared_bytes", "SHARED:")] {
            assert_eq!(kernel[field].as_u64(), number_after(stated, label), "{field} of {kernel}");
        }
    }
}

/// `notes` is what `llvm-readelf --notes` printed.
pub fn assert_agrees_with_metadata(report: &Value, notes: &str) {
    for kernel in kernels(report) {
        let descriptor = format!(" {}.kd\n", kernel["symbol"].as_str().unwrap());
        let stated = notes.split("\n  - .").find(|entry| entry.contains(&descriptor)).unwrap();
        for (field, label) in [
            ("registers", ".vgpr_count:"),
            ("scalar_registers", ".sgpr_count:"),
            ("vector_spills", ".vgpr_spill_count:"),
            ("scalar_spills", ".sgpr_spill_count:"),
            ("stack_bytes", ".private_segment_fixed_size:"),
            ("shared_bytes", ".group_segment_fixed_size:"),
        ] {
            assert_eq!(kernel[field].as_u64().unwrap(), number_after(stated, label).unwrap(), "{field} of {kernel}");
        }
    }
}

#[test]
fn nvidia_figures_agree_with_cuobjdump_ptxas_and_the_occupancy_calculator() {
    let sandbox = Sandbox::new();
    sandbox.sh("clang++ -w -I$CUDA_PATH/include $FIXTURES/report/occupancy.cpp -o occupancy");
    let newer: &[u32] = if MAJOR == 19 { &[] } else { &[100, 120] };
    for sm in [70, 75, 80, 86, 89, 90].iter().chain(newer) {
        let said = sandbox.sh(&format!(
            "ARCH=sm_{sm} cudacc $FIXTURES/report/shapes.cu; offlink link shapes.o --arch sm_{sm} --ptxas-arg=-v --report r.json -o image"
        ));
        let report = sandbox.json("cat r.json");
        assert_eq!(kernels(&report).len(), 25);
        assert_agrees_with_cuobjdump(&report, &sandbox.sh("cuobjdump -res-usage image"));
        let (mut questions, mut ours) = (String::new(), String::new());
        for kernel in kernels(&report) {
            let from_ptxas =
                said.split_once(&format!("properties for {}\n", kernel["symbol"].as_str().unwrap())).unwrap().1;
            assert_eq!(kernel["spill_bytes"].as_u64(), number_after(from_ptxas, "stack frame,"));
            assert_eq!(kernel["barriers"].as_u64(), number_after(from_ptxas, "registers, used"));
            let declared = from_ptxas
                .split("Compile time")
                .next()
                .unwrap()
                .split(", ")
                .find_map(|part| part.split_once(" bytes smem"));
            let (shared, fit) = (declared.map_or("0", |(bytes, _)| bytes), &kernel["occupancy"]);
            questions +=
                &format!("{sm} {} {shared} {} {}\n", kernel["registers"], kernel["barriers"], fit["block_size"]);
            ours += &format!("{}\n", fit["warps"]);
        }
        assert_eq!(ours, sandbox.sh(&format!("printf '{questions}' | ./occupancy")), "{questions}");
    }
}

#[test]
fn amd_figures_agree_with_the_metadata_and_with_llvms_occupancy() {
    let sandbox = Sandbox::new();
    for arch in ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1102"] {
        let said = sandbox.sh(&format!(
            "ARCH={arch} hipcc $FIXTURES/report/shapes.cu
            offlink link shapes.o --arch {arch} -Rpass-analysis=kernel-resource-usage --report r.json -o image"
        ));
        let report = sandbox.json("cat r.json");
        assert_eq!(kernels(&report).len(), 25);
        assert_agrees_with_metadata(&report, &sandbox.sh("llvm-readelf --notes image"));
        for kernel in kernels(&report) {
            let start = format!("{}: remark:", kernel["symbol"].as_str().unwrap());
            let line = said.lines().find(|line| line.starts_with(&start) && line.contains("Occupancy")).unwrap();
            assert_eq!(kernel["occupancy"]["warps"].as_u64(), number_after(line, "SIMD]:"), "{arch}: {line}");
        }
    }
}
