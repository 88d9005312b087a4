//! Self-checking programs on the emulated GPUs, and the checks that make those stricter than hardware.

use crate::support::platform::Platform;
use crate::support::{SLICE_MODES, Sandbox, assert_has};
use object::{Object, ObjectSection, ObjectSymbol};

/// How the peer links objects that were compiled with `-O0 -g`. Given `-g` itself, it may ask ptxas to optimize debug
/// code, which ptxas refuses.
pub const PEER_DEBUG: &str = "-O0 -Xoffload-linker -g";

impl Sandbox {
    /// Makes `app` with the command `link`, and checks that it prints `expected` and nothing else, on either stream.
    #[track_caller]
    pub fn assert_prints(&self, platform: Platform, link: &str, expected: &str) {
        self.on(platform, &format!("{link} -o app"));
        assert_eq!(self.on(platform, "run_on ./app"), expected, "{platform:?}: {link}");
    }

    /// The same with the peer's link first, as the control. `app` is left as offlink links it.
    #[track_caller]
    pub fn assert_both_print(&self, platform: Platform, link: &str, expected: &str) {
        self.assert_prints(platform, &format!("B=; {link}"), expected);
        self.assert_prints(platform, link, expected);
    }
}

fn check_program(platform: Platform, flags: &str) {
    let (folder, checks) = match platform {
        Platform::Hip | Platform::Cuda => ("kernels", 18),
        _ => ("openmp", 15),
    };
    let (sandbox, expected) = (Sandbox::new(), format!("ok {checks} checks\n"));
    sandbox.on(platform, &format!("compile_for {flags} $FIXTURES/programs/{folder}/*.cpp"));
    let peer_flags = if flags == "-O0 -g" { PEER_DEBUG } else { flags };
    sandbox.assert_prints(platform, &format!("peer link_for {peer_flags} *.o"), &expected);
    for slicing in ["", "-Wl,--offlink-slice=kernel"] {
        sandbox.assert_prints(platform, &format!("link_for {flags} {slicing} *.o"), &expected);
    }
}

#[test]
fn the_programs_give_right_answers() {
    Platform::gpus().for_each(|platform| check_program(platform, ""));
}

#[test]
fn the_programs_give_right_answers_with_line_tables() {
    Platform::gpus().for_each(|platform| check_program(platform, "-gline-tables-only"));
}

#[test]
fn unoptimized_kernels_with_debug_information_give_right_answers() {
    [Platform::Hip, Platform::Cuda].into_iter().for_each(|platform| check_program(platform, "-O0 -g"));
}

