//! The calls that a program makes to its runtime at start-up and at exit.

use crate::support::{MAJOR, Sandbox, assert_has};

#[test]
fn the_runtime_sees_the_same_calls_as_from_the_peer() {
    let sandbox = Sandbox::new();
    for (compile, own_calls) in [
        ("hipcc", ["surface canvas dimension=2", "texture picture dimension=3"]),
        ("cudacc", ["cuda end", "cuda unregister"]),
    ] {
        let ours = sandbox.sh(&format!("{compile} $FIXTURES/runtime/entries.hip && gpulink entries.o -o app && ./app"));
        assert_has(
            &ours,
            &[
                "kernel kernel kernel stub=1 limit=-1",
                "variable variable at=1 extern=0 size=4 constant=0",
                "size=8 constant=1",
            ],
        );
        assert_has(&ours, &own_calls);
        // The peer names CUDA's other calls whether or not a record needs them.
        let peers = "peer gpulink entries.o -foffload-lto -Wl,--defsym=__cudaRegister{ManagedVar,Surface,Texture}=main -o peer 2>/dev/null && ./peer";
        assert_eq!(ours, sandbox.sh(peers));
    }
}

#[test]
fn a_texture_keeps_its_normalized_flag() {
    // clang sets the flag from a field of the runtime's own type, so this record is written by hand.
    let record = r#"@picture = global i32 0
        @name = constant [8 x i8] c"picture\00"
        @entry = constant { ptr, ptr, i64, i32, i32 } { ptr @picture, ptr @name, i64 4, i32 43, i32 2 }, section "hip_offloading_entries", align 1"#;
    let sandbox = Sandbox::with(&[("record.ll", record), ("k.cu", "__device__ int other; int main() {}")]);
    let calls = sandbox.sh("clang -w -fPIC -c record.ll && hipcc k.cu && gpulink k.o record.o -o app && ./app");
    assert_has(&calls, &["texture picture dimension=2 normalized=1 extern=1", "variable other"]);
}

#[test]
fn a_managed_variable_is_registered_or_named_in_an_error() {
    let source = "STORAGE __managed__ int shared = 42; KERNEL k() { ++shared; } int main() { return shared != 42; }";
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    assert_has(
        &sandbox.sh("hipcc -DSTORAGE= k.cu && gpulink k.o -o app && ./app"),
        &["hip managed shared value=42 size=4"],
    );
    let script = "hipcc -DSTORAGE=static k.cu && gpulink k.o -o out && ./out";
    if MAJOR == 19 {
        sandbox.fails(script, &["k.o", "managed variable `shared`"]);
    } else {
        assert_has(&sandbox.sh(script), &["value=42"]);
    }
}

#[test]
fn entries_survive_garbage_collection() {
    let sandbox = Sandbox::new();
    sandbox.sh("ompcc -ffunction-sections -fdata-sections $FIXTURES/example/*.c && hipcc -fdata-sections $FIXTURES/runtime/entries.hip");
    for linker in ["bfd", "lld", "bfd -Wl,-z,start-stop-gc"] {
        let options = format!("-fuse-ld={linker} -Wl,--gc-sections -o app && ./app");
        assert_has(&sandbox.sh(&format!("omplink main.o physics.o {options}")), &["energy"]);
        assert_has(
            &sandbox.sh(&format!("gpulink entries.o {options}")),
            &["kernel kernel", "variable constant", "texture"],
        );
    }
}

#[test]
fn a_program_with_no_entries_links() {
    let sandbox = Sandbox::with(&[("k.cu", "DEVICE int f() { return 1; } int main() {}")]);
    for (compile, linker) in [("cudacc", "bfd"), ("hipcc", "lld")] {
        let calls =
            sandbox.sh(&format!("{compile} k.cu && gpulink k.o -fuse-ld={linker} -Wl,--gc-sections -o app && ./app"));
        assert_has(&calls, &["fatbin", "unregister"]);
    }
}

#[cfg(feature = "llvm22")]
#[test]
fn the_layout_follows_the_objects() {
    let sandbox = Sandbox::with(&[("old.cu", "KERNEL old() {}"), ("new.cu", "KERNEL recent() {} int main() {}")]);
    let calls =
        sandbox.sh("(clang() { clang-19 \"$@\"; }; cudacc old.cu); cudacc new.cu; gpulink old.o new.o -o app && ./app");
    assert_has(&calls, &["cuda kernel old", "cuda kernel recent"]);
    let printed = sandbox.sh("(clang() { clang-19 \"$@\"; }; ompcc $FIXTURES/example/*.c); clang-19 ${CPU[@]} $B main.o physics.o -Wl,-rpath,$(llvm-config-19 --libdir) -o app && ./app");
    assert_has(&printed, &["energy 332833500"]);
}

#[test]
fn an_overriding_image_is_registered_as_it_is() {
    let sandbox = Sandbox::with(&[(
        "heavy.c",
        "#pragma omp declare target\ndouble energy(double m, double v) { return 1; }\n#pragma omp end declare target",
    )]);
    let printed = sandbox
        .sh("ompcc $FIXTURES/example/*.c heavy.c && offlink link main.o heavy.o --arch generic -o image
        omplink main.o physics.o -Wl,--override-image=openmp=image -o app; ./app || true");
    assert_eq!(printed, "energy 1000\n");
}
