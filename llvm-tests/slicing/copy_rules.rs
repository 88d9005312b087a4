//! One test for each rule of what a slice may copy.

use crate::support::platform::Platform;
use crate::support::{SLICE_MODES, Sandbox, assert_has, assert_lacks, fixture};

/// Runs a program of `fixtures/slicing` beside the peer's link of it. The CPU is quick enough for every mode.
fn check_answers(name: &str, platforms: &[Platform]) {
    let source = fixture(&format!("slicing/{name}.cpp"));
    let expected = source.lines().next().unwrap().strip_prefix("// expect: ").unwrap();
    let sandbox = Sandbox::new();
    for (&platform, is_debug) in platforms.iter().flat_map(|platform| [(platform, true), (platform, false)]) {
        let (options, link_options) = if is_debug { debug_options(platform) } else { ("-O2", "") };
        let link = format!("link_for {link_options} 1.o 2.o -o app");
        sandbox.on(
            platform,
            &format!(
                "for part in 1 2; do compile_for {options} -DPART=$part $FIXTURES/slicing/{name}.cpp -o $part.o; done"
            ),
        );
        // There, openmp-opt deletes a call in the peer's one module too.
        let is_optimized_openmp = platform == Platform::OpenMpNvidia || platform == Platform::OpenMpAmd && !is_debug;
        if name != "fewer_callers" || !is_optimized_openmp {
            let control = sandbox.on(platform, &format!("peer {link} >control.log 2>&1; run_on ./app"));
            assert_eq!(control.trim(), expected, "the control: {platform:?}, {options}");
        }
        for mode in if platform == Platform::Cpu { &SLICE_MODES[..] } else { &["kernel"] } {
            let printed = sandbox.on(platform, &format!("{link} -Wl,--offlink-slice={mode}; run_on ./app"));
            assert_eq!(printed.trim(), expected, "{platform:?}, {options}, {mode}");
        }
    }
}

/// The options to compile and to link with that come closest to `-O0 -g`, and that the peer can link.
fn debug_options(platform: Platform) -> (&'static str, &'static str) {
    match platform {
        Platform::Cpu | Platform::Hip => ("-O0 -g", "-O0 -g"),
        Platform::Cuda => ("-O0 -g", "-O0 -g -Xoffload-linker -g"),
        // Unoptimized, OpenMP's runtime does not link, and ptxas takes no DWARF with optimized code.
        Platform::OpenMpAmd => ("-O0 -g", ""),
        Platform::OpenMpNvidia => ("-O1 -g", ""),
    }
}

/// Links by kernel, and returns the kept file of each slice for `stage`, as text.
fn slices(sandbox: &Sandbox, arguments: &str, stage: &str) -> Vec<String> {
    let show = if stage.ends_with("bc") { "llvm-dis -o -" } else { "cat" };
    let script = format!(
        "offlink link {arguments} --slice kernel --save-temps -o out; for f in out.*.{stage}; do {show} $f; echo @@@@; done; rm out.*"
    );
    sandbox.sh(&script).split_terminator("@@@@\n").map(str::to_owned).collect()
}

fn count(slices: &[String], text: &str) -> usize {
    slices.iter().filter(|slice| slice.contains(text)).count()
}

#[test]
fn mutable_variables_have_one_owner() {
    check_answers("variables", Platform::ALL);
}

#[test]
fn constants_whose_address_is_seen_have_one_owner() {
    check_answers("constants", Platform::ALL);
}

#[test]
fn functions_whose_address_escapes_have_one_identity() {
    check_answers("function_addresses", Platform::ALL);
}

#[test]
fn constructors_and_assembly_are_linked_once() {
    check_answers("constructors", &[Platform::Cpu]);
}

#[test]
fn a_call_survives_when_its_slice_has_no_other() {
    check_answers("fewer_callers", Platform::ALL);
}

#[test]
fn a_constant_is_not_merged_into_one_that_another_slice_owns() {
    check_answers("equal_constants", &[Platform::Cpu, Platform::Cuda, Platform::Hip]);
}

