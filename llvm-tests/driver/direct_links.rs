//! The device links that clang runs with no wrapper: `lld` for its old HIP driver, and `clang-nvlink-wrapper`.

use crate::support::platform::Platform::{Cuda, Hip};
use crate::support::{Sandbox, assert_has, assert_lacks, number_after};
use serde_json::Value;

/// `old` is clang with the old driver, and `old_link` links a program with offlink selected.
pub const OLD_DRIVER: &str = r#"
    old() { clang++ -O2 -w -nogpuinc -nogpulib --offload-arch=gfx90a -mcode-object-version=5 --no-offload-new-driver "$@"; }
    old_link() { old ${B:+"$B"} --hip-link "$@" -L$OFFLINK_EMULATOR/rocm/lib -lamdhip64 -Wl,--allow-shlib-undefined; }
    LAUNCH=(-x hip -include $FIXTURES/runtime/launch.h)"#;

const TWO_KERNELS: &str = r#"extern "C" int printf(const char *, ...);
    __device__ long total = 1;
    __device__ __attribute__((noinline)) long twice(long x) { return x + x; }
    KERNEL add(long *cell) { *cell = total += twice(*cell); }
    KERNEL multiply(long *cell) { *cell = total *= twice(*cell); }
    int main() { launch(add, 3); printf("%ld\n", launch(multiply, 5)); }"#;

impl Sandbox {
    #[track_caller]
    fn with_old_driver(&self, script: &str) -> String {
        self.on(Hip, &format!("{OLD_DRIVER}\n{script}"))
    }

    /// The kernels of a saved report that offlink itself compiled.
    pub fn sliced_kernels(&self, report: &str) -> Vec<String> {
        let report: Value = serde_json::from_slice(&self.read(report)).unwrap();
        let kernels =
            report["targets"].as_array().unwrap().iter().flat_map(|target| target["kernels"].as_array().unwrap());
        let sliced = kernels.filter(|kernel| !kernel["slice"].is_null());
        let mut symbols: Vec<String> = sliced.map(|kernel| kernel["symbol"].as_str().unwrap().to_owned()).collect();
        symbols.sort();
        symbols
    }
}

#[test]
fn a_program_with_archives_and_host_objects_links_through_the_old_driver() {
    let sandbox = Sandbox::with(&[("host.c", "int unused;")]);
    sandbox.with_old_driver(
        "old -fgpu-rdc ${LAUNCH[@]} -c $FIXTURES/programs/kernels/*.cpp; clang -c host.c
        ar rc libparts.a second.o library.o; ar rc libhost.a host.o",
    );
    let link = "old_link -fgpu-rdc main.o first.o host.o libparts.a libhost.a";
    sandbox.assert_both_print(Hip, &format!("{OLD_DRIVER}\n{link}"), "ok 18 checks\n");

    let said = sandbox.with_old_driver(&format!(
        "OFFLINK_FLAGS+=' --offlink-report=r.json' {link} -Xoffload-linker --offlink-stats -o again"
    ));
    assert_eq!(number_after(&said, "cache misses:"), Some(0), "{said}");
    assert_has(&sandbox.with_old_driver(&format!("{link} -Rpass-missed=inline -o again")), &["[-Rpass-missed=inline]"]);
    assert_lacks(&said, &["warning"]);
    assert_eq!(sandbox.kernels("app"), [format!("gfx90a: {}", sandbox.sliced_kernels("r.json").join(" "))]);
}

