//! Which definition prevails, which members are taken, and the errors for symbols.

use crate::support::{Sandbox, assert_has, assert_lacks};

const KERNEL: &str =
    "declare i32 @f()\ndefine ptx_kernel void @k(ptr %p) {\n%v = call i32 @f()\nstore i32 %v, ptr %p\nret void\n}";

fn f_returns(linkage: &str, value: u32) -> String {
    format!("define {linkage} i32 @f() {{ ret i32 {value} }}")
}

fn link(sandbox: &Sandbox, inputs: &str) -> String {
    sandbox.sh(&format!("offlink link {inputs} --arch sm_80 --emit ll -o -"))
}

#[test]
fn strong_beats_weak_and_the_first_weak_wins() {
    let sandbox = Sandbox::with(&[
        ("k.ll", KERNEL),
        ("w1.ll", &f_returns("weak", 1)),
        ("w2.ll", &f_returns("weak", 2)),
        ("s.ll", &f_returns("", 3)),
    ]);
    for (inputs, value) in [("w1.ll w2.ll", 1), ("w2.ll w1.ll", 2), ("w1.ll s.ll w2.ll", 3)] {
        assert_has(&link(&sandbox, &format!("k.ll {inputs}")), &[&format!("store i32 {value}")]);
    }
}

#[test]
fn the_largest_common_wins_with_the_strictest_alignment() {
    let sandbox =
        Sandbox::with(&[("a.ll", "@c = common global i8 0, align 64"), ("b.ll", "@c = common global i64 0, align 8")]);
    assert_has(&link(&sandbox, "a.ll b.ll"), &["global i64 0, align 64"]);
}

#[test]
fn a_comdat_is_taken_whole_and_its_constructor_once() {
    let group = |value: u32| {
        format!(
            "$g = comdat any\n@g = global i32 {value}, comdat\ndefine i32 @f() comdat($g) {{ ret i32 {value} }}
            define internal void @init() comdat($g) {{\nstore volatile i32 {value}0, ptr @g\nret void\n}}
            @llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 1, ptr @init, ptr @g }}]"
        )
    };
    let linked = link(&Sandbox::with(&[("k.ll", KERNEL), ("a.ll", &group(7)), ("b.ll", &group(8))]), "k.ll a.ll b.ll");
    assert_has(&linked, &["global i32 7", "store i32 7", "i32 70", "[1 x { i32, ptr, ptr }]"]);
    assert_lacks(&linked, &["i32 8"]);
}

#[test]
fn an_alias_keeps_the_body_that_lost_its_name() {
    let aliased = format!("{}\n@old = hidden alias i32 (), ptr @f", f_returns("weak", 1));
    let kernel = "declare i32 @f()\ndeclare i32 @old()\ndefine amdgpu_kernel void @k(ptr %p) {
        %a = call i32 @f()\n%b = call i32 @old()\n%v = add i32 %a, %b\nstore i32 %v, ptr %p\nret void\n}";
    let sandbox = Sandbox::with(&[("k.ll", kernel), ("a.ll", &aliased), ("s.ll", &f_returns("", 30))]);
    assert_has(&sandbox.sh("offlink link k.ll a.ll s.ll --arch gfx90a --emit ll -o -"), &["store i32 31"]);
}

#[test]
fn members_are_taken_through_a_chain_and_only_when_needed() {
    let calls_g = "declare i32 @g()\ndefine i32 @f() {\n%v = call i32 @g()\nret i32 %v\n}";
    let sandbox = Sandbox::with(&[
        ("k.ll", KERNEL),
        ("f.ll", calls_g),
        ("g.ll", "define i32 @g() { ret i32 9 }"),
        ("u.ll", "@unused = global i32 1"),
    ]);
    sandbox.sh("for m in f g u; do llvm-as $m.ll; done; llvm-ar rcS lib.a u.bc g.bc f.bc");
    let linked = link(&sandbox, "lib.a k.ll --why g");
    assert_has(&linked, &["store i32 9", "`g` comes from lib.a(g.bc), which is linked because the"]);
    assert_lacks(&linked, &["unused"]);
}

#[test]
fn a_weak_reference_takes_no_member_and_is_null() {
    let kernel = "declare extern_weak i32 @f()\ndefine ptx_kernel void @k(ptr %p) {\nstore ptr @f, ptr %p\nret void\n}";
    let sandbox = Sandbox::with(&[("k.ll", kernel), ("f.ll", &f_returns("", 1))]);
    sandbox.sh("llvm-as f.ll && llvm-ar rc lib.a f.bc");
    assert_has(&link(&sandbox, "k.ll lib.a"), &["store ptr null"]);
}

