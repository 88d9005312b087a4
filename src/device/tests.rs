//! Table tests of what a plan decides, on summaries (lists of an input's symbols) made by hand. They need no session,
//! no tool and no bitcode.
//!
//! A slice is a group of kernels that is compiled on its own. Unless a test says otherwise, each kernel gets a slice of
//! its own wherever that is correct. The tests name a slice by its kernels. A large slice may be *cut* into several
//! objects. A *canonical name* has placeholders for the hashes and line numbers in a symbol's name.

use super::naming::Naming;
use super::{Compiled, Plan, SliceIndex, TargetLink, build, setup, undefined};
use crate::canonical::MARK;
use crate::error::Error;
use crate::job::Settings;
use crate::options::{DeviceOptions, Emit, PtxasMode, SliceMode};
use crate::resolve::testing::{TestInput, TestLink, TestSymbol, assembly, function, kernel, object, variable};
use crate::symbols::{Assembly, Binding, DebugDetail, GROUP_SHARED_ADDRESS_SPACE};
use crate::target::{AssemblerSettings, Target};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// A static HIP kernel, whose name has a hash of the compile command.
const STATIC_KERNEL: &str = "_ZL1kv.intern.0123456789abcdef";

/// A link for one target, and the settings that a session would add to it.
struct Fixture {
    link: TargetLink,
    inputs: TestLink,
    llvm_options: Vec<String>,
    plugin: Option<&'static str>,
    ptxas_args: Vec<String>,
}

impl Fixture {
    fn new(target: Target, inputs: impl IntoIterator<Item = TestInput>) -> Self {
        let options = DeviceOptions { slice: SliceMode::Kernel, ..DeviceOptions::default() };
        Self {
            inputs: TestLink::new(target.clone(), inputs),
            link: TargetLink {
                target,
                options,
                inputs: Vec::new(),
                inputs_for_other_targets: Vec::new(),
                all_targets: Vec::new(),
                wanted: Default::default(),
                host: Default::default(),
            },
            llvm_options: Vec::new(),
            plugin: None,
            ptxas_args: Vec::new(),
        }
    }

    /// Returns a link for the GPU `arch` of one object, which has `symbols`.
    fn for_gpu(arch: &str, symbols: impl IntoIterator<Item = TestSymbol>) -> Self {
        Self::new(gpu(arch), [object("a.o", symbols)])
    }

    fn with_options(mut self, edit: impl FnOnce(&mut DeviceOptions)) -> Self {
        edit(&mut self.link.options);
        self
    }

    fn with_setting(mut self, setting: Setting) -> Self {
        match setting {
            Setting::LlvmOption(option) => self.llvm_options.push(option.to_owned()),
            Setting::Passes(pipeline) => self.link.options.passes = Some(pipeline.to_owned()),
            Setting::Plugin(path) => self.plugin = Some(path),
            Setting::PtxasOption(option) => self.ptxas_args.push(option.to_owned()),
        }
        self
    }

    fn plan(&self) -> Plan<'_> {
        let program = self.inputs.program();
        let assembler = AssemblerSettings {
            identity: Default::default(),
            arch: self.link.target.arch.clone(),
            level: None,
            line_info: false,
            extra_args: self.ptxas_args.clone(),
        };
        let settings = Settings {
            plugins: self.plugin.into_iter().map(Into::into).collect(),
            assembler: Some(assembler),
            ..setup::compiler_settings(&self.link, &program, None, &self.llvm_options)
        };
        Plan::new(&self.link, program, settings, None).expect("planning succeeds")
    }

    /// Returns the names of the slices for which `decision` holds, in alphabetical order.
    fn slices_where(&self, decision: impl Fn(&Plan, SliceIndex) -> bool) -> Vec<String> {
        slices_where(&self.plan(), decision)
    }
}

