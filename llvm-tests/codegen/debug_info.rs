//! What debuggers and profilers see of slices and pieces: all that the peer describes, once, under names that demangle.

use crate::cache::edits::misses;
use crate::support::platform::Platform;
use crate::support::{MAJOR, Sandbox, assert_has, assert_lacks};
use std::collections::BTreeSet;

/// Each kernel is then a slice, and on a GPU each function is a piece.
const FINEST: &str = "-Wl,--offlink-slice=kernel,--offlink-piece-size=1";

fn compile(sandbox: &Sandbox, platform: Platform, unit: u32, flags: &str) {
    let source = "-I$FIXTURES/generated $FIXTURES/debug-info/unit.cpp";
    sandbox.on(platform, &format!("compile_for -DUNIT={unit} -DADDEND=0 {flags} {source} -o {unit}.o"));
}

/// Links and runs the fixture, and leaves the images in `app.image` and, for the peer, `control.image`.
fn link(platform: Platform, flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    compile(&sandbox, platform, 1, flags);
    compile(&sandbox, platform, 2, flags);
    // LLVM 22's driver does not tell the peer's ptxas about full debug information, which it then refuses.
    let needs_telling = platform == Platform::Cuda && flags.contains("-g") && MAJOR > 19;
    let for_ptxas = if needs_telling { "-Wl,--device-compiler=-g,--device-compiler=-O0" } else { "" };
    let expected = sandbox
        .on(platform, &format!("peer link_for {flags} {for_ptxas} 1.o 2.o -o control >log 2>&1; run_on ./control"));
    sandbox.assert_prints(platform, &format!("link_for {flags} 1.o 2.o {FINEST} 2>log"), &expected);
    sandbox.sh("offlink extract app -o app.image; offlink extract control -o control.image");
    sandbox
}

/// A debugging information entry that is not only a declaration.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    tag: String,
    name: String,
    /// Whether it has an address or a value.
    is_located: bool,
}

fn entries(sandbox: &Sandbox, image: &str) -> Vec<Entry> {
    // llvm-dwarfdump fails on a cubin, whose relocations it does not know, after it has printed all entries.
    let dump = sandbox.sh(&format!("llvm-dwarfdump --debug-info {image} 2>/dev/null || true"));
    let mut entries = Vec::new();
    for text in dump.split("DW_TAG_").skip(1) {
        let has_any = |attributes: &[&str], text: &str| attributes.iter().any(|attribute| text.contains(attribute));
        let naming = text.lines().find(|line| has_any(&["DW_AT_name", "_specification", "_abstract_origin"], line));
        let Some(name) = naming.and_then(|line| line.split('"').nth(1)) else { continue };
        if !text.contains("DW_AT_declaration") {
            let tag = text.split_whitespace().next().unwrap().to_owned();
            let is_located = has_any(&["DW_AT_location", "DW_AT_low_pc", "DW_AT_const_value"], text);
            entries.push(Entry { tag, name: name.to_owned(), is_located });
        }
    }
    entries
}

#[test]
fn all_that_the_peer_describes_is_described_and_a_class_once_for_each_file() {
    // For NVIDIA, clang describes types only without optimization.
    let builds =
        [(Platform::Hip, "-g"), (Platform::Hip, "-g -O0"), (Platform::Cuda, "-g -O0"), (Platform::Cpu, "-g -O0")];
    for (platform, flags) in builds.into_iter().filter(|(platform, _)| Platform::ALL.contains(platform)) {
        let sandbox = link(platform, &format!("{flags} -fno-eliminate-unused-debug-types"));
        let ours = entries(&sandbox, "app.image");
        let peers = BTreeSet::from_iter(entries(&sandbox, "control.image"));
        let missing: Vec<&Entry> = peers.iter().filter(|entry| !ours.contains(entry)).collect();
        assert!(missing.is_empty(), "{platform:?}, {flags}: {missing:#?}");

        for name in ["Box<long>", "Corner", "Base", "NEVER_NAMED", "SCALE"] {
            let count = ours.iter().filter(|entry| entry.name == name).count();
            assert!((1..=2).contains(&count), "{platform:?}, {flags}: `{name}` is described {count} times");
        }
        // An entry without an address would hide the one that has it.
        let mut statics = ours.iter().filter(|entry| entry.name == "total").peekable();
        assert!(statics.peek().is_some() && statics.all(|entry| entry.is_located), "{platform:?}, {flags}");
        // The lambdas of all instances have one name, so a debugger could not tell which of these a declaration means.
        let holders = ours.iter().filter(|entry| entry.name.starts_with("Holder<")).count();
        assert_eq!(holders, 4, "{platform:?}, {flags}");
        if platform != Platform::Cuda {
            assert_has(&sandbox.sh("llvm-dwarfdump --verify app.image"), &["No errors."]);
        }
    }
}