#[test]
fn the_programs_own_puts_may_keep_its_argument() {
    check_answers("own_puts", &[Platform::Hip]);
}

#[test]
fn what_inline_assembly_names_or_defines_exists_once() {
    check_answers("assembly", Platform::ALL);
}

#[test]
fn a_named_section_keeps_its_order() {
    // NVPTX has no sections.
    check_answers("sections", &[Platform::Cpu, Platform::Hip]);
}

#[test]
fn debug_information_may_refer_to_other_slices() {
    check_answers("metadata", Platform::ALL);
}

#[test]
fn plain_inline_assembly_and_printed_texts_tie_nothing() {
    let source = r#"DEVICE int vprintf(const char *, void *);
        DEVICE __attribute__((noinline)) int lane() {
          int id;
          asm("{ .reg .u32 count; mov.u32 count, %%laneid; mov.u32 %0, count; }" : "=r"(id));
          return vprintf("a format", nullptr) + id;
        }
        extern "C" { __device__ int count; }
        KERNEL a() { count = lane(); }
        KERNEL b() { count = -lane(); }"#;
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    sandbox.sh("cudacc k.cu");
    let slices = slices(&sandbox, "k.o --arch sm_80", "preopt.bc");
    assert_eq!((count(&slices, "%laneid"), count(&slices, "private unnamed_addr constant [9 x i8]")), (2, 2));
}

#[test]
fn a_variable_that_the_compiler_shrank_to_one_bit_is_shared() {
    let module = "@state = internal addrspace(1) global i1 false
        define ptx_kernel void @set() {
          store i1 true, ptr addrspace(1) @state
          ret void
        }
        define ptx_kernel void @get(ptr %out) {
          %bit = load i1, ptr addrspace(1) @state
          %value = select i1 %bit, i32 8, i32 3
          store i32 %value, ptr %out
          ret void
        }";
    let sandbox = Sandbox::with(&[("k.ll", module)]);
    assert_eq!(count(&slices(&sandbox, "k.ll --arch sm_80", "ptx"), ".extern .global .align 1 .b8 "), 2);
}

#[test]
fn shared_memory_that_only_assembly_names_is_kept() {
    let module = r#"@tile = internal addrspace(3) global [4 x i32] undef, align 4
        @llvm.compiler.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(3) @tile to ptr)], section "llvm.metadata"
        define ptx_kernel void @a() {
          call void asm sideeffect "st.shared.u32 [tile], 1;", ""()
          ret void
        }
        define ptx_kernel void @b() { ret void }"#;
    let ptx = slices(&Sandbox::with(&[("k.ll", module)]), "k.ll --arch sm_80", "ptx");
    let with_both = ptx.iter().filter(|slice| slice.contains(".b8 tile[16]") && slice.contains("[tile]"));
    assert_eq!((with_both.count(), count(&ptx, "tile")), (1, 1));
}

#[test]
fn a_table_loses_its_rows_about_other_slices() {
    let module = "define ptx_kernel void @a() { ret void }\ndefine ptx_kernel void @b() { ret void }
        !modes = !{!0, !1}\n!0 = !{ptr @a, i32 31}\n!1 = !{ptr @b, i32 32}";
    let slices = slices(&Sandbox::with(&[("k.ll", module)]), "k.ll --arch sm_80", "preopt.bc");
    assert_eq!(["!{ptr @a, i32 31}", "!{ptr @b, i32 32}", "!{null"].map(|row| count(&slices, row)), [1, 1, 0]);
}

#[test]
fn a_type_test_sees_every_virtual_table() {
    let module = r#"@table = protected constant [2 x i64] [i64 1, i64 2], !type !{i64 0, !"Shape"}
        declare i1 @llvm.type.test(ptr, metadata)
        define void @__omp_offloading_1_2_tests_l3(ptr %object, ptr %out) {
          %is_shape = call i1 @llvm.type.test(ptr %object, metadata !"Shape")
          store i1 %is_shape, ptr %out
          ret void
        }"#;
    let linked = Sandbox::with(&[("k.ll", module)]).sh("offlink link k.ll --arch generic --emit ll -o -");
    assert_has(&linked, &["icmp eq"]);
    assert_lacks(&linked, &["store i1 false"]);
}