#[test]
fn symbol_errors_give_the_readable_name_and_the_files() {
    let sandbox = Sandbox::with(&[
        ("caller.cu", "__device__ int flux(int); KERNEL k(int *p) { *p = flux(*p); } int main() {}"),
        ("flux.cu", "__device__ int flux(int x) { return x; }"),
    ]);
    for compile in ["hipcc", "cudacc", "cudacc -fno-offload-lto"] {
        sandbox.sh(&format!("{compile} caller.cu flux.cu; cp flux.o again.o; rm -f lib.a; ar rc lib.a again.o"));
        sandbox.fails("gpulink caller.o -o out", &["undefined device symbol `flux(int)`", "referenced by caller.o"]);
        let duplicate = "gpulink caller.o flux.o -Wl,--whole-archive lib.a -Wl,--no-whole-archive -o out";
        sandbox.fails(duplicate, &["duplicate device symbol `flux(int)`", "in flux.o", "in lib.a(again.o)"]);
    }
}

#[test]
fn dead_references_and_the_drivers_functions_are_no_error() {
    let source = r#"DEVICE int missing(); DEVICE int vprintf(const char *, void *); DEVICE void *malloc(unsigned long);
        extern __shared__ int dynamic[];
        DEVICE int dead() { return missing(); }
        KERNEL k() { vprintf("x", malloc(dynamic[0])); }"#;
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    sandbox.sh("cudacc k.cu && offlink link k.o --arch sm_80 -o image");
    assert_eq!(sandbox.kernels("image"), ["sm_80: k"]);
}

#[test]
fn a_cpu_image_takes_host_libraries_and_names_what_none_has() {
    let source = |function: &str| {
        format!(
            "double {function}(double);\nint main(int n, char **v) {{ double x = 27 * n;\n#pragma omp target map(x)\nx = {function}(x);\nreturn x < 2.99 || x > 3.01; }}"
        )
    };
    let sandbox = Sandbox::with(&[("good.c", &source("cbrt")), ("bad.c", &source("nowhere"))]);
    sandbox.sh("ompcc -fno-builtin good.c bad.c && omplink good.o -lm -o app && ./app");
    sandbox.fails("omplink bad.o -o out", &["undefined device symbol `nowhere`", "bad.o"]);
}

#[test]
fn cpu_bitcode_and_objects_call_each_other() {
    let sandbox = Sandbox::with(&[
        ("a.c", "#pragma omp declare target\nint there(int);\nint back(int x) { return x + 2; }\n#pragma omp end declare target
            int main() { int x = 4;\n#pragma omp target map(x)\nx = there(x);\nreturn x != 60; }"),
        ("b.c", "#pragma omp declare target\nint back(int);\nint there(int x) { return back(x) * 10; }\n#pragma omp end declare target"),
    ]);
    assert_has(
        &sandbox
            .sh("ompcc a.c && ompcc -fno-offload-lto b.c && omplink a.o b.o -o app && ./app && offlink inspect b.o"),
        &["openmp, object"],
    );
}

#[test]
fn vendor_libraries_are_linked_late_and_only_as_needed() {
    let source = |function: &str| {
        format!("DEVICE float {function}(float); KERNEL k(float *p) {{ *p = {function}(*p); }} int main() {{}}")
    };
    let sandbox = Sandbox::with(&[("nv.cu", &source("__nv_expf")), ("amd.cu", &source("__ocml_floor_f32"))]);
    let libdevice = "$CUDA_PATH/nvvm/libdevice/libdevice.10.bc";
    let ptx =
        sandbox.sh(&format!("cudacc nv.cu && offlink link nv.o --arch sm_80 --device-lib {libdevice} --emit ptx -o -"));
    assert_has(&ptx, &["ex2.approx"]);
    assert_lacks(&ptx, &["__nv_", "warning"]);
    for option in
        [format!("-Xoffload-linker {libdevice}"), format!("-Wl,--builtin-bitcode=nvptx64-nvidia-cuda={libdevice}")]
    {
        sandbox.sh(&format!("gpulink nv.o {option} -o app"));
        assert_eq!(sandbox.kernels("app"), ["sm_80: k"]);
    }
    let assembly = sandbox.sh(
        "hipcc amd.cu && offlink link amd.o --arch gfx90a --device-lib $ROCM_DEVICE_LIB_PATH/ocml.bc --emit asm -o -",
    );
    assert_has(&assembly, &["v_floor_f32"]);
    assert_lacks(&assembly, &["__ocml"]);
}

#[test]
fn the_users_code_overrides_a_device_library() {
    let library = format!("{}\n@exported = global i32 1\ndefine void @other() {{ ret void }}", f_returns("", 1));
    let user = format!(
        "{}\ndeclare void @other()\ndefine ptx_kernel void @j() {{\ncall void @other()\nret void\n}}",
        f_returns("", 2)
    );
    let sandbox = Sandbox::with(&[("k.ll", KERNEL), ("lib.ll", &library), ("user.ll", &user)]);
    let linked = link(&sandbox, "k.ll user.ll --device-lib lib.ll");
    assert_has(&linked, &["store i32 2"]);
    assert_lacks(&linked, &["exported"]);
}