#[test]
fn an_edit_with_debug_information_leaves_the_functions_of_another_file_cached() {
    let sandbox = Sandbox::with(&[
        ("types.h", "struct Pair { int a, b; };\n#define APART __device__ __attribute__((noinline))\n"),
        ("k.hip", "__device__ int f(int *), g(int *);\nKERNEL k(int *p) { *p = f(p) + g(p + 2); }\n"),
        ("f.hip", "#include \"types.h\"\nAPART int f(int *p) { Pair *pair = (Pair *)p; return pair->a * 3; }\n"),
        ("g.hip", "#include \"types.h\"\nAPART int g(int *p) { Pair *pair = (Pair *)p; return pair->b * 5; }\n"),
    ]);
    let relink = |changed: &str| {
        sandbox.sh(&format!("hipcc -g {changed}"));
        sandbox.relink(Platform::Hip, "-shared k.o f.o g.o -Wl,--offlink-piece-size=1")
    };
    assert_has(&relink("k.hip f.hip g.hip"), &["(`f(int*)`)", "(`g(int*)`)"]);
    assert_eq!(misses(&relink("g.hip")), 0);
    sandbox.sh("sed -i 's/5;/7;/' g.hip");
    let said = relink("g.hip");
    assert_has(&said, &["(`g(int*)`)"]);
    assert_lacks(&said, &["(`f(int*)`)"]);
    sandbox.sh("offlink extract app -o app.image");
    assert_eq!(entries(&sandbox, "app.image").iter().filter(|entry| entry.name == "Pair").count(), 1);
}

#[test]
fn two_classes_of_one_name_and_different_sizes_are_both_described() {
    if !Platform::ALL.contains(&Platform::Cpu) {
        return;
    }
    let small = r#"#include "generated.h"
        struct Clash { long only; };
        BEGIN_DEVICE
        long mix(long);
        long add(long x) { Clash clash{x}; return mix(x) + clash.only; }
        END_DEVICE
        KERNEL_HEAD(kernel) SINGLE(add)
        int main() { printf("%ld\n", kernel(2)); }"#;
    let large = "#pragma omp begin declare target
        struct Clash { long a, b, third; };
        long mix(long x) { Clash clash{x, x * x, x + 5}; return clash.a * clash.b + clash.third; }
        #pragma omp end declare target";
    let sandbox = Sandbox::with(&[("small.cpp", small), ("large.cpp", large)]);
    sandbox.on(Platform::Cpu, "compile_for -g -I$FIXTURES/generated small.cpp large.cpp");
    assert_eq!(sandbox.on(Platform::Cpu, "link_for small.o large.o -o app; ./app"), "17\n");
    sandbox.sh("offlink extract app -o app.image");
    assert_has(&sandbox.sh("llvm-dwarfdump app.image"), &["\"only\"", "\"third\""]);
}

#[test]
fn ptxas_has_no_complaint_about_a_piece_with_nothing_to_describe() {
    let source = "__device__ __attribute__((nodebug)) int hidden(int x) { return x * 3; }
        struct Shape { virtual __device__ int sides() { return 4; } };
        __device__ int (*pointer)(int) = hidden;
        KERNEL a(int *p) { Shape shape; *p = pointer(*p) + (&shape)->sides(); }
        KERNEL b(int *p) { *p = pointer(p[1]); }";
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    let said =
        sandbox.sh("cudacc -O0 -g k.cu; offlink link k.o --arch sm_80 -O0 --slice kernel --piece-size 1 -o image");
    assert_eq!(said, "");
    assert_has(&sandbox.sh("llvm-nm -C image"), &["hidden[abi:_offlink_"]);
}

#[test]
fn each_name_that_is_made_global_demangles() {
    for platform in [Platform::Hip, Platform::Cuda, Platform::Cpu] {
        if !Platform::ALL.contains(&platform) {
            continue;
        }
        let sandbox = link(platform, "");
        let renamed = "llvm-nm -j app.image | grep '^_Z.*_offlink_'";
        for demangler in ["llvm-cxxfilt", "c++filt"] {
            let names = sandbox.sh(&format!("{renamed} | {demangler}"));
            assert_lacks(&names, &["_Z"]);
            assert_has(&names, &["total[abi:_offlink_", "count(long)::calls[abi:_offlink_"]);
            if platform == Platform::Hip {
                assert_has(&names, &["long measure[abi:_offlink_", "]<20>(long)"]);
            }
        }
    }
}
