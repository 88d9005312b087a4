//! Slicing never changes what a generated program does. `OFFLINK_TEST_SEEDS=FIRST..END` tries other programs.

use crate::generator::{NAMED_FILES, Program, program};
use crate::support::{MAJOR, SLICE_MODES, Sandbox};

/// Each build has programs of its own.
const USUAL_SEEDS: std::ops::Range<u64> = if MAJOR == 19 { 0..18 } else { 18..36 };

/// Two tests share the seeds, so that two cores do.
fn check_seeds(parity: u64) {
    let seeds = std::env::var("OFFLINK_TEST_SEEDS").map_or(USUAL_SEEDS, |range| {
        let (first, end) = range.split_once("..").unwrap();
        first.parse().unwrap()..end.parse().unwrap()
    });
    let failed: Vec<u64> =
        seeds.filter(|seed| seed % 2 == parity && std::panic::catch_unwind(|| check(*seed)).is_err()).collect();
    assert!(failed.is_empty(), "seeds that failed: {failed:?}");
}

#[test]
fn programs_of_even_seeds_keep_their_meaning() {
    check_seeds(0);
}

#[test]
fn programs_of_odd_seeds_keep_their_meaning() {
    check_seeds(1);
}

fn check(seed: u64) {
    println!("seed {seed}");
    let (program, sandbox) = (program(seed), Sandbox::new());
    program.files.iter().for_each(|(name, text)| sandbox.write(name, text));
    let level = if seed % 4 < 3 { "-O2" } else { "-O0" };
    // Named in this order, with the rest in an archive.
    let build = |compile: &str| {
        sandbox.sh(&format!(
            "rm -f *.o *.a; {compile} {level} -w -I$FIXTURES/slicing *.cpp; ar rc librest.a file[{NAMED_FILES}-9].o"
        ))
    };
    let inputs = "main.o file1.o librest.a";

    build("clang++ -c");
    let expected = sandbox.sh(&format!("clang++ {inputs} -o plain && ./plain"));
    build("ompcc");
    for mode in SLICE_MODES {
        let link = format!("omplink {level} {inputs} -Wl,--offlink-slice={mode}");
        let printed = sandbox.sh(&format!("rm -rf cache; {link} -o cold; {link} -o cached; cmp cold cached; ./cached"));
        assert_eq!(printed, expected, "{mode}");
    }

    let openmp = "clang++ -fopenmp -foffload-lto --rocm-device-lib-path=$ROCM_DEVICE_LIB_PATH -w";
    for (compile, arch) in [("cudacc", "sm_80"), ("hipcc", "gfx90a")] {
        // Debian has the device runtime only for 19.
        let link = if MAJOR == 19 && seed.is_multiple_of(3) {
            build(&format!("{openmp} --offload-arch={arch} -c"));
            // Unoptimized, that runtime needs a C library for AMD's GPUs.
            let level = if arch == "sm_80" { level } else { "-O2" };
            format!("{openmp} {level} --offload-arch={arch} $B -Wl,--allow-shlib-undefined")
        } else {
            build(compile);
            format!("gpulink {level}")
        };
        for mode in SLICE_MODES {
            let link = format!("{link} {inputs} -Wl,--offlink-slice={mode}");
            sandbox.sh(&format!("{link} -o cold; {link} -o cached; cmp cold cached"));
            check_image(&sandbox, &program, &format!("{arch}, {mode}"));
        }
    }
}

fn check_image(sandbox: &Sandbox, program: &Program, case: &str) {
    let kernels = sandbox.kernels("cached").concat();
    // OpenMP's symbols hold the mangled name of the function around the region.
    let number_of = |name: &String| {
        let forms = [format!("{} ", name), format!("{}{name}l_l", name.len())];
        forms.iter().map(|form| format!("{kernels} ").matches(form).count()).sum::<usize>()
    };
    assert!(program.kernels.iter().all(|name| number_of(name) == 1), "{case}: {kernels}");
    assert!(!kernels.contains("unwanted"), "{case}: {kernels}");

    let symbols = sandbox.sh(
        "offlink extract cached -o images/ >/dev/null; llvm-nm $(find images -type f ! -name '*.ptx'); rm -r images",
    );
    for (name, most) in &program.variables {
        // OpenMP adds a constant that refers to each static variable.
        let rows: Vec<&str> = symbols.lines().filter(|row| row.contains(name) && !row.contains("$ref")).collect();
        assert!(rows.len() <= *most && rows.iter().all(|row| !row.contains(" U ")), "{case}: {name} in\n{symbols}");
    }
    assert!(symbols.contains("variable"), "{case}: {symbols}");
}
