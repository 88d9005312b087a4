//! Reports in each form, remarks and their records, and comparisons.

use crate::support::{Sandbox, assert_has, assert_lacks};
use serde_json::{Value, json};

const TWO_KERNELS: &str = "__device__ __attribute__((noinline)) int far(int x) { return x * x; }
KERNEL caller(int *p) { *p = far(*p); }
KERNEL loner(int *p) { *p = 1; }
int main() {}";

fn kernel<'r>(report: &'r Value, name: &str) -> &'r Value {
    report["targets"][0]["kernels"].as_array().unwrap().iter().find(|kernel| kernel["name"] == name).unwrap()
}

#[test]
fn a_remark_and_a_call_belong_to_the_kernels_that_reach_them() {
    let sandbox = Sandbox::with(&[("k.cu", TWO_KERNELS)]);
    let report =
        sandbox.json("cudacc -gline-tables-only k.cu; gpulink k.o -Wl,--offlink-report=r.json -o app; cat r.json");
    let (caller, loner) = (kernel(&report, "caller"), kernel(&report, "loner"));
    assert_eq!((&caller["file"], &caller["line"], &caller["slice"]["kernels"]), (&json!("k.cu"), &json!(2), &json!(2)));
    assert_eq!((&caller["calls"][0]["name"], &caller["calls"][0]["line"]), (&json!("far(int)"), &json!(2)));
    let remark = &caller["remarks"][0];
    assert_eq!(
        (&remark["kind"], &remark["pass"], &remark["name"]),
        (&json!("missed"), &json!("inline"), &json!("NeverInline"))
    );
    assert_eq!((&remark["arguments"][1]["key"], &remark["arguments"][1]["line"]), (&json!("Callee"), &json!(1)));
    assert_eq!((&loner["calls"], &loner["remarks"]), (&json!([]), &json!([])));
}

#[test]
fn a_report_changes_no_image_and_is_the_same_from_the_cache() {
    let sandbox = Sandbox::with(&[("k.cu", TWO_KERNELS)]);
    let said = sandbox.sh(
        "cudacc k.cu; hipcc k.cu -o h.o; link() { gpulink k.o h.o -Wl,--allow-multiple-definition \"$@\"; }
        link -Wl,--offlink-cache=off -o plain
        link -Wl,--offlink-cache=off,--offlink-report={cold.json,r.html,r.txt} -o cold; cmp plain cold
        link -o filled; link -Wl,--offlink-stats,--offlink-report=warm.json -o warm; cmp plain warm
        diff <(grep -v seconds cold.json) <(grep -v seconds warm.json); offlink diff cold.json warm.json --fail-on any",
    );
    assert_has(&said, &["cache misses: 0", "Kernels: 4 the same"]);
}

#[test]
fn what_is_not_known_is_absent() {
    let sandbox = Sandbox::with(&[("k.cu", TWO_KERNELS)]);
    let of_program =
        sandbox.json("cudacc k.cu; gpulink k.o -Wl,--offlink-report=r.json -o app; offlink report app --json");
    let (of_link, finished) = (sandbox.json("cat r.json"), kernel(&of_program, "caller"));
    assert_eq!(finished["registers"], kernel(&of_link, "caller")["registers"]);
    assert_lacks(&finished.to_string(), &["spill", "calls", "remarks", "slice", "line", "mode", "null"]);
    let of_cpu = sandbox
        .sh("ompcc $FIXTURES/example/*.c; omplink main.o physics.o -Wl,--offlink-report=r.json -o app; cat r.json");
    assert_has(&of_cpu, &["main [line ", "code_bytes"]);
    assert_lacks(&of_cpu, &["\"registers\"", "occupancy", "null"]);
    sandbox.fails("offlink diff r.json r.json --fail-on registers", &["no kernel has that figure"]);
    sandbox.fails("offlink report k.o", &["k.o", "no compiled device code"]);
    sandbox.fails("gpulink k.o -Wl,--offlink-report=r.pdf -o out", &["r.pdf", ".json, .html or .txt"]);
}

#[test]
fn a_report_of_version_1_opens_whole_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let original = sandbox.json("cat $FIXTURES/report/version-1.json");
    for save in ["cat", "sed 's/$/\\r/'", "sed '1s/^/\\xEF\\xBB\\xBF/'", "tr -d '\\n'", "sed '2s/$/ \"later\": [1],/'"]
    {
        assert_eq!(
            sandbox.json(&format!("{save} <$FIXTURES/report/version-1.json >saved; offlink report saved --json")),
            original
        );
    }
    for (save, cause) in [
        ("iconv -t UTF-16", "UTF-16"),
        ("head -c 300", "line"),
        ("sed '2s/1/2/'", "version 2"),
        ("head -c 0", "not a kernel report"),
    ] {
        sandbox.fails(
            &format!("{save} <$FIXTURES/report/version-1.json >r.json; offlink report r.json"),
            &["r.json: ", cause],
        );
    }
}

