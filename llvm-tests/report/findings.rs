//! What a report finds, in a kernel and in what it calls, and that its advice works.

use crate::support::{MAJOR, Sandbox, assert_has, assert_lacks};
use serde_json::{Value, json};

const GPUS: [(&str, &str); 2] = [("cudacc", "sm_80"), ("hipcc", "gfx90a")];

/// Links a program of `fixtures/findings` to `NAME` and `NAME.json`, and returns that report's one target.
fn link(sandbox: &Sandbox, (compile, arch): (&str, &str), fixture: &str, flags: &str, name: &str) -> Value {
    let is_openmp = fixture.ends_with(".c");
    let openmp = format!("clang -c -O2 -fopenmp -nogpulib -foffload-lto --offload-arch={arch}");
    let (compile, library) =
        if is_openmp { (&*openmp, "--device-lib $LLVM/lib/libomptarget.devicertl.a") } else { (compile, "") };
    sandbox.sh(&format!(
        "{compile} -w -gline-tables-only {flags} $FIXTURES/findings/{fixture} -o k.o
        offlink link k.o {library} --arch {arch} --report {name}.json -o {name}"
    ));
    sandbox.json(&format!("cat {name}.json"))["targets"][0].take()
}

fn of_kind<'r>(target: &'r Value, kind: &str) -> Vec<&'r Value> {
    target["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == kind).collect()
}

/// Whether the second kernel is better than the first.
type Improves = fn(&Value, &Value) -> bool;

fn falls(before: &Value, after: &Value) -> bool {
    before.as_f64().unwrap() > after.as_f64().unwrap()
}

#[test]
fn each_finding_goes_and_its_figure_improves_when_the_advice_is_taken() {
    let spills: Improves = |old, new| falls(&old["total_spill_bytes"], &new["total_spill_bytes"]);
    let occupancy: Improves = |old, new| falls(&new["occupancy"]["percent"], &old["occupancy"]["percent"]);
    let mut cases: Vec<(&str, &str, &str, Improves)> = vec![
        ("spills", "spills.cu", "spills.cu:10", spills),
        ("spills", "callee-spills.cu", "`crowded(int volatile*)` at ", spills),
        ("unbounded-stack", "unbounded-stack.cu", "recursion in `paths(int)` at ", |old, new| {
            old["stack_unbounded"] == true && new["stack_unbounded"] == false
        }),
        ("stack-array", "stack-array.cu", "stack-array.cu:8", |old, new| {
            falls(&old["stack_bytes"], &new["stack_bytes"])
        }),
        ("shared-memory", "shared-memory.cu", "wide_tile", occupancy),
        ("indirect-call", "indirect-call.cu", "indirect-call.cu:8", |old, new| {
            falls(&old["registers"], &new["registers"])
        }),
        ("occupancy-step", "occupancy-step.cu", "registers in `reverse`", occupancy),
        ("slow-slice", "slow-slice.cu", "`adjust(int)` makes an indirect call", |old, new| {
            old["slice"]["tied_by"].is_string() && new["slice"]["tied_by"].is_null()
        }),
    ];
    if MAJOR == 19 {
        cases.push(("globalized-variable", "globalized-variable.c", "globalized-variable.c:12", |old, new| {
            falls(&old["shared_bytes"], &new["shared_bytes"])
        }));
        cases.push(("generic-mode", "generic-mode.c", "generic-mode.c:", |old, new| {
            old["mode"] == "generic" && new["mode"] == "spmd"
        }));
    }
    let sandbox = Sandbox::new();
    for (kind, fixture, origin, improves) in cases {
        for gpu in GPUS {
            let [old, new] = ["", "-DMENDED"].map(|flags| link(&sandbox, gpu, fixture, flags, "image"));
            let is_named = |finding: &&Value| finding["origin"].as_str().unwrap().contains(origin);
            assert!(of_kind(&old, kind).iter().any(is_named), "{fixture} on {gpu:?}: {}", old["findings"]);
            assert_eq!(of_kind(&new, kind), [] as [&Value; 0], "{fixture} on {gpu:?}");
            let (old, new) = (&old["kernels"][0], &new["kernels"][0]);
            assert!(improves(old, new), "{fixture} on {gpu:?}:\n{old}\n{new}");
        }
    }
}

