//! SYCL beside Intel's tools, and on Intel's CPU runtime. DPC++ is too large for CI: `scripts/test-sycl` runs these.

use crate::models::sycl_table::{self, EVERY_SET};
use crate::support::{Sandbox, assert_has, assert_lacks};

const DPCPP: &str = r#"export OCL_ICD_VENDORS=$DPCPP_PATH/etc/OpenCL/vendors LD_LIBRARY_PATH=$DPCPP_PATH/lib:.
    icpx() { "$DPCPP_PATH/bin/icpx" -fsycl --offload-new-driver "$@"; }"#;
const SPLITS: [&str; 4] = [
    "-Wl,--offlink-slice=none",
    "-fsycl-device-code-split=auto",
    "-fsycl-device-code-split=per_source",
    "-fsycl-device-code-split=per_kernel",
];

fn sh(sandbox: &Sandbox, script: &str) -> String {
    sandbox.sh(&format!("{DPCPP}\n{script}"))
}

#[track_caller]
fn assert_right(output: &str, checks: usize) {
    assert_eq!(
        (output.lines().filter(|line| line.starts_with("ok ")).count(), output.lines().count()),
        (checks, checks),
        "{output}"
    );
}

fn assert_same_tables(sandbox: &Sandbox, input: &str, options: &str) {
    let ours = sycl_table::of_offlink(sandbox, input, options);
    sandbox.sh(&format!("rm t_* t.table; $DPCPP_PATH/bin/compiler/sycl-post-link {options} {input} -o t.table"));
    let intels = sycl_table::read(sandbox);
    assert_eq!((&ours.0, ours.1.len()), (&intels.0, intels.1.len()), "{options}");
    ours.1.iter().zip(&intels.1).for_each(|(ours, intels)| {
        assert_eq!(ours.symbols, intels.symbols, "{options}");
        assert_eq!(ours.properties, intels.properties, "{options}: {}", ours.symbols);
        // With dependencies, sycl-post-link drops a function that only an indirect call may reach.
        let mut others = ours.definitions.symmetric_difference(&intels.definitions);
        assert!(
            others.all(|name| name == "pointed_at" && options.contains("dependencies")),
            "{options}: {ours:?} {intels:?}"
        );
    });
}

#[test]
#[ignore = "needs DPC++"]
fn each_option_gives_the_table_of_sycl_post_link() {
    let sandbox = Sandbox::new();
    // With dependencies, sycl-post-link gives an empty image for an entry point that no other image may call.
    sandbox.sh("sed 's/@__assert_fail() #1/@__assert_fail()/' $FIXTURES/sycl/kernels.ll > importable.ll");
    let for_kernels = [
        "-symbols",
        "-properties -symbols",
        "-properties -emit-param-info",
        "-properties -symbols -emit-exported-symbols",
        "-properties -symbols -emit-imported-symbols -allow-device-image-dependencies",
        "-properties -symbols -emit-program-metadata",
        "-properties -symbols -emit-kernel-names",
        "-properties -symbols -device-globals",
        "-properties -symbols -O3 -split-esimd -lower-esimd -lower-esimd-force-stateless-mem=false",
        &format!("{EVERY_SET} -emit-only-kernels-as-entry-points"),
    ];
    let for_constants = ["native", "emulation", "native -generate-device-image-default-spec-consts"];
    for split in ["", "-split=source", "-split=auto", "-split=kernel"] {
        for options in for_kernels {
            let input = if options.contains("dependencies") { "importable.ll" } else { "$FIXTURES/sycl/kernels.ll" };
            assert_same_tables(&sandbox, input, &format!("{split} {options}"));
        }
        for lowering in for_constants {
            assert_same_tables(
                &sandbox,
                "$FIXTURES/sycl/constants.ll",
                &format!("{split} {EVERY_SET} -spec-const={lowering}"),
            );
        }
    }
}

#[test]
#[ignore = "needs DPC++"]
fn a_program_is_right_in_each_split_and_its_tables_are_intels() {
    let sandbox = Sandbox::new();
    sh(&sandbox, "icpx -c $FIXTURES/sycl/{main,constants,library}.cpp; ar rc libuser.a library.o");
    for flags in SPLITS.into_iter().chain([
        "-fsycl-device-lib-jit-link -Wno-deprecated",
        "-Wl,--sycl-post-link-options=-generate-device-image-default-spec-consts",
        "'-Wl,--offlink-passes=lto<O2>'",
    ]) {
        assert_right(&sh(&sandbox, &format!("icpx $B {flags} main.o constants.o -L. -luser -o app; ./app")), 9);
    }
    let cached = sh(
        &sandbox,
        "icpx $B main.o constants.o libuser.a -Wl,--offlink-stats -o app; icpx main.o constants.o libuser.a -o intel",
    );
    assert_has(&cached, &["cache misses: 0"]);
    let [mut ours, mut intels] = ["app", "intel"].map(|program| sandbox.kernels(program));
    ours.sort();
    intels.sort();
    assert_eq!(ours, intels);

    for file in ["main", "constants"] {
        sandbox.sh(&format!("offlink extract {file}.o -o device.bc"));
        for split in ["auto", "kernel"] {
            let options = format!("-split={split} {EVERY_SET} -spec-const=native -emit-only-kernels-as-entry-points");
            assert_same_tables(&sandbox, "device.bc", &options);
        }
    }
}