#[test]
fn a_difference_of_addresses_stays_in_one_object() {
    let module = "@a = hidden addrspace(1) global i32 1\n@b = hidden addrspace(1) global i32 2
        @distance = addrspace(1) constant i64 sub (i64 ptrtoint (ptr addrspace(1) @b to i64), i64 ptrtoint (ptr addrspace(1) @a to i64))
        define amdgpu_kernel void @sets_a(i32 %x) { store i32 %x, ptr addrspace(1) @a\nret void }
        define amdgpu_kernel void @apart() { ret void }";
    let slices = slices(&Sandbox::with(&[("k.ll", module)]), "k.ll --arch gfx90a", "preopt.bc");
    assert_has(&slices[0], &["@a = internal", "@b = internal", "@distance =", "@sets_a("]);
    assert_lacks(&slices[0], &["@apart"]);
}

#[test]
fn a_weak_function_is_not_copied_into_an_object_that_is_linked_further() {
    let module = "define weak protected i32 @hook() { ret i32 1234 }
        define amdgpu_kernel void @k(ptr %p) { %v = call i32 @hook()\nstore i32 %v, ptr %p\nret void }";
    let relocations = Sandbox::with(&[("k.ll", module)])
        .sh("offlink link k.ll --arch gfx90a --emit obj -o k.o; llvm-readelf --relocations k.o");
    assert_has(&relocations, &[" hook"]);
}

#[test]
fn textures_and_surfaces_stay_with_the_kernels_that_read_them() {
    let source = r#"template <class T, int = 1, int = 0> struct __attribute__((device_builtin_texture_type)) texture { int handle; };
        template <class T, int = 1> struct __attribute__((device_builtin_surface_type)) surface { int handle; };
        texture<float> picture;
        surface<void, 2> canvas;
        struct Four { float x, y, z, w; };
        __device__ Four fetch(texture<float>, int) asm("llvm.nvvm.tex.unified.1d.v4f32.s32");
        __device__ int load(surface<void, 2>, int, int) asm("llvm.nvvm.suld.2d.i32.zero");
        KERNEL both(float *p, int i) { *p = fetch(picture, i).x + load(canvas, i, i); }
        KERNEL one(float *p, int i) { *p = fetch(picture, i).y; }
        KERNEL apart() {}"#;
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    sandbox.sh("cudacc k.cu");
    let slices = slices(&sandbox, "k.o --arch sm_80", "ptx");
    assert_has(&slices[0], &[".texref picture", ".surfref canvas", ".entry both", ".entry one"]);
    assert_eq!(count(&slices, "picture"), 1);
    assert_eq!(sandbox.kernels("out"), ["sm_80: apart both one"]);
}