#[test]
fn without_rdc_each_compile_is_a_link_with_a_report_of_its_own() {
    let sandbox = Sandbox::with(&[("one/k.cpp", TWO_KERNELS), ("two/k.cpp", TWO_KERNELS)]);
    for (lto, sliced) in [("", &[][..]), ("-foffload-lto", &["add", "multiply"])] {
        sandbox.with_old_driver(&format!(
            "rm -rf reports; OFFLINK_FLAGS+=' --offlink-report=reports/{{output}}.json'
            for folder in one one/../two; do old $B {lto} --offload-arch=gfx1030 ${{LAUNCH[@]}} -c $folder/k.cpp -o k.o; done"
        ));
        let names = ["one/__/two/k.cpp-gfx1030", "one/__/two/k.cpp-gfx90a", "one/k.cpp-gfx1030", "one/k.cpp-gfx90a"];
        let names = names.map(|name| format!("reports/{name}.json"));
        assert_eq!(sandbox.sh("find reports -type f | LC_ALL=C sort"), names.join("\n") + "\n");
        assert_eq!(sandbox.sliced_kernels(&names[1]), sliced);
        sandbox.assert_prints(Hip, &format!("{OLD_DRIVER}\nold_link k.o"), "70\n");
    }
}

#[test]
fn two_links_never_write_one_report() {
    let kernel = |name: &str| format!("KERNEL {name}(long *cell) {{ *cell = 1; }}");
    let sandbox = Sandbox::with(&[
        ("main.cpp", "int main() {}"),
        ("k.cpp", &kernel("NAME")),
        ("a/k.cpp", &kernel("one")),
        ("b/k.cpp", &kernel("two")),
        ("k-2.cpp", &kernel("two")),
    ]);
    sandbox.with_old_driver(
        "old -fgpu-rdc ${LAUNCH[@]} -c main.cpp; for d in a b; do old -fgpu-rdc ${LAUNCH[@]} -c $d/k.cpp -o $d/k.o; done",
    );
    for (links, usual_name) in [
        ("old_link -fgpu-rdc main.o a/k.o -o one & old_link -fgpu-rdc main.o b/k.o -otwo; wait $!", "main.cpp-gfx90a"),
        ("for n in one two; do old $B ${LAUNCH[@]} -DNAME=$n -c k.cpp -o $n.o; done", "k.cpp-gfx90a"),
        ("old $B ${LAUNCH[@]} -DNAME=one -c k.cpp k-2.cpp", "k-2.cpp-gfx90a"),
        ("old_link -fPIC -shared ${LAUNCH[@]} a/k.cpp b/k.cpp -x none -o both.so", ""),
        ("for d in a b; do (cd $d; compile_for k.cpp -o new.o; link_for -shared new.o -o lib.so); done", "lib.so"),
    ] {
        // A second build writes the same two files.
        let listed = sandbox.with_old_driver(&format!(
            "rm -rf reports; OFFLINK_FLAGS+=\" --offlink-report=$PWD/reports/{{output}}.json\"
            for _ in 1 2; do {links}; done; find reports -type f"
        ));
        let mut kernels = Vec::new();
        for report in listed.lines() {
            let report: Value = serde_json::from_slice(&sandbox.read(report)).unwrap();
            kernels.push(report["targets"][0]["kernels"][0]["symbol"].as_str().unwrap().to_owned());
        }
        kernels.sort();
        assert_eq!(kernels, ["one", "two"], "{links}\n{listed}");
        assert!(usual_name.is_empty() || sandbox.path(&format!("reports/{usual_name}.json")).exists(), "{listed}");
    }
}

#[test]
fn the_drivers_options_take_effect() {
    let sandbox = Sandbox::with(&[("k.cpp", TWO_KERNELS)]);
    let said = sandbox.with_old_driver(
        "flags='-fgpu-rdc --no-offload-arch=all --offload-arch=gfx90a:xnack+'; old $flags ${LAUNCH[@]} -c k.cpp
        old_link $flags -O3 -foffload-lto=thin -fsave-optimization-record -foptimization-record-file=record.yaml k.o \
          -Xoffload-linker --wrapper-verbose -Xoffload-linker -Map -Xoffload-linker device.map \
          -Xoffload-linker --offlink-reproduce=case.tar -o app
        offlink extract app -o app.image; llvm-readelf --notes app.image; cat record.yaml* device.map",
    );
    assert_has(&said, &["lto<O3>", "amdgcn-amd-amdhsa--gfx90a:xnack+", "--- !", "multiply.kd"]);
    assert_lacks(&said, &["warning"]);
    sandbox.sh("tar xf case.tar; OFFLINK=$OFFLINK case/replay.sh -o $PWD/replayed; cmp replayed app.image");
}