#[test]
fn a_callee_that_many_kernels_reach_is_one_finding_with_its_chain() {
    let (sandbox, crowded) = (Sandbox::new(), "_Z7crowdedPVi");
    for gpu in GPUS {
        let target = link(&sandbox, gpu, "callee-spills.cu", "", "image");
        let findings = of_kind(&target, "spills");
        let findings: Vec<_> = findings.iter().filter(|finding| finding["chain"][2] == crowded).collect();
        assert_eq!((findings.len(), &findings[0]["kernels"]), (1, &json!(["first", "second", "third"])), "{gpu:?}");
        assert_has(findings[0]["origin"].as_str().unwrap(), &["`first` → `between(int*)` → `crowded(int volatile*)`"]);

        let kernel = &target["kernels"][0];
        let sum = |field: &str| {
            kernel["functions"].as_array().unwrap().iter().map(|own| own[field].as_u64().unwrap()).sum::<u64>()
        };
        assert_eq!(
            (&kernel["total_code_bytes"], &kernel["registers_set_by"]),
            (&json!(sum("code_bytes")), &json!(crowded))
        );
        assert_eq!(
            (&kernel["total_spill_bytes"], &kernel["stack_bytes"]),
            (&json!(sum("spill_bytes")), &json!(sum("frame_bytes")))
        );

        // The same sums come from pieces, and from the image alone.
        let pieces = sandbox.json(&format!(
            "offlink link k.o --arch {} --piece-size 5 --report r.json -o cut 2>/dev/null; cat r.json",
            gpu.1
        ));
        assert!(pieces["targets"][0]["kernels"][0]["functions"][2]["spill_bytes"].as_u64() > Some(100), "{gpu:?}");
        let finished = sandbox.json("offlink report image --json");
        let same =
            finished["targets"][0]["kernels"].as_array().unwrap().iter().find(|own| own["symbol"] == "first").unwrap();
        assert_eq!(same["total_code_bytes"], kernel["total_code_bytes"], "{gpu:?}");
    }
}

#[test]
fn line_tables_or_debug_information_name_the_variable() {
    let sandbox = Sandbox::new();
    for gpu in GPUS {
        for (kind, origin) in [("stack-array", "`long_table` at "), ("shared-memory", "wide_tile`")] {
            for flags in ["", "-g"] {
                let target = link(&sandbox, gpu, &format!("{kind}.cu"), flags, "image");
                assert_has(of_kind(&target, kind)[0]["origin"].as_str().unwrap(), &[origin]);
            }
        }
    }
}

#[test]
fn a_finished_program_has_the_findings_that_its_figures_support_and_says_what_it_cannot_know() {
    let sandbox = Sandbox::new();
    for gpu @ (_, arch) in GPUS {
        let own_spills = if arch == "sm_80" { "Spills or arrays on the stack" } else { "Register spills" };
        for (fixture, title) in [
            ("spills.cu", own_spills),
            ("callee-spills.cu", "Spills or arrays on the stack"),
            ("stack-array.cu", "Spills or arrays on the stack"),
            ("shared-memory.cu", "Shared memory limits occupancy"),
            ("unbounded-stack.cu", "Unbounded stack"),
        ] {
            link(&sandbox, gpu, fixture, "", "image");
            assert_has(&sandbox.sh("offlink report image"), &[title, "not known: variables, lines"]);
            assert_lacks(&sandbox.sh("offlink report image.json"), &["not known"]);
        }
        link(&sandbox, gpu, "stack-array.cu", "-DMENDED", "mended");
        assert_has(&sandbox.sh("offlink report mended"), &["0 findings", "not known: "]);
    }
}

