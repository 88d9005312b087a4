//! The wrapper's options, and the ways to select it.

use crate::support::{Sandbox, assert_has, assert_lacks};

const EXAMPLE: &str = "ompcc $FIXTURES/example/*.c";

/// With a host linker that prints its arguments, one on each line.
fn with_echo_linker() -> Sandbox {
    let sandbox = Sandbox::with(&[("echo-ld", "#!/bin/sh\nprintf '%s\\n' \"$@\"\n")]);
    sandbox.sh("chmod +x echo-ld");
    sandbox
}

#[test]
fn other_words_reach_the_host_linker_unchanged_and_in_order() {
    let sandbox = with_echo_linker();
    sandbox.write("more.rsp", "\u{FEFF}'two words.o'\r\n--opt-level=O1 @inner.rsp");
    sandbox.write("inner.rsp", "-omagic");
    let words = sandbox.sh(
        "offlink wrap --device-debug --linker-path=./echo-ld --library=m -- @more.rsp -lto-O2 @absent -compress -oapp",
    );
    assert_eq!(
        words.lines().collect::<Vec<_>>(),
        ["--library=m", "--", "two words.o", "-omagic", "-lto-O2", "@absent", "-oapp"]
    );
}

#[test]
fn the_registration_object_is_added_with_no_output_option_too() {
    let sandbox = with_echo_linker();
    sandbox.write("k.cu", "KERNEL k() {}");
    let words = sandbox.sh("hipcc k.cu && offlink wrap --linker-path=./echo-ld -pie k.o -lc");
    let words: Vec<_> = words.lines().map(|word| word.rsplit('/').next().unwrap()).collect();
    assert_eq!(words, ["-pie", "offlink-registration.o", "k.o", "-lc"]);
}

#[test]
fn run_selects_offlink_for_a_whole_build() {
    let sandbox = Sandbox::new();
    let script =
        "offlink run -- sh -c 'clang -print-prog-name=clang-linker-wrapper; exit 7' 2>/dev/null || echo status $?";
    assert_eq!(sandbox.sh(script), sandbox.sh("echo $(offlink prefix)/clang-linker-wrapper; echo status 7"));
}

#[test]
fn no_device_input_is_left_in_the_program() {
    let sandbox = Sandbox::new();
    let listing = sandbox.json(&format!("{EXAMPLE} && omplink *.o -o app && offlink inspect --json app"));
    assert_eq!((listing["images"].as_array().unwrap().len(), &listing["images"][0]["linked"]), (1, &true.into()));
    assert!(!sandbox.read("app").windows(4).any(|bytes| bytes == b"BC\xC0\xDE"));
    assert_eq!(sandbox.sh("./app"), "energy 332833500\n");
}

#[test]
fn a_dry_run_shows_the_steps_and_writes_nothing() {
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL k() {}")]);
    let steps = sandbox.sh("cudacc k.cu && wrap k.o --dry-run --opt-level=O1 --device-debug --ptxas-arg=-v -o out");
    assert_has(
        &steps,
        &[
            "takes k.o",
            "lto<O1>",
            "ptxas\" -m64 -arch sm_80 -O1 -lineinfo -v -c",
            "nvlink\" -arch sm_80",
            "registration.o k.o -o out",
        ],
    );
    assert!(!sandbox.path("out").exists());
}

#[test]
fn the_options_of_clang_22_apply_to_their_own_triple() {
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL k() {}")]);
    let steps = sandbox.sh("cudacc k.cu && hipcc k.cu -o h.o; N=nvptx64-nvidia-cuda
        wrap k.o h.o --dry-run -o out --device-compiler=$N={-O3,-Xcuda-ptxas,-maxrregcount=32,--cuda-feature=+ptx85} \
            --device-linker=amdgcn-amd-amdhsa=--defsym=a=1 --device-linker=$N=-plugin-opt=-force-import-all");
    assert_has(&steps, &["lto<O3>, features [+ptx8", "lto<O2>, features []", "-O3 -maxrregcount=32"]);
    assert_eq!(steps.matches("--defsym=a=1").count(), 1);
}

#[test]
fn probes_are_answered_by_the_host_linker() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.sh(&format!("{EXAMPLE} && omplink *.o -Wl,--version")), &["GNU ld"]);
    assert_has(&sandbox.sh("omplink *.o -Wl,-v -o app && ./app"), &["GNU ld", "energy"]);
    assert_has(&sandbox.sh("offlink wrap --version; offlink wrap --help"), &["offlink 0.", "--offlink-slice"]);
}