#[test]
fn an_option_of_lld_is_never_dropped_in_silence() {
    let sandbox = Sandbox::with(&[("k.cpp", TWO_KERNELS)]);
    sandbox.with_old_driver("old -fgpu-rdc ${LAUNCH[@]} -c k.cpp");
    let link = |option: &str| format!("{OLD_DRIVER}\nold_link -fgpu-rdc k.o -Xoffload-linker {option} -o out");
    sandbox.fails(&link("--no-such-option"), &["--no-such-option"]);
    for option in ["--lto-debug-pass-manager", "-plugin-opt=sample-profile=x", "--lto-CGO0"] {
        assert_has(&sandbox.sh(&link(option)), &[&format!("warning: {option} is ignored")]);
    }
}

#[test]
fn other_calls_go_unchanged_to_the_real_program_and_never_come_back() {
    let sandbox = Sandbox::with(&[
        ("real/lld", "#!/bin/sh\nprintf '[%s]' \"$@\"; exit 3\n"),
        ("script/lld", "#!/bin/sh\nexec \"$PREFIX/lld\" \"$@\"\n"),
        ("host.c", "int main() {}"),
    ]);
    let start = "chmod +x */lld; export PREFIX=$(offlink prefix); ln -sf $OFFLINK lld";
    let call = "PATH=$PREFIX:$PWD:$PWD/script:$PWD/real $PREFIX/lld -flavor gnu 'two words' @absent --offlink-x";
    assert_eq!(
        sandbox.try_sh(&format!("{start}\n{call}")),
        (Some(3), "[-flavor][gnu][two words][@absent][--offlink-x]".into())
    );
    assert_has(&sandbox.sh("$(offlink prefix)/lld -flavor gnu -m elf64_amdgpu --version"), &["LLD"]);
    assert_has(&sandbox.sh("$(offlink prefix)/clang-nvlink-wrapper --help"), &["clang-nvlink-wrapper"]);
    assert_has(&sandbox.sh("clang host.c -fuse-ld=lld $B -o host; ./host; llvm-readelf -p .comment host"), &["LLD"]);
}

#[test]
fn a_direct_link_for_nvidia_keeps_kernels_and_variables_and_takes_what_it_needs() {
    let sandbox = Sandbox::with(&[
        (
            "a.c",
            "int twice(int), total = 1, for_the_host = 7;
            __attribute__((nvptx_kernel)) void add(int n) { total += twice(n); }",
        ),
        ("used.c", "int twice(int n) { return 2 * n; }"),
        ("unused.c", "__attribute__((nvptx_kernel)) void unused(void) {}"),
        (
            "load.c",
            r#"#include <cuda.h>
            #include <stdio.h>
            static char image[1 << 20];
            int main(void) {
              CUcontext context; CUmodule module; CUfunction add; CUdeviceptr at; size_t size; int n = 3;
              if (!fread(image, 1, sizeof image, stdin) || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) ||
                  cuCtxSetCurrent(context) || cuModuleLoadDataEx(&module, image, 0, 0, 0) ||
                  cuModuleGetFunction(&add, module, "add") || cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, 0, (void *[]){&n}, 0) ||
                  cuModuleGetGlobal(&at, &size, module, "for_the_host") || cuModuleGetGlobal(&at, &size, module, "total") ||
                  cuMemcpyDtoH(&n, at, sizeof n))
                return 1;
              printf("%d\n", n);
            }"#,
        ),
    ]);
    sandbox.sh("PATH=/usr/bin gcc -w load.c -I$CUDA_PATH/include -L$OFFLINK_EMULATOR/nvidia -lcuda -o load");
    for (lto, sliced) in [("-flto", &["add"][..]), ("", &[])] {
        let clang = format!("clang -O2 -w --target=nvptx64-nvidia-cuda -march=sm_80 --cuda-path=$CUDA_PATH {lto}");
        let printed = sandbox.on(
            Cuda,
            &format!(
                "{clang} -c a.c used.c unused.c; rm -f libparts.a; llvm-ar rcs libparts.a used.o unused.o
            {clang} $B a.o -L. -lparts '-Wl,--offlink-report={{output}}.json' -o image; run_on ./load <image"
            ),
        );
        assert_eq!(printed, "7\n");
        assert_eq!(sandbox.kernels("image"), ["sm_80: add"]);
        assert_eq!(sandbox.sliced_kernels("image.json"), sliced);
    }
    let for_amd = "clang --target=amdgcn-amd-amdhsa -nogpulib -flto -c used.c -o other.o";
    let link = "offlink clang-nvlink-wrapper -arch sm_80 a.o other.o -o out";
    sandbox.fails(&format!("{for_amd}; {link}"), &["other.o: it has device code for amdgcn"]);
}

