//! Tests which texts may share a run of ptxas, and how they are joined. The tests `codegen::ptxas_batches` run ptxas.

use super::group;
use crate::target::{AssemblerInput, AssemblerSettings, AssemblyScope};
use crate::tools::ToolIdentity;

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64";
const FREE: &str = ".extern .func free(.param .b64 p);";

fn settings() -> AssemblerSettings {
    let version = "Cuda compilation tools, release 12.9, V12.9.86".to_owned();
    let identity = ToolIdentity { version, bytes: None };
    AssemblerSettings { identity, arch: "sm_80".into(), level: None, line_info: false, extra_args: Vec::new() }
}

/// Returns a module that has `declarations`, and then a kernel `k` with `bounds` and `body`.
fn module(declarations: &str, bounds: &str, body: &str) -> String {
    format!("{HEADER}\n{declarations}\n.visible .entry k() {bounds} {{ {body} ret; }}\n")
}

fn inputs(texts: &[String]) -> Vec<AssemblerInput<'_>> {
    texts.iter().map(|text| AssemblerInput { label: "", text: text.as_bytes(), scope: Default::default() }).collect()
}

fn members(settings: &AssemblerSettings, inputs: &[AssemblerInput]) -> Vec<Vec<usize>> {
    group(settings, inputs).iter().map(|batch| batch.members()).collect()
}

#[test]
fn a_tag_goes_on_symbols_and_on_nothing_else() {
    let text = |tag: &str| {
        format!(
            "\n{FREE}\n.extern .global .align 4 .u32 add{tag};\n.global .align 1 .b8 x{tag}[2] = {{1, 2}};\n\
             .func f{tag}();\n\
             .weak .entry k{tag}(.param .u64 k_param_0) {{ // add x\n\
             add.s64 %rd1, add{tag}, %tid.x; ld.global.L2::128B.u8 %r1, [x{tag}+1];\n\
             {{ .reg .pred x{tag}; add{tag}: @!x{tag} bra add{tag}; }} call.uni f{tag}, (); call free, (p); }}\n\
             .func f{tag}() {{ ret; }}\n"
        )
    };
    let texts = [format!("{HEADER}{}", text("")), format!("{HEADER}{}", text(""))];
    let joined = |texts| String::from_utf8(group(&settings(), &inputs(texts))[0].text()).unwrap();

    assert_eq!(joined(&texts), format!("{HEADER}{}{}", text("_offlinkmember0_"), text("_offlinkmember1_")));
    assert_eq!(joined(&texts[..1]), texts[0]);
}

#[test]
fn only_modules_that_agree_share_a_batch() {
    let texts = [
        module(FREE, "", ""),
        module("", ".maxntid 128", ""),
        module(&FREE.replace(';', " .noreturn;"), "", ""),
        module("", ".maxntid 256", ""),
        module("", "", "").replace("8.0", "8.1"),
        module("", "", "").replace("sm_80", "sm_75"),
        module(FREE, ".maxntid 128", ""),
        module("", "", ""),
    ];
    let expected = [vec![0, 7], vec![1, 6], vec![2], vec![3], vec![4], vec![5]];
    assert_eq!(members(&settings(), &inputs(&texts)), expected);
}

#[test]
fn a_module_with_anything_unknown_is_in_no_batch() {
    let declarations = [
        ".visible .entry second() { ret; }",
        ".visible .func exported() { ret; }",
        ".extern .func elsewhere();",
        ".func free(.param .b64 p) { ret; }",
        ".func __cuda_sm20_div_s64() { ret; }",
        ".func f() { .shared .align 4 .u32 s; ret; }",
        ".func f() { mov.u64 %rd1, f; ret; }",
        ".shared .align 4 .u32 s;",
        ".const .align 4 .u32 c = 1;",
        ".global .align 4 .u32 zero;",
        ".visible .global .align 4 .u32 exported = 1;",
        ".global .align 8 .u64 pointer = generic(other);",
        ".global .texref texture;",
        ".extern .global .align 4 .u32 v_offlinkmember0_;",
        ".file 1 \"a.cu\"",
        ".pragma \"nounroll\";",
    ];
    let bodies = [
        ".loc 1 2 3",
        ".pragma \"enable_smem_spilling\";",
        ".reg .b32 r<4>;",
        "mov.b32 %r1, vector.x;",
        "mov.u64 %rd1, k;",
        "call free, (p);",
        "p: .callprototype ()_ (); call %rd1, (), p;",
        "setmaxnreg.dec.sync.aligned.u32 64;",
        "barrier.cluster.arrive;",
        "/* comment */",
        "{",
        "}",
    ];
    let mut texts = vec![module("", ".explicitcluster", ""), module("", "", "").replace("sm_80", "sm_80, debug")];
    texts.extend([format!("{HEADER}\n"), module("", "", "") + "// no line break"]);
    texts.extend(declarations.map(|declaration| module(declaration, "", "")));
    texts.extend(bodies.map(|body| module("", "", body)));

    for input in inputs(&texts) {
        assert!(members(&settings(), &[input]).is_empty(), "{}", String::from_utf8_lossy(input.text));
    }
}

#[test]
fn only_known_settings_and_the_default_scope_allow_a_batch() {
    let texts = [module("", "", "")];
    let input = inputs(&texts)[0];
    let with_args = |args: &[&str]| {
        let extra_args = args.iter().map(|arg| arg.to_string()).collect();
        AssemblerSettings { extra_args, ..settings() }
    };
    assert_eq!(members(&with_args(&["--maxrregcount", "64", "-O2"]), &[input, input]), [[0, 1]]);

    let unknown_release = ToolIdentity { version: "release 14.0".into(), bytes: None };
    for unknown in [
        with_args(&["-v"]),
        with_args(&["-O0"]),
        AssemblerSettings { level: Some(0), ..settings() },
        AssemblerSettings { line_info: true, ..settings() },
        AssemblerSettings { arch: "sm_100".into(), ..settings() },
        AssemblerSettings { identity: unknown_release, ..settings() },
    ] {
        assert!(members(&unknown, &[input]).is_empty());
    }

    let whole_program = AssemblyScope { is_whole_program: true, register_limit: None };
    let limited = AssemblyScope { is_whole_program: false, register_limit: Some(32) };
    for scope in [whole_program, limited] {
        assert!(members(&settings(), &[AssemblerInput { scope, ..input }]).is_empty());
    }
}
