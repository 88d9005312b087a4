//! A slice's job is a value: it can be written down, and run anywhere to the same bytes.

use crate::support::platform::Platform;
use crate::support::{MAJOR, Sandbox};
use std::collections::BTreeSet;

const KERNELS: &str = "DEVICE int twice(int x) { return 2 * x; }
    KERNEL a(int *p) { *p = twice(*p); }
    KERNEL b(int *p) { *p = twice(p[1]); }";

/// Moves `jobs` to where nothing of the link is left, and runs each there. Returns how many there were.
fn run_elsewhere(sandbox: &Sandbox) -> usize {
    let elsewhere = Sandbox::new();
    sandbox.sh(&format!("mv jobs/* {}; rm -f *.o", elsewhere.path("").display()));
    let script = r#"for job in *.job; do
          mkdir alone; cp $job *.blob alone
          (cd alone; env -i CUDA_PATH="$CUDA_PATH" "$OFFLINK" run-job $job -o result)
          cmp alone/result ${job%.job}.result; rm -r alone; echo ran
        done"#;
    elsewhere.sh(script).lines().count()
}

#[test]
fn a_job_gives_the_same_bytes_in_another_process() {
    for &platform in Platform::ALL {
        let sandbox = Sandbox::new();
        let source = "$FIXTURES/slicing/variables.cpp";
        sandbox.on(platform, &format!("for part in 1 2; do compile_for -DPART=$part {source} -o $part.o; done"));
        sandbox.on(platform, "link_for 1.o 2.o -Wl,--offlink-save-jobs=jobs -o app");
        assert!(run_elsewhere(&sandbox) > 1, "{platform:?}");
    }
}

#[test]
fn a_job_carries_its_llvm_options_and_remarks() {
    let sandbox = Sandbox::with(&[("k.cu", KERNELS)]);
    sandbox.sh("cudacc -O1 -fno-inline k.cu; echo -nvptx-fma-level=0 >options
        offlink link k.o --arch sm_80 --slice kernel --mllvm=@options -Rpass-missed=. --save-jobs jobs -o out");
    assert_eq!(run_elsewhere(&sandbox), 2);
}

#[test]
fn a_sycl_job_gives_the_same_bytes_in_another_process() {
    let sandbox = Sandbox::new();
    sandbox.sh("clang++-22 -fsycl -c $FIXTURES/sycl/upstream.cpp");
    sandbox.sh("clang++-22 -fsycl -DHELPER -c $FIXTURES/sycl/upstream.cpp -o helper.o");
    let link = "offlink link upstream.o helper.o --save-jobs jobs -o out";
    if MAJOR == 19 {
        // Alone, so that it cannot hand over.
        sandbox.fails(&format!("cp $OFFLINK alone; OFFLINK=./alone {link}"), &["SYCL needs"]);
    } else {
        sandbox.sh(link);
        assert_eq!(run_elsewhere(&sandbox), 1);
    }
}

#[test]
fn each_setting_that_bears_on_code_gives_another_key() {
    let sandbox = Sandbox::with(&[("k.cu", KERNELS)]);
    sandbox.sh("cudacc k.cu");
    let key = |options: &str| {
        let link = format!("offlink link k.o --arch sm_80 {options} --save-jobs jobs -o out >log 2>&1");
        sandbox.sh(&format!("{link}; ls jobs/*.job; rm -r jobs"))
    };
    let settings = [
        "",
        "-O1",
        "-g",
        "--emit bc",
        "--passes 'lto<O1>'",
        "--ptxas whole",
        "--ptxas-arg -maxrregcount=32",
        "--mllvm=-inline-threshold=1",
        "-Rpass=inline",
    ];
    let keys: BTreeSet<String> = settings.iter().map(|options| key(options)).collect();
    assert_eq!(keys.len(), settings.len());
    assert_eq!(key("-j1 -v --stats --report out.json --cache off"), key(""));
}

#[test]
fn a_job_is_refused_with_other_inputs_tools_or_builds() {
    let sandbox = Sandbox::with(&[("k.cu", KERNELS), ("other/bin/ptxas", "#!/bin/sh\necho release 12.9,\n")]);
    sandbox
        .sh("cudacc k.cu; offlink link k.o --arch sm_80 --save-jobs . -o image; mv *.job k.job; chmod +x other/bin/*");
    sandbox.fails("CUDA_PATH=$PWD/other offlink run-job k.job -o out", &["k.job: ", "another ptxas"]);
    sandbox.fails("head -c 40 k.job >short.job; offlink run-job short.job -o out", &["short.job: damaged job"]);
    sandbox.fails("offlink run-job k.cu -o out", &["k.cu: ", "another build"]);
    sandbox
        .fails("for blob in *.blob; do echo >>$blob; done; offlink run-job k.job -o out", &["k.job: ", "is missing"]);
}