#[test]
fn a_run_ends_by_saying_how_many_links_it_took() {
    let sandbox = Sandbox::with(&[("k.cpp", TWO_KERNELS), ("host.c", "int main() {}")]);
    sandbox.with_old_driver("old -fgpu-rdc ${LAUNCH[@]} -c k.cpp -o old.o; compile_for k.cpp; clang -c host.c");
    let run = |script: &str| {
        let functions = "export -f old old_link link_for; export PLATFORM=hip; B=";
        sandbox.try_sh(&format!("{OLD_DRIVER}\n{functions}\nofflink run -- bash -c '{script}'"))
    };
    let both = "old_link -fgpu-rdc old.o -o one & link_for k.o -o two; wait";
    assert_eq!(run(both), (Some(0), "offlink: took 2 links\n".into()));
    for (script, status, said) in [
        ("link_for k.o k.o host.o -Wl,--offlink-why 2>/dev/null", 1, "offlink: took 1 link, of which 1 failed"),
        ("clang --offload-link host.o; exit 7", 7, "offlink: took no link: clang's links had no device code"),
        ("gcc host.o", 0, "offlink: took no link: the build was up to date"),
    ] {
        let (ended, output) = run(script);
        assert!(ended == Some(status) && output.starts_with(said) && output.lines().count() == 1, "{output}");
    }
    let stopped = "$OFFLINK run -- sh -c 'kill $PPID; exec sleep 60' || echo status $?";
    assert_has(&sandbox.sh(stopped), &["offlink: took no link", "status 143"]);
}

#[test]
fn compiler_flags_that_reach_lld_as_options_of_code_generation_fail_no_link() {
    let sandbox = Sandbox::with(&[("k.cpp", TWO_KERNELS)]);
    let link = |flags| format!("old_link -fgpu-rdc {flags} ${{LAUNCH[@]}} k.cpp -x none -o app; run_on ./app");
    assert_eq!(sandbox.with_old_driver(&link("-ffunction-sections -fno-data-sections -ggdb")), "70\n");
    let said = sandbox.with_old_driver(&link("-glldb -fstack-size-section"));
    assert_has(&said, &["-debugger-tune=lldb is ignored", "-stack-size-section is ignored", "70\n"]);
}

#[test]
fn a_constructor_that_is_a_kernel_lies_with_the_list_that_names_it() {
    let source = format!(
        "struct Late {{ long value; __device__ Late() {{ value = 77; }} }}; __device__ Late late;\n{TWO_KERNELS}"
    );
    let kernels = |link: &str| {
        let sandbox = Sandbox::with(&[("k.cpp", &source)]);
        sandbox
            .with_old_driver(&format!("{link} -fgpu-rdc -fgpu-allow-device-init ${{LAUNCH[@]}} k.cpp -x none -o app"));
        // The constructor's own name has a hash of the command line.
        sandbox.kernels("app")[0].split(' ').filter(|name| !name.contains("_GLOBAL_")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(kernels("old_link"), kernels("peer old_link"));
}