/// Something that the user adds to the compiler's settings.
#[derive(Clone, Copy, Debug)]
enum Setting {
    LlvmOption(&'static str),
    Passes(&'static str),
    Plugin(&'static str),
    PtxasOption(&'static str),
}

fn gpu(arch: &str) -> Target {
    Target::for_gpu(arch).expect("the name is that of a GPU")
}

fn slice_name(plan: &Plan, slice: SliceIndex) -> String {
    let mut kernels = plan.slices[slice].kernels.clone();
    kernels.sort();
    kernels.join(" ")
}

fn slices_where(plan: &Plan, decision: impl Fn(&Plan, SliceIndex) -> bool) -> Vec<String> {
    let chosen = plan.slices.indices().filter(|&slice| decision(plan, slice));
    let mut names: Vec<String> = chosen.map(|slice| slice_name(plan, slice)).collect();
    names.sort();
    names
}

fn may_be_cut(plan: &Plan, slice: SliceIndex) -> bool {
    plan.cutting(slice).is_some()
}

fn may_be_cached(plan: &Plan, slice: SliceIndex) -> bool {
    plan.reason_against_caching(slice).is_none()
}

/// Returns whether the job of `slice` sees a placeholder in the name of a kernel.
fn is_renamed(plan: &Plan, slice: SliceIndex) -> bool {
    Naming::new(plan, slice).kernels.iter().any(|kernel| kernel.contains(MARK))
}

fn large_and_small_kernels() -> [TestSymbol; 2] {
    [kernel("large").size(5000), kernel("small")]
}

/// Gives `symbol` inline assembly that has directives, and so may define symbols or read a file.
fn with_opaque_assembly(symbol: TestSymbol, text: &str) -> TestSymbol {
    symbol.with(|symbol| symbol.assembly = Some(Assembly { is_opaque: true, ..assembly(text) }))
}

/// Returns the error of a tool that printed `output`, and ended with the wait status `status`.
fn tool_error(status: i32, output: &str) -> Error {
    let status = ExitStatus::from_raw(status);
    Error::Tool { tool: "tool".to_owned(), what: "code".to_owned(), status, output: output.to_owned() }
}

/// A wait status has the exit code in its second byte.
const EXITED_WITH_1: i32 = 1 << 8;

/// Returns nvlink's error for a callee with more registers than the `limit` of its kernel.
fn register_error(limit: u32) -> Error {
    let output = format!("entry function 'k' with max regcount of {limit} calls function 'f' with regcount of 253");
    tool_error(EXITED_WITH_1, &output)
}

type EditOptions = fn(&mut DeviceOptions);

#[test]
fn only_a_large_slice_that_becomes_a_relocatable_object_may_be_cut() {
    let cases: [(&str, EditOptions, &[&str]); 6] = [
        ("the default", |_| {}, &["large"]),
        ("a piece size", |options| options.piece_size = Some(1), &["large", "small"]),
        ("one module", |options| options.slice = SliceMode::None, &[]),
        ("ptxas -ewp", |options| options.ptxas = PtxasMode::Whole, &[]),
        ("PTX as output", |options| options.emit = Emit::Ptx, &[]),
        ("an object as output", |options| options.emit = Emit::Obj, &[]),
    ];
    for (case, edit, expected) in cases {
        let fixture = Fixture::for_gpu("sm_80", large_and_small_kernels()).with_options(edit);
        assert_eq!(fixture.slices_where(may_be_cut), expected, "{case}");
    }
}

#[test]
fn a_slice_with_opaque_assembly_is_neither_cut_nor_cached() {
    let kernels = [kernel("plain").size(5000), with_opaque_assembly(kernel("asm").size(5000), ".incbin file")];
    let fixture = Fixture::for_gpu("gfx90a", kernels);

    assert_eq!(fixture.slices_where(|_, _| true), ["asm", "plain"]);
    assert_eq!(fixture.slices_where(may_be_cut), ["plain"]);
    assert_eq!(fixture.slices_where(may_be_cached), ["plain"]);
}

#[test]
fn each_kind_of_setting_restricts_what_it_could_break() {
    use Setting::{LlvmOption, Passes, Plugin, PtxasOption};
    // Each row has what stays allowed in the default slice mode, and with `--offlink-slice=kernel`.
    for (setting, by_default, by_kernel) in [
        (LlvmOption("-inline-threshold=5"), "slice cut cache", "slice cut cache"),
        (LlvmOption("-enable-ipra"), "slice cache", "slice cache"),
        (LlvmOption("-attributor-assume-closed-world"), "cache", "cache"),
        (LlvmOption("-print-after-all"), "slice", "slice"),
        (LlvmOption("-never-heard-of"), "", "slice"),
        (Passes("function(sroa),globaldce"), "slice cut cache", "slice cut cache"),
        (Passes("lto<O2>,mergefunc"), "slice cache", "slice cache"),
        (Passes("internalize"), "cache", "cache"),
        (Passes("never-heard-of"), "", "slice"),
        (Plugin("plugin.so"), "", "slice"),
        (PtxasOption("--maxrregcount=64"), "slice cut cache", "slice cut cache"),
        (PtxasOption("--maxntid=128"), "slice cache", "slice cache"),
        (PtxasOption("--entry=large"), "cache", "cache"),
        (PtxasOption("--never-heard-of"), "", "slice"),
    ] {
        for (mode, expected) in [(SliceMode::Auto, by_default), (SliceMode::Kernel, by_kernel)] {
            let fixture = Fixture::for_gpu("sm_80", large_and_small_kernels()).with_setting(setting);
            let fixture = fixture.with_options(|options| options.slice = mode);
            assert_eq!(allowed_features(&fixture.plan()), expected, "{setting:?} with {mode:?}");
        }
    }
}

/// Lists which of slicing, cutting and caching `plan` uses.
fn allowed_features(plan: &Plan) -> String {
    let mut features = Vec::new();
    if plan.is_sliced() {
        features.push("slice");
    }
    if !slices_where(plan, may_be_cut).is_empty() {
        features.push("cut");
    }
    if !slices_where(plan, may_be_cached).is_empty() {
        features.push("cache");
    }
    features.join(" ")
}

#[test]
fn a_restriction_names_the_first_setting_that_causes_it() {
    let mut fixture = Fixture::for_gpu("gfx90a", [kernel("k")]);
    fixture.llvm_options = ["-enable-ipra", "-print-after-all", "-whole-program-visibility"].map(String::from).into();
    let restrictions = fixture.plan().restrictions;

    for (reason, expected) in [
        (restrictions.against_cutting, "the LLVM option -enable-ipra acts across the functions of a module"),
        (restrictions.against_caching, "the LLVM option -print-after-all prints while LLVM compiles"),
        (restrictions.against_slicing, "the LLVM option -whole-program-visibility needs the whole program"),
    ] {
        assert_eq!(reason.as_deref(), Some(expected));
    }
}

#[test]
fn canonical_names_are_used_only_if_nothing_else_could_see_them() {
    let plain = || Fixture::for_gpu("gfx90a", [kernel(STATIC_KERNEL)]);
    let beside = |other| Fixture::for_gpu("gfx90a", [kernel(STATIC_KERNEL), other]);
    let asm = |text| kernel("other").with(|symbol| symbol.assembly = Some(assembly(text)));
    let names_kernel = Setting::LlvmOption("-inline-threshold=_ZL1kv.intern.0123456789abcdef");

    for (case, fixture, expected) in [
        ("the default", plain(), true),
        ("a local option", plain().with_setting(Setting::LlvmOption("-inline-threshold=5")), true),
        ("assembly", beside(asm("s_nop 0")), true),
        ("one module", plain().with_options(|options| options.slice = SliceMode::None), false),
        ("bitcode as output", plain().with_options(|options| options.emit = Emit::Bc), false),
        ("a pipeline", plain().with_setting(Setting::Passes("lto<O2>")), false),
        ("a plugin", plain().with_setting(Setting::Plugin("plugin.so")), false),
        ("an option that prints", plain().with_setting(Setting::LlvmOption("-print-after-all")), false),
        ("an option that names the kernel", plain().with_setting(names_kernel), false),
        ("assembly that names the kernel", beside(asm(STATIC_KERNEL)), false),
        ("a name like a placeholder", beside(function(&format!("{MARK}01234567"))), false),
    ] {
        assert_eq!(!fixture.slices_where(is_renamed).is_empty(), expected, "{case}");
    }
}

#[test]
fn debug_information_keeps_the_original_names_only_in_its_own_slices() {
    for (arch, detail, expected) in [
        ("gfx90a", DebugDetail::LineTables, &["debug", "plain"][..]),
        ("gfx90a", DebugDetail::Full, &["plain"]),
        ("sm_80", DebugDetail::Directives, &["debug", "plain"]),
        ("sm_80", DebugDetail::LineTables, &["plain"]),
    ] {
        let with_debug_info = object("a.o", [kernel("debug")]).with(|summary| summary.debug_detail = detail);
        let fixture = Fixture::new(gpu(arch), [with_debug_info, object("b.o", [kernel("plain")])]);
        assert_eq!(fixture.slices_where(|plan, slice| plan.has_canonical_names(slice)), expected, "{arch} {detail:?}");
    }
}

#[test]
fn a_retry_can_give_up_canonical_names() {
    let fixture = Fixture::for_gpu("gfx90a", [kernel(STATIC_KERNEL)]);
    let mut plan = fixture.plan();
    assert_eq!(slices_where(&plan, is_renamed), [STATIC_KERNEL]);

    plan.keep_original_names();
    assert!(slices_where(&plan, is_renamed).is_empty());
}

#[test]
fn only_a_closed_slice_is_a_whole_program_for_ptxas_and_only_on_request() {
    for (mode, expected) in [(PtxasMode::Relocatable, &[][..]), (PtxasMode::Whole, &["closed"])] {
        let bitcode = object("a.o", [kernel("closed").calls("f"), function("f"), kernel("open").calls("native")]);
        let cubin = object("b.o", [function("native")]).native();
        let fixture = Fixture::new(gpu("sm_80"), [bitcode, cubin]).with_options(|options| options.ptxas = mode);
        assert_eq!(fixture.slices_where(|plan, slice| plan.is_whole_program(slice)), expected, "{mode:?}");
    }
}

fn direct_and_indirect_callers() -> [TestSymbol; 3] {
    [kernel("direct"), kernel("indirect").takes_address_of("f").calls_indirectly(), function("f")]
}

#[test]
fn a_retry_only_ever_lowers_the_register_limit() {
    let fixture = Fixture::for_gpu("sm_80", direct_and_indirect_callers());
    let mut plan = fixture.plan();
    assert_eq!(plan.tighter_register_limit(&tool_error(EXITED_WITH_1, "syntax error")), None);
    assert_eq!(plan.tighter_register_limit(&register_error(64)), Some(64));

    plan.limit_callee_registers(64);
    for (limit, expected) in [(128, None), (64, None), (32, Some(32))] {
        assert_eq!(plan.tighter_register_limit(&register_error(limit)), expected);
    }
}

#[test]
fn the_register_limit_applies_to_the_slice_with_indirect_calls() {
    for (mode, expected) in [(SliceMode::Kernel, "indirect"), (SliceMode::None, "direct indirect")] {
        let fixture = Fixture::for_gpu("sm_80", direct_and_indirect_callers());
        let fixture = fixture.with_options(|options| options.slice = mode);
        let mut plan = fixture.plan();
        assert!(slices_where(&plan, |plan, slice| plan.callee_register_limit(slice).is_some()).is_empty());

        plan.limit_callee_registers(64);
        assert_eq!(slices_where(&plan, |plan, slice| plan.callee_register_limit(slice) == Some(64)), [expected]);
    }
}

#[test]
fn only_a_divided_program_falls_back_to_one_module() {
    let two_slices = || Fixture::for_gpu("gfx90a", [kernel("a"), kernel("b")]);
    for (case, fixture, expected) in [
        ("two slices", two_slices(), true),
        ("one slice that may be cut", Fixture::for_gpu("gfx90a", [kernel("k").size(5000)]), true),
        ("one small slice", Fixture::for_gpu("gfx90a", [kernel("k")]), false),
        ("one module", two_slices().with_options(|options| options.slice = SliceMode::None), false),
        ("the fallback is off", two_slices().with_options(|options| options.no_fallback = true), false),
    ] {
        assert_eq!(fixture.plan().may_fall_back(), expected, "{case}");
    }
}

#[test]
fn only_an_error_that_slicing_may_have_caused_is_retried() {
    let fixture = Fixture::for_gpu("sm_80", [kernel("a"), kernel("b")]);
    let mut plan = fixture.plan();
    for (error, expected) in [
        (Error::compile("a slice", "it failed"), true),
        (tool_error(EXITED_WITH_1, ""), true),
        (tool_error(signal_hook::consts::SIGSEGV, ""), true),
        (tool_error(signal_hook::consts::SIGKILL, ""), false),
        (Error::Symbols(Vec::new()), false),
        (Error::usage("a bad option"), false),
    ] {
        assert_eq!(build::retry_may_fix(&plan, None, &error), expected, "{error:?}");
    }

    // After the fallback, only a register limit is left to try.
    plan.make_slices(SliceMode::None).unwrap();
    assert!(!build::retry_may_fix(&plan, None, &Error::compile("a slice", "it failed")));
    assert!(build::retry_may_fix(&plan, None, &register_error(64)));
}

#[test]
fn a_name_is_unresolved_if_it_needs_a_definition_and_nothing_provides_one() {
    let dynamic_shared = variable("dynamic").binding(Binding::Undefined);
    let symbols = [
        kernel("k").calls("defined").calls("missing").calls("weak").calls("vprintf").loads("dynamic"),
        function("defined"),
        function("weak").binding(Binding::WeakUndefined),
        dynamic_shared.with(|symbol| symbol.address_space = GROUP_SHARED_ADDRESS_SPACE),
    ];

    // Only NVIDIA's driver provides `vprintf`.
    for (arch, expected) in [("sm_80", &["missing"][..]), ("gfx90a", &["missing", "vprintf"])] {
        let fixture = Fixture::for_gpu(arch, symbols.clone());
        assert_eq!(Vec::from_iter(undefined::unresolved_names(&fixture.plan())), expected, "{arch}");
    }
}

#[test]
fn an_undefined_symbol_is_an_error_if_optimized_code_needs_it_and_no_linker_knows_better() {
    let caller = || kernel("k").calls("missing");
    let amd = || Fixture::for_gpu("gfx90a", [caller()]);
    let nvidia = || Fixture::for_gpu("sm_80", [caller()]);
    let cpu = Fixture::new(Target::new("x86_64-pc-linux-gnu", ""), [object("a.o", [caller()])]);
    let in_assembly = Fixture::for_gpu("gfx90a", [with_opaque_assembly(caller(), "missing: s_endpgm")]);

    for (case, fixture, is_error) in [
        ("an AMD image", amd(), true),
        ("PTX", nvidia().with_options(|options| options.emit = Emit::Ptx), true),
        ("nvlink decides", nvidia(), false),
        ("the host's libraries may define it", cpu, false),
        ("assembly may define it", in_assembly, false),
        ("a later link may define it", amd().with_options(|options| options.allow_undefined = true), false),
        ("a library may define it", amd().with_options(|options| options.has_opaque_libraries = true), false),
    ] {
        let plan = fixture.plan();
        let still_calls = Compiled { imports: vec!["missing".to_owned()], ..Compiled::default() };
        assert_eq!(undefined::check_imports(&plan, &[still_calls]).is_err(), is_error, "{case}");

        let call_was_dead = Compiled::default();
        assert!(undefined::check_imports(&plan, &[call_was_dead]).is_ok(), "{case}");
    }
}

#[test]
fn a_linkers_complaint_of_an_undefined_symbol_names_the_input() {
    let fixture = Fixture::for_gpu("sm_80", [kernel("k").calls("missing").calls("dead")]);
    let plan = fixture.plan();
    assert!(undefined::check_linker_output(&plan, "error: 'missing' uses too much memory").is_ok());

    let error = undefined::check_linker_output(&plan, "Undefined reference to 'missing' in 'object0.cubin'");
    let expected = "undefined device symbol `missing` for sm_80\n>>> referenced by a.o, in `k`\n>>> no input defines it \
                    for a GPU: mark its definition `__device__` or put it in `declare target`, and link that file";
    assert_eq!(error.unwrap_err().to_string(), expected);
}

#[test]
fn the_largest_slices_of_all_targets_start_first_and_equal_ones_in_the_order_of_their_targets() {
    let first = Fixture::for_gpu("gfx908", [kernel("small").size(10), kernel("equal").size(500)]);
    let second = Fixture::for_gpu("gfx90a", [kernel("equal").size(500), kernel("large").size(9000)]);
    let plans = [&first.plan(), &second.plan()];

    let mut order = Vec::new();
    for planned in build::largest_first(&plans) {
        let plan = plans[planned.plan];
        order.push(format!("{} {}", plan.link.target, slice_name(plan, planned.slice)));
    }
    assert_eq!(order, ["gfx90a large", "gfx908 equal", "gfx90a equal", "gfx908 small"]);
}