/// The saved sample with its kernels and findings repeated, under new names.
fn large_report(sandbox: &Sandbox, kernels: usize) -> Value {
    let mut report = sandbox.json("cat $FIXTURES/report/version-1.json");
    for target in report["targets"].as_array_mut().unwrap() {
        let repeat = |items: &Value, edit: &dyn Fn(&mut Value, String)| -> Value {
            let copies = items.as_array().unwrap().iter().cloned().cycle().zip(0..kernels);
            copies
                .map(|(mut item, number)| {
                    edit(&mut item, format!("kernel{number}"));
                    item
                })
                .collect()
        };
        target["kernels"] =
            repeat(&target["kernels"], &|kernel, name| (kernel["symbol"], kernel["name"]) = (json!(name), json!(name)));
        target["findings"] = repeat(&target["findings"], &|finding, name| finding["kernels"] = json!([name]));
    }
    report
}

#[test]
fn the_terminal_form_fits_a_screen() {
    let sandbox = Sandbox::new();
    let mut report = large_report(&sandbox, 5000);
    report["targets"][0]["findings"][0]["origin"] = json!(format!("\u{1B}[2J\n{}", "long".repeat(500)));
    sandbox.write("r.json", report.to_string());
    let screen = sandbox.sh("offlink report r.json");
    assert!(screen.lines().count() <= 40 && screen.lines().all(|line| line.chars().count() <= 120), "{screen}");
    assert_has(&screen, &["5000 kernels", "Register spills", "are not shown"]);
    assert_lacks(&screen, &["\u{1B}"]);
    assert_has(&sandbox.sh("offlink report r.json --format text"), &["kernel4999"]);
}