/// The workloads of the other models run in `cuda_hip` and `openmp_gpu`.
#[test]
fn the_hip_workload_gives_right_answers() {
    let sandbox = Sandbox::new();
    sandbox.sh("workload --model hip --files 2 --kernels 5 --divide
        clang++ -O2 -w -nogpuinc -nogpulib -fgpu-rdc --offload-new-driver --offload-arch=gfx90a -mcode-object-version=5 -c *.hip");
    sandbox.assert_both_print(Platform::Hip, "link_for *.o", "ok 10 kernels\n");
}

/// Runs a program of `fixtures/programs/lds`, with the objects that `sandbox` holds, as it is linked in each way.
/// Its kernel `plain` must get no LDS.
/// There is no control: the peer's link is wrong for the constructor, and with LLVM 19 for the pointers too.
fn check_lds_program(sandbox: &Sandbox, file: &str, expected: &str) {
    for level in ["-O2", "-O0"] {
        sandbox.on(Platform::Hip, &format!("compile_for {level} $FIXTURES/programs/lds/{file} -o k.o"));
        let slicings = SLICE_MODES.map(|mode| format!("slice={mode}"));
        for slicing in slicings.iter().map(String::as_str).chain(["piece-size=1"]) {
            let link = format!("link_for {level} *.o -Wl,--offlink-{slicing},--offlink-report=r.json");
            assert_eq!(sandbox.on(Platform::Hip, &format!("{link} -o app")), "", "{link}");
            assert_eq!(sandbox.on(Platform::Hip, "run_on ./app"), expected, "{link}");
            let report = sandbox.json("cat r.json");
            let kernels = report["targets"][0]["kernels"].as_array().unwrap();
            let plain = kernels.iter().find(|kernel| kernel["symbol"] == "plain").unwrap();
            assert_eq!(plain["shared_bytes"], 0, "{link}");
        }
    }
}

#[test]
fn a_kernel_gets_the_lds_that_it_reaches_through_a_pointer() {
    check_lds_program(&Sandbox::new(), "pointers.cpp", "ok 12 checks\n");
}

#[test]
fn a_constructor_gets_the_lds_that_it_uses() {
    let sandbox = Sandbox::new();
    sandbox.sh("llvm-as $FIXTURES/programs/lds/constructor.ll -o list.bc
        offlink pack --image=file=list.bc,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip -o list.pack
        clang -c -x c /dev/null -o host; offlink embed host list.pack -o list.o");
    check_lds_program(&sandbox, "constructor.cpp", "ok 1 checks\n");
}

/// Links a program whose one kernel has this body, and gets `*cell` as 63.
fn one_kernel(platform: Platform, body: &str) -> Sandbox {
    let main = "extern \"C\" int printf(const char *, ...); int main() { printf(\"%lx\\n\", launch(k, 63)); }";
    let sandbox = Sandbox::with(&[("k.cpp", &format!("KERNEL k(long *cell) {{ {body} }}\n{main}"))]);
    sandbox.on(platform, "compile_for k.cpp && link_for k.o -o app && offlink extract app -o app.image");
    sandbox
}

#[track_caller]
fn assert_stops(sandbox: &Sandbox, platform: Platform, program: &str, why: &str) {
    let (status, printed) =
        sandbox.try_sh(&format!("PLATFORM={}; chmod +x {program}; run_on ./{program}", platform.name()));
    assert_eq!(status, Some(96), "{printed}");
    assert_has(&printed, &["GPU fault: ", why]);
}

fn find(bytes: &[u8], part: &[u8]) -> usize {
    bytes.windows(part.len()).position(|window| window == part).unwrap()
}

/// An offset in an image, and the bytes to put there.
type Edit = (usize, &'static [u8]);

/// Some edits, and what the emulator must say of them.
type Cut = (Vec<Edit>, &'static str);

/// Checks that the program runs as it is linked, and that each set of edits to its image stops it for its reason.
fn check_budgets(platform: Platform, body: &str, cuts: fn(&[u8]) -> [Cut; 3]) {
    let use_memory = "__shared__ volatile int shared[64]; volatile int local[64];
        shared[*cell] = 1; local[*cell] = 2; *cell = shared[*cell] + local[*cell];";
    let sandbox = one_kernel(platform, &format!("{body} {use_memory}"));
    assert_eq!(sandbox.on(platform, "run_on ./app"), "3\n");
    let (app, image) = (sandbox.read("app"), sandbox.read("app.image"));
    let start = find(&app, &image);
    for (edits, why) in cuts(&image) {
        let mut cut = app.clone();
        edits.iter().for_each(|(offset, bytes)| cut[start + offset..][..bytes.len()].copy_from_slice(bytes));
        sandbox.write("cut", cut);
        assert_stops(&sandbox, platform, "cut", why);
    }
}

#[test]
fn gfx90a_stops_at_a_budget_that_is_too_small() {
    check_budgets(Platform::Hip, r#"asm volatile("v_mov_b32 v40, 0" ::: "v40");"#, |image| {
        // The descriptor lies in the first segment, where an address is also an offset.
        let descriptor = object::File::parse(image).unwrap().symbol_by_name("k.kd").unwrap().address() as usize;
        // The metadata has each size too, as a tag and two big-endian bytes.
        let size = |field: usize, key: &[u8]| -> Vec<Edit> {
            vec![(descriptor + field, &[16, 0]), (find(image, key) + key.len() + 1, &[0, 16])]
        };
        [
            (size(0, b".group_segment_fixed_size"), "access outside the kernel's LDS"),
            (size(4, b".private_segment_fixed_size"), "access outside the kernel's scratch"),
            (vec![(descriptor + 48, &[0])], "register beyond the kernel's budget of 8"),
        ]
    });
}

#[test]
fn sm_80_stops_at_a_budget_that_is_too_small() {
    check_budgets(Platform::Cuda, "", |image| {
        let cubin = object::File::parse(image).unwrap();
        let attributes = cubin.section_by_name(".nv.info").unwrap().file_range().unwrap().0 as usize;
        // An attribute is its format, name and size, then a symbol and a value.
        let value_of = |name: u8| attributes + find(&image[attributes..], &[4, name, 8, 0]) + 8;
        let (stack_size, register_count) = (value_of(0x12), value_of(0x2f));
        let section_headers = usize::from_le_bytes(image[0x28..0x30].try_into().unwrap());
        let shared_size = section_headers + 64 * cubin.section_by_name(".nv.shared.k").unwrap().index().0 + 32;
        [
            (vec![(shared_size, &[16, 0])], "access outside the kernel's shared memory"),
            // The stack grows down, so the frame starts below address 0.
            (vec![(stack_size, &[0, 0])], "access outside the kernel's stack"),
            (vec![(register_count, &[2])], "register beyond the kernel's budget of 2"),
        ]
    });
}

#[test]
fn an_unknown_instruction_stops_the_run() {
    for (platform, assembly, shown) in [
        (Platform::Hip, r#""v_sin_f32 %0, %0" : "+v"(x)"#, "v_sin_f32"),
        (Platform::Cuda, r#""movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(x)"#, "MOVM"),
    ] {
        let sandbox = one_kernel(platform, &format!("int x = *cell; asm({assembly}); *cell = x;"));
        assert_stops(&sandbox, platform, "app", &format!("unknown instruction at {shown}"));
    }
}

#[test]
fn memory_starts_poisoned() {
    for platform in [Platform::Hip, Platform::Cuda] {
        let body = "__shared__ volatile unsigned shared[64]; volatile unsigned local[64];
            shared[0] = local[0] = 0; *cell = (long)shared[*cell] << 32 | local[*cell];";
        assert_eq!(one_kernel(platform, body).on(platform, "run_on ./app"), "cdcdcdcdcdcdcdcd\n");
    }
}