#[test]
#[ignore = "needs DPC++"]
fn programs_built_for_debugging_are_right() {
    for flags in ["-O0", "-O2 -g"] {
        let script =
            format!("icpx {flags} -c $FIXTURES/sycl/{{main,constants,library}}.cpp; icpx {flags} $B *.o -o app; ./app");
        assert_right(&sh(&Sandbox::new(), &script), 9);
    }
}

#[test]
#[ignore = "needs DPC++"]
fn device_libraries_and_extensions_work() {
    let sandbox = Sandbox::new();
    sh(&sandbox, "icpx -std=c++20 -c $FIXTURES/sycl/features.cpp");
    for split in SPLITS {
        assert_right(&sh(&sandbox, &format!("icpx $B {split} features.o -o app; ./app")), 9);
    }
}

#[test]
#[ignore = "needs DPC++"]
fn a_scoped_variable_has_one_instance_beside_specialization_constants() {
    let sandbox = Sandbox::new();
    let compile = |macros: &str| sh(&sandbox, &format!("icpx -std=c++20 {macros} -c $FIXTURES/sycl/scoped.cpp"));
    compile("");
    for flags in [
        "",
        SPLITS[0],
        "-fsycl-allow-device-image-dependencies",
        "-Wl,--sycl-post-link-options=-generate-device-image-default-spec-consts",
    ] {
        assert_right(&sh(&sandbox, &format!("icpx $B {flags} scoped.o -o app; ./app")), 3);
    }
    compile("-DCONSTANT_TABLE");
    assert_right(&sh(&sandbox, "icpx $B scoped.o -o app; ./app"), 1);
    compile("-DREADS_BOTH");
    sandbox.fails(&format!("{DPCPP}\nicpx $B scoped.o -o out"), &["scoped.o: `total`", "drop device_image_scope"]);
}

#[test]
#[ignore = "needs DPC++"]
fn a_kernel_calls_into_a_shared_library() {
    let main = "#include \"program.h\"\nint main() { sycl::queue queue; check_library(queue); }";
    let output = sh(
        &Sandbox::with(&[("main.cpp", main)]),
        "imports=-fsycl-allow-device-image-dependencies
        icpx $B $imports -fPIC -shared $FIXTURES/sycl/constants.cpp -o libtriple.so
        icpx $B $imports -I$FIXTURES/sycl main.cpp $FIXTURES/sycl/library.cpp -L. -Wl,--no-as-needed -ltriple -o app; ./app",
    );
    assert_right(&output, 1);
}

#[test]
#[ignore = "needs DPC++"]
fn what_needs_intels_backend_is_refused() {
    let esimd = "#include <sycl/sycl.hpp>\n#include <sycl/ext/intel/esimd.hpp>
        int main() { sycl::queue().single_task([]() SYCL_ESIMD_KERNEL { sycl::ext::intel::esimd::barrier(); }); }";
    let sandbox = Sandbox::with(&[("simd.cpp", esimd)]);
    sh(&sandbox, "icpx -c simd.cpp; icpx -fsycl-targets=spir64_x86_64 -c $FIXTURES/sycl/library.cpp");
    sandbox.fails(&format!("{DPCPP}\nicpx $B simd.o -o out"), &["simd.o: ", "uses ESIMD"]);
    sandbox.fails(
        &format!("{DPCPP}\nicpx $B -fsycl-targets=spir64_x86_64 library.o -o out"),
        &["library.o: ", "ahead-of-time"],
    );
}

#[test]
#[ignore = "needs DPC++"]
fn an_upstream_program_runs_through_opencl() {
    let output = sh(
        &Sandbox::new(),
        "clang++ -fsycl -c $FIXTURES/sycl/upstream.cpp; clang++ -fsycl -DHELPER -c $FIXTURES/sycl/upstream.cpp -o helper.o
        clang -DOPENCL -idirafter $DPCPP_PATH/include -c $FIXTURES/sycl/runtime.c
        clang++ -fsycl $B *.o -L$DPCPP_PATH/lib -l:libOpenCL.so.1 -o app; ./app",
    );
    assert_has(&output, &["Triples makes 7 into 21", "Adds makes 7 into 9"]);
    assert_lacks(&output, &["warning"]);
}