#[test]
fn the_page_works_in_a_browser() {
    let source = format!(
        "// </script><img src=x onerror=alert(1)> <!--\n{TWO_KERNELS}
        template <class T> __global__ void generic(T *p) {{ *p = 2; }} template __global__ void generic<int>(int *);
        namespace a_portability_layer::implementation {{
        template <class Policy, class Functor> __global__ void launch_from_local_memory(Functor *functor) {{ functor->value = 1; }}
        struct RangePolicyOfTheDefaultSpace; struct Add {{ int value; }}; struct Scale {{ int value; }};
        template __global__ void launch_from_local_memory<RangePolicyOfTheDefaultSpace, Add>(Add *);
        template __global__ void launch_from_local_memory<RangePolicyOfTheDefaultSpace, Scale>(Scale *); }}"
    );
    let sandbox = Sandbox::with(&[("<b>k.cu", &source)]);
    sandbox.write("large.json", large_report(&sandbox, 5000).to_string());
    sandbox.sh("cudacc -gline-tables-only '<b>k.cu' -o k.o; hipcc -gline-tables-only '<b>k.cu' -o h.o
        gpulink k.o h.o -Wl,--allow-multiple-definition,--offlink-report=small.html -o app; offlink report large.json -o large.html
        cudacc $FIXTURES/findings/spills.cu; offlink link spills.o --arch sm_80 -o finished; offlink report finished -o finished.html
        for side in MENDED NEW; do hipcc -D$side $FIXTURES/findings/callee-spills.cu -o c.o; offlink link c.o --arch gfx90a -o $side; done
        offlink diff MENDED NEW -o changes.html; offlink diff $FIXTURES/report/version-1.json large.json -o many.html
        NODE_PATH=$OFFLINK_TOOLS/node/node_modules node $ROOT/llvm-tests/report/browser.cjs $(command -v chromium)");
}

#[test]
fn llvms_tools_read_the_optimization_record() {
    let sandbox = Sandbox::with(&[("it's k.cu", TWO_KERNELS)]);
    sandbox.sh("hipcc -gline-tables-only it*.cu -o k.o; gpulink k.o -o plain");
    let passes = |file: &str| {
        sandbox.sh(&format!(
            "llvm-remarkutil yaml2bitstream {file} -o bits; llvm-remarkutil bitstream2yaml bits | grep ^Pass: | sort -u"
        ))
    };
    assert_lacks(&sandbox.sh("gpulink k.o -fsave-optimization-record -o app; cmp plain app"), &["remark"]);
    assert_has(&passes("app.opt.yaml"), &["inline", "kernel-resource-usage"]);
    sandbox.sh("gpulink k.o -foptimization-record-file=some.yaml -foptimization-record-passes=^inline -o app");
    assert_eq!(passes("some.yaml").split_whitespace().collect::<Vec<_>>(), ["Pass:", "inline"]);
    sandbox.sh("offlink link k.o --arch gfx90a -fsave-optimization-record -o image; cmp image.opt.yaml app.opt.yaml");
}

#[test]
fn a_warning_of_many_places_is_printed_once() {
    let kernel = |name| {
        format!("KERNEL {name}(volatile int *p) {{\n#pragma clang loop vectorize(enable)\nwhile (*p) ++p[1];\n}}\n")
    };
    let sandbox = Sandbox::with(&[("k.cu", &["a", "b", "c"].map(kernel).concat())]);
    let link = "offlink link k.o --arch sm_80 --emit ptx -o k.ptx";
    let said = sandbox.sh(&format!("cudacc -w -gline-tables-only k.cu; {link}"));
    // The warning, and its reason.
    assert_eq!((said.lines().count(), said.matches("and 2 more like it").count()), (2, 2), "{said}");
    assert_has(&said, &["k.cu:", "loop not vectorized"]);
    assert_eq!(sandbox.sh(&format!("{link} -v")).matches("loop not vectorized").count(), 6);
}

#[test]
fn a_remark_of_many_slices_is_printed_once_with_its_count() {
    let source = "__device__ int leaf(int); __device__ __attribute__((noinline)) int shared(int x) { return leaf(x); }
        KERNEL a(int *p) { *p = shared(*p); } KERNEL b(int *p) { p[1] = shared(*p); } KERNEL c(int *p) { p[2] = shared(*p); }";
    let sandbox = Sandbox::with(&[("k.cu", source), ("leaf.cu", "__device__ int leaf(int x) { return x * x; }")]);
    let said = sandbox.sh("cudacc -gline-tables-only k.cu leaf.cu; offlink link k.o leaf.o --arch sm_80 --slice kernel -Rpass=inline -o out");
    assert_eq!(said.lines().count(), 1, "{said}");
    assert_has(&said, &["k.cu:1:", "'_Z4leafi' inlined", "3 times"]);
}

fn region(line: u32, inode: u32, registers: u32, code_bytes: u32) -> Value {
    let symbol = format!("__omp_offloading_1_{inode:x}_step_l{line}");
    json!({"symbol": symbol, "name": format!("step|<{line}>"), "file": format!("/{inode}/a.c"), "registers": registers, "code_bytes": code_bytes})
}

#[test]
fn diff_follows_regions_that_move_and_is_a_check() {
    let report = |kernels: &[Value]| {
        json!({"version": 1, "targets": [{"triple": "nvptx64", "arch": "sm_90", "kernels": kernels}]}).to_string()
    };
    let sandbox = Sandbox::with(&[
        ("old.json", &report(&[region(10, 1, 20, 1000), region(20, 1, 40, 5000), region(30, 1, 60, 9000)])),
        (
            "new.json",
            &report(&[
                region(10, 2, 90, 200),
                region(20, 2, 20, 1000),
                region(30, 2, 44, 5000),
                region(40, 2, 50, 9000),
            ]),
        ),
    ]);
    let said = sandbox.sh("offlink diff old.json new.json --fail-on registers=4,code,removed --fail-on registers=10%");
    assert_has(
        &said,
        &["1 worse, 1 better, 1 added, 1 the same", "worse: step|<30>", "registers 40 → 44 (+10%)", "added: step|<10>"],
    );
    for threshold in ["registers", "registers=3", "registers=9%", "any"] {
        sandbox.fails(&format!("offlink diff old.json new.json --fail-on {threshold}"), &["`step|<30>` is past"]);
    }
    sandbox.fails("offlink diff new.json old.json --fail-on removed", &["`step|<10>`"]);
    assert_has(
        &sandbox.sh("offlink diff old.json new.json -o d.md; cat d.md"),
        &["| worse | step\\|&lt;30&gt;<br>/2/a.c | sm_90 |"],
    );
}

#[test]
fn diff_shows_the_remarks_that_came_and_not_those_that_moved() {
    let sandbox = Sandbox::with(&[("k.cu", TWO_KERNELS)]);
    sandbox.sh("link() { cudacc -gline-tables-only k.cu; offlink link k.o --arch sm_80 --report $1.json -o $1; }
        link first; sed -i '1i\\\\' k.cu; link moved; sed -i 's/__attribute__((noinline))//' k.cu; link inlined");
    assert_eq!(
        sandbox.sh("offlink diff first.json moved.json; offlink diff first.json moved"),
        "Kernels: 2 the same\n".repeat(2)
    );
    assert_has(
        &sandbox.sh("offlink diff moved.json inlined.json"),
        &["better: caller", "gone remark: k.cu:3: '_Z3fari' not inlined"],
    );
}