#[test]
fn host_code_may_name_another_files_kernel_with_line_tables() {
    let sandbox = Sandbox::with(&[
        ("a.cpp", "KERNEL first(long *cell) { *cell = 1; }"),
        (
            "b.cpp",
            "KERNEL first(long *); KERNEL second(long *cell) { *cell = 2; }
            int main() { __builtin_printf(\"%ld %ld\", launch(first), launch(second)); }",
        ),
    ]);
    for platform in [Platform::Cuda, Platform::Hip] {
        sandbox.on(platform, "compile_for -gline-tables-only a.cpp b.cpp");
        assert_eq!(sandbox.run_beside_peer(platform, "a.o b.o"), "1 2");
    }
}

#[test]
fn the_workload_is_right_in_every_mode() {
    let sandbox = Sandbox::new();
    sandbox.sh("workload --files 3 --kernels 5 && ompcc *.cpp");
    for mode in SLICE_MODES {
        assert_eq!(sandbox.sh(&format!("omplink *.o -Wl,--offlink-slice={mode} -o app && ./app")), "ok 15 kernels\n");
    }
}

#[test]
fn outlined_regions_do_not_tie_kernels_together() {
    let sandbox = Sandbox::new();
    let steps = sandbox
        .sh("ompcc $FIXTURES/example/*.c && workload --files 1 --kernels 3 && ompcc unit0.cpp helpers.cpp
        omplink *.o -Wl,--offlink-slice=kernel,--dry-run -o app");
    assert_eq!(steps.matches(": kernel `").count(), 4, "{steps}");
    assert_lacks(&steps, &["together"]);
}

#[test]
fn openmps_source_locations_have_no_owner() {
    let sandbox = Sandbox::new();
    let symbols = sandbox.sh("workload --files 1 --kernels 3 && ompcc *.cpp
        omplink *.o -Wl,--offlink-slice=kernel -o app; offlink extract app -o app.so; llvm-nm app.so");
    assert_has(&symbols, &["__omp_offloading_"]);
    assert_lacks(&symbols, &["anon_"]);
}

#[test]
fn functions_strings_and_shared_memory_are_copied() {
    let source = r#"__shared__ int tile[32];
        DEVICE __attribute__((noinline)) int helper(int i) { tile[i] += "a literal"[i]; return tile[0]; }
        KERNEL a(int *p) { *p = helper(*p); }
        KERNEL b(int *p) { *p = helper(*p + 1); }"#;
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    sandbox.sh("cudacc k.cu && hipcc k.cu -o hip.o");
    for arguments in ["k.o --arch sm_80", "hip.o --arch gfx90a"] {
        let slices = slices(&sandbox, arguments, "preopt.bc");
        for copied in ["define internal", "@tile = internal", "c\"a literal"] {
            assert_eq!(count(&slices, copied), 2, "{copied} in {slices:?}");
        }
    }
}

#[test]
fn constants_fold_unless_the_host_may_set_them() {
    let module = r#"target triple = "nvptx64-nvidia-cuda"
        @fixed = addrspace(1) constant i32 1234
        @settable = addrspace(4) externally_initialized constant i32 5678
        define ptx_kernel void @a(ptr %p) {
          %v = load i32, ptr addrspace(1) @fixed
          store i32 %v, ptr %p
          ret void
        }
        define ptx_kernel void @b(ptr %p) {
          %v = load i32, ptr addrspace(4) @settable
          store i32 %v, ptr %p
          ret void
        }"#;
    let slices = slices(&Sandbox::with(&[("k.ll", module)]), "k.ll --arch sm_80", "ptx");
    assert_has(
        &slices[0],
        &[".visible .global .align 4 .u32 fixed = 1234", ".visible .const .align 4 .u32 settable = 5678"],
    );
    assert_has(&slices[1], &["1234"]);
    assert_lacks(&slices[1], &["ld.global"]);
    assert_has(&slices[2], &[".extern .const", "ld.const"]);
    assert_lacks(&slices[2], &["5678"]);
}

#[test]
fn imported_variables_take_the_memory_and_size_of_their_definitions() {
    let user = "extern __device__ const int table[]; extern __device__ struct Opaque opaque;
        KERNEL k(const void **p) { p[0] = &table[(long)p[2]]; p[1] = &opaque; }";
    let owner = "extern __device__ const int table[] = {1, 2}; __device__ struct Opaque { long a, b; } opaque;";
    let sandbox = Sandbox::with(&[("user.cu", user), ("owner.cu", owner)]);
    sandbox.sh("cudacc user.cu owner.cu");
    let slices = slices(&sandbox, "user.o owner.o --arch sm_80", "ptx");
    assert_has(&slices[1], &[".extern .const .align 4 .b8 table[8]", ".extern .global .align 8 .b8 opaque[16]"]);
    sandbox.fails(
        "cudacc -fno-offload-lto owner.cu; offlink link user.o owner.o --arch sm_80 -o out",
        &["nvlink failed", "'table' in 'owner.o'", "kernel `k` of user.o"],
    );
}

#[test]
fn indirect_callers_stay_with_all_they_may_call() {
    let source = r#"static __device__ int callback(int x) { return x * x; }
        __device__ int (*pointer)(int);
        KERNEL sets() { pointer = callback; }
        KERNEL calls(int *p) { *p = pointer(*p); }
        KERNEL apart(int *p) { *p = 1; }"#;
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    sandbox.sh("cudacc k.cu && hipcc k.cu -o hip.o");
    for arguments in ["k.o --arch sm_80", "hip.o --arch gfx90a"] {
        let slices = slices(&sandbox, arguments, "postopt.bc");
        assert_has(&slices[0], &["void @sets(", "void @calls(", "callback"]);
        assert_eq!((count(&slices, "callback"), slices[0].contains("@apart")), (1, false));
    }
}

#[test]
fn what_compiled_objects_name_is_kept_once_with_their_callers() {
    let bitcode = r#"__shared__ int state;
        DEVICE int from_cubin(int);
        DEVICE int from_bitcode(int x) { return state + x; }
        KERNEL calls(int *p) { state = *p; *p = from_cubin(*p); }
        KERNEL apart(int *p) { *p = from_bitcode(*p); }"#;
    let cubin = "DEVICE int from_bitcode(int); DEVICE int from_cubin(int x) { return from_bitcode(x) + 1; }";
    let sandbox = Sandbox::with(&[("a.cu", bitcode), ("b.cu", cubin)]);
    sandbox.sh("cudacc a.cu && cudacc -fno-offload-lto b.cu");
    let slices = slices(&sandbox, "a.o b.o --arch sm_80", "ptx");
    assert_has(&slices[0], &[".entry calls", ") from_bitcode("]);
    assert_eq!(count(&slices, ".visible .func"), 1);
    assert_eq!(sandbox.kernels("out"), ["sm_80: apart calls"]);
}

#[test]
fn cuda_functions_that_nothing_reaches_stay_only_in_relocatable_output() {
    let sandbox = Sandbox::with(&[("k.cu", "DEVICE int unreached(int x) { return x; } KERNEL k() {}")]);
    assert_lacks(&sandbox.sh("cudacc k.cu && offlink link k.o --arch sm_80 --emit ptx -o -"), &["unreached"]);
    assert_has(&sandbox.sh("offlink link k.o --arch sm_80 --emit obj -o k.cubin && llvm-nm k.cubin"), &["unreached"]);
}

#[test]
fn one_note_holds_the_formats_of_buffered_printf() {
    let module = |name: &str| {
        format!(
            "target triple = \"amdgcn-amd-amdhsa\"\ndefine amdgpu_kernel void @{name}() {{ ret void }}\n!llvm.printf.fmts = !{{!0}}\n!0 = !{{!\"0:0:1,from {name}\"}}"
        )
    };
    let sandbox = Sandbox::with(&[("a.ll", &module("a")), ("b.ll", &module("b"))]);
    let notes =
        sandbox.sh("offlink link a.ll b.ll --arch gfx90a --slice kernel -o image && llvm-readelf --notes image");
    assert_eq!(notes.matches("amdhsa.printf").count(), 1);
    assert_has(&notes, &["from a", "from b"]);
}

#[test]
fn statics_of_one_name_stay_apart_on_gpus() {
    let source = "static __device__ int count; KERNEL A(int *p) { *p = ++count; } KERNEL B(int *p) { *p = --count; }";
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    for (compile, arch) in [("cudacc", "sm_80"), ("hipcc", "gfx90a")] {
        let symbols = sandbox.sh(&format!(
            "{compile} k.cu -DA=a -DB=b -o 1.o; {compile} k.cu -DA=c -DB=d -o 2.o
            offlink link 1.o 2.o --arch {arch} --slice kernel -o image; llvm-nm --defined-only image"
        ));
        assert_eq!(symbols.matches("count").count(), 2, "{symbols}");
    }
}