#[test]
fn diff_sees_a_change_in_a_callee() {
    let sandbox = Sandbox::new();
    for gpu in GPUS {
        link(&sandbox, gpu, "callee-spills.cu", "-DMENDED", "old");
        link(&sandbox, gpu, "callee-spills.cu", "", "new");
        for form in [".json", ""] {
            let said = sandbox.sh(&format!("offlink diff old{form} new{form} --fail-on code=10%"));
            assert_has(&said, &["3 worse", "total-code ", "in crowded(int volatile*): "]);
            sandbox.fails(&format!("offlink diff old{form} new{form} --fail-on total-code=10%"), &["and 2 more"]);
        }
        sandbox.fails("offlink diff old.json new.json --fail-on spills=100", &["and 2 more"]);
    }
}

#[test]
fn a_report_from_before_calls_were_followed_shows_no_change_that_did_not_happen() {
    let sandbox = Sandbox::new();
    for fixture in ["callee-spills.cu", "stack-array.cu", "shared-memory.cu"] {
        let mut target = link(&sandbox, GPUS[0], fixture, "", "new");
        for kernel in target["kernels"].as_array_mut().unwrap() {
            let added = ["functions", "total_code_bytes", "total_spill_bytes", "registers_set_by", "shared_variables"];
            kernel.as_object_mut().unwrap().retain(|field, _| !added.contains(&field.as_str()));
        }
        target["findings"].as_array_mut().unwrap().retain(|finding| finding["kind"] == "occupancy-step");
        sandbox.write("old.json", json!({"version": 1, "targets": [target]}).to_string());
        assert_lacks(&sandbox.sh("offlink diff old.json new.json --fail-on any,findings,spills"), &["finding"]);
        sandbox.fails("offlink diff old.json new.json --fail-on total-code", &["no kernel has that figure"]);
    }
}

#[test]
fn static_functions_of_one_name_stay_apart() {
    let source = |kernel: &str, size: u32| {
        format!(
            "static __device__ __attribute__((noinline)) void helper(int *p) {{ volatile int kept[{size}]; kept[*p] = 1; *p = kept[3]; }}
            KERNEL {kernel}(int *p) {{ helper(p); }}"
        )
    };
    let sandbox = Sandbox::with(&[("a/k.cu", &source("small", 100)), ("b/k.cu", &source("large", 900))]);
    for ((compile, arch), flags) in GPUS.into_iter().flat_map(|gpu| [(gpu, ""), (gpu, "-gline-tables-only")]) {
        sandbox.sh(&format!(
            "for folder in a b; do (cd $folder; {compile} {flags} -DIN_$folder k.cu); done
            offlink link a/k.o b/k.o --arch {arch} --report r.json -o image"
        ));
        let [linked, finished] = ["r.json", "image"].map(|file| sandbox.json(&format!("offlink report {file} --json")));
        for findings in [of_kind(&linked["targets"][0], "stack-array"), of_kind(&finished["targets"][0], "stack-use")] {
            let kernels: Vec<&Value> = findings.iter().map(|finding| &finding["kernels"]).collect();
            assert_eq!(kernels, [&json!(["large"]), &json!(["small"])], "{arch} {flags}");
        }
    }
}

#[test]
fn a_kernel_answers_for_what_ptxas_adds_and_for_what_a_pointer_reaches() {
    let source = "KERNEL divides(long *l) { *l = l[1] / l[2]; }
        __device__ void grow(int *p) { auto kept = (volatile int *)__builtin_alloca_with_align(*p, 256); kept[p[1]] = 1; *p = kept[0]; }
        __device__ void (*hook)(int *) = grow;
        KERNEL points(int *p) { hook(p); }";
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    sandbox.sh("cudacc --cuda-feature=+ptx80 k.cu; offlink link k.o --arch sm_80 --report r.json -o image");
    let [linked, finished] =
        ["r.json", "image"].map(|file| sandbox.json(&format!("offlink report {file} --json"))["targets"][0].take());
    let divides = &linked["kernels"][0];
    assert_has(&divides["functions"].to_string(), &["_div_s64"]);
    assert_eq!(divides["total_code_bytes"], finished["kernels"][0]["total_code_bytes"]);
    assert_has(&of_kind(&linked, "unbounded-stack")[0].to_string(), &["variable length in `grow(int*)`", "a pointer"]);
}