#[test]
fn a_line_beyond_the_systems_limit_links() {
    let sandbox = Sandbox::new();
    let printed = sandbox.sh(&format!(
        "{EXAMPLE}; ulimit -S -s 2048; clang -x c -c /dev/null -o empty.o; long=$(printf './%.0s' {{1..1500}})empty.o
        for _ in {{1..300}}; do echo $long; done >list; omplink main.o physics.o @list -o app && ./app"
    ));
    assert_has(&printed, &["energy"]);
}

#[test]
fn remarks_have_a_place_and_the_same_order_on_any_number_of_threads() {
    let sandbox = Sandbox::new();
    let link = |jobs| {
        sandbox.sh(&format!(
            "omplink *.o -Rpass=inline -Rpass-missed=.* -Wl,--wrapper-jobs={jobs},--offlink-cache=off -o app"
        ))
    };
    sandbox.sh("workload --files 2 --kernels 5 && ompcc -gline-tables-only *.cpp");
    let remarks = link(1);
    assert_has(&remarks, &["unit0.cpp:", "remark: '_Z", "inlined into", "[-Rpass=inline]", "[-Rpass-missed="]);
    assert_eq!(remarks, link(4));
}

#[test]
fn llvm_options_and_pipelines_take_effect() {
    let sandbox = Sandbox::new();
    let link = |options: &str| sandbox.sh(&format!("omplink main.o physics.o -Rpass=inline {options} -o app"));
    sandbox.sh(EXAMPLE);
    assert_has(&link(""), &["'energy' inlined"]);
    for options in [
        "-Wl,-mllvm,-inline-threshold=-100000",
        "-Wl,--offload-opt=-inline-threshold=-100000",
        "-Wl,--offlink-passes=globaldce",
    ] {
        assert_lacks(&link(options), &["'energy' inlined"]);
    }
    sandbox.fails("omplink main.o physics.o -Wl,--offload-opt=-no-such-option -o out", &["no-such-option"]);
    sandbox.fails("omplink main.o physics.o -Wl,--offlink-passes=no-such-pass -o out", &["no-such-pass"]);
    sandbox.fails("wrap --offlink-slice=fine", &["--offlink-slice=fine", "auto, kernel, none"]);
    sandbox.fails("wrap --offlink-slize=none", &["unknown option --offlink-slize"]);
}

#[test]
fn saved_stages_cannot_collide() {
    let sandbox = Sandbox::with(&[("a/x.cu", "KERNEL a() {}"), ("b/x.cu", "KERNEL b() {} int main() {}")]);
    let kept = sandbox.sh("for d in a b; do cudacc $d/x.cu -o $d/x.o; done
        gpulink a/x.o b/x.o -save-temps -o a/app && gpulink b/x.o -save-temps -o b/app; ls a/app.* b/app.*");
    for stage in
        ["input0.bc", "input1.bc", "slice0.preopt.bc", "slice1.postopt.bc", "slice1.ptx", "slice1.cubin", "img"]
    {
        assert_has(&kept, &[&format!("a/app.nvptx64-nvidia-cuda.sm_80.{stage}")]);
    }
    assert_has(&kept, &["b/app.registration.o", "b/app.cuda.fatbin"]);
    assert_eq!(sandbox.kernels("a/app"), ["sm_80: a b"]);
}

#[test]
fn only_the_assembler_and_the_linkers_are_started() {
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL NAME() {}")]);
    let started = sandbox.sh(r#"cudacc -DNAME=a k.cu && hipcc -DNAME=b k.cu -o h.o
        strace -f -qq -z -e trace=execve -e signal=none -o log $OFFLINK wrap --linker-path=/usr/bin/ld -r k.o h.o -o out
        grep -o 'execve("[^"]*' log | sed 's|.*/||' | sort -u"#);
    assert_eq!(started.lines().collect::<Vec<_>>(), ["ld", "ld.lld", "nvlink", "offlink", "ptxas"]);
}

#[test]
fn the_environment_gives_options_and_the_line_wins() {
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL a() {} KERNEL b() {} int main() {}")]);
    let flags = "export OFFLINK_FLAGS=\"$OFFLINK_FLAGS --offlink-slice=kernel --offlink-stats '--offlink-report=my report.txt'\"";
    assert_has(
        &sandbox.sh(&format!("cudacc k.cu; {flags}; gpulink k.o -o app; [ -s 'my report.txt' ]")),
        &["slices: 2,"],
    );
    assert_has(&sandbox.sh(&format!("{flags}; gpulink k.o -Wl,--offlink-slice=none -o app")), &["slices: 1,"]);
    for (flags, cause) in
        [("\"'open\"", "a quote is not closed"), ("k.o", "k.o is not an option"), ("--offlink-slise=none", "unknown")]
    {
        sandbox.fails(&format!("OFFLINK_FLAGS={flags} gpulink k.o -o out"), &["OFFLINK_FLAGS: ", cause]);
    }
}
