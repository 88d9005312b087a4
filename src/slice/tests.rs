//! Table tests of slicing, on summaries made by hand.
//!
//! A test compares the slices in the notation of [`describe`]. `"k1 f import(v)"` is a slice that defines `k1` and `f`
//! and imports `v`, and `fold(v)` is an import whose value the slice knows. The anchor slice comes first and the data
//! slice second, if they hold anything.

use super::anchor::AnchorReason;
use super::{Analysis, AssemblerRuns, Slice, cut, split_sycl};
use crate::bitcode::bind::SliceLinkage;
use crate::bitcode::part::DebugInfo;
use crate::error::Result;
use crate::model::sycl::post_link::PostLink;
use crate::names::strip_origin_suffix;
use crate::options::{DeviceOptions, Emit, SliceMode};
use crate::resolve::Program;
use crate::resolve::testing::{
    TestInput, TestLink, TestSymbol, assembly, definition, function, kernel, object, variable,
};
use crate::symbols::{
    Binding, DebugDetail, GROUP_SHARED_ADDRESS_SPACE, ImplicitDependency, Summary, SyclTraits, SymbolIndex, SymbolKind,
};
use clap::Parser;
use std::collections::BTreeSet;

/// The function whose definition marks a unit as OpenMP's device runtime.
const OPENMP_ENTRY: &str = "__kmpc_target_init";

/// Lists the symbols that `slice` defines, in link order, and then those that it imports, by name.
fn describe(program: &Program, slice: &Slice) -> String {
    let mut defined = Vec::new();
    for (&unit, part) in &slice.parts {
        let symbols = &program.units[unit].summary.symbols;
        defined.extend(part.defined.iter().map(|&index| symbols[SymbolIndex::from_raw(index)].name.clone()));
    }

    let mut imported = Vec::new();
    for (name, linkage) in &slice.bindings.linkages {
        if matches!(linkage, SliceLinkage::Import { .. }) {
            let name = strip_origin_suffix(name);
            imported.push(if defined.contains(&name) { format!("fold({name})") } else { format!("import({name})") });
            defined.retain(|other| *other != name);
        }
    }
    [defined, imported].concat().join(" ")
}

fn describe_all(program: &Program, slices: &[Slice]) -> Vec<String> {
    slices.iter().map(|slice| describe(program, slice)).collect()
}

fn slices_with(program: &Program, options: &DeviceOptions, mode: SliceMode) -> Vec<Slice> {
    cut(program, options, mode, AssemblerRuns::Never, &Default::default()).expect("slicing succeeds").0
}

fn slices(program: &Program, mode: SliceMode) -> Vec<Slice> {
    slices_with(program, &DeviceOptions::default(), mode)
}

/// Describes the slices of `link` when it is cut as finely as is correct.
fn finest(link: &TestLink) -> Vec<String> {
    finest_with(link, &DeviceOptions::default())
}

fn finest_with(link: &TestLink, options: &DeviceOptions) -> Vec<String> {
    let program = link.program();
    describe_all(&program, &slices_with(&program, options, SliceMode::Kernel))
}

/// Returns an input whose kernels `k1` and `k2` both do `action`, and which also has `others`.
fn two_kernels(action: fn(TestSymbol) -> TestSymbol, others: impl IntoIterator<Item = TestSymbol>) -> TestInput {
    object("a", [action(kernel("k1")), action(kernel("k2"))].into_iter().chain(others))
}

fn constant(name: &str) -> TestSymbol {
    variable(name).with(|symbol| symbol.constant = true)
}

fn with_dependency(symbol: TestSymbol, dependency: ImplicitDependency) -> TestSymbol {
    symbol.with(|symbol| symbol.implicit_dependency = Some(dependency))
}

fn with_assembly(symbol: TestSymbol, text: &str) -> TestSymbol {
    symbol.with(|symbol| symbol.assembly = Some(assembly(text)))
}

mod copying {
    use super::*;

    const COPIED: &[&str] = &["k1 v", "k2 v"];
    const FOLDED: &[&str] = &["v", "k1 fold(v)", "k2 fold(v)"];
    const IMPORTED: &[&str] = &["v", "k1 import(v)", "k2 import(v)"];
    const ANCHORED: &[&str] = &["k1 k2 v"];

    #[test]
    fn a_variable_that_two_kernels_load() {
        let alias = definition("v", SymbolKind::OtherAlias);
        let cases = [
            ("small", variable("v").size(256), COPIED),
            ("large", variable("v").size(257), FOLDED),
            ("too large to fold", constant("v").size(65537), IMPORTED),
            ("with pointers", variable("v").size(4096).loads("v"), COPIED),
            ("large, with pointers", variable("v").size(4097).loads("v"), IMPORTED),
            ("available_externally", constant("v").size(9999).binding(Binding::AvailableExternally), COPIED),
            ("visible to the host", variable("v").visible(), IMPORTED),
            ("a visible constant", constant("v").visible(), FOLDED),
            ("a visible weak constant", constant("v").visible().binding(Binding::Weak), IMPORTED),
            ("set by the host", constant("v").with(|symbol| symbol.externally_initialized = true), IMPORTED),
            ("in llvm.used", variable("v").with(|symbol| symbol.retained = true), IMPORTED),
            ("in a named section", constant("v").section("table"), FOLDED),
            ("a texture", with_dependency(variable("v"), ImplicitDependency::Metadata), ANCHORED),
            ("in a difference of addresses", with_dependency(variable("v"), ImplicitDependency::Distance), ANCHORED),
            ("an alias of data", alias, ANCHORED),
        ];
        for (case, symbol, expected) in cases {
            assert_eq!(finest(&TestLink::amd([two_kernels(|k| k.loads("v"), [symbol])])), expected, "{case}");
        }
    }

    #[test]
    fn a_variable_whose_address_escapes_in_two_kernels() {
        let group_shared = variable("v").with(|symbol| symbol.address_space = GROUP_SHARED_ADDRESS_SPACE);
        let cases = [
            ("mutable", variable("v"), IMPORTED),
            ("static", variable("v").binding(Binding::Local), IMPORTED),
            ("a string literal", constant("v").with(|symbol| symbol.unnamed_address = true), FOLDED),
            ("group-shared", group_shared, COPIED),
        ];
        for (case, symbol, expected) in cases {
            assert_eq!(finest(&TestLink::amd([two_kernels(|k| k.stores("v"), [symbol])])), expected, "{case}");
        }
    }

    #[test]
    fn nvidias_constant_memory_is_never_copied() {
        let input = two_kernels(|k| k.loads("v"), [constant("v").with(|symbol| symbol.address_space = 4)]);
        assert_eq!(finest(&TestLink::amd([input.clone()])), COPIED);
        assert_eq!(finest(&TestLink::nvidia([input])), FOLDED);
    }

    #[test]
    fn a_function_that_two_kernels_call() {
        let cases: [(&str, TestSymbol, &[&str]); 7] = [
            ("plain", function("f"), &["k1 f", "k2 f"]),
            ("exported", function("f").visible(), &["f", "k1 f", "k2 f"]),
            ("with plain instructions", with_assembly(function("f"), "s_nop 0"), &["k1 f", "k2 f"]),
            ("with assembly that names a symbol", with_assembly(function("f"), "call f"), &["k1 k2 f"]),
            ("with an indirect call", function("f").calls_indirectly(), &["k1 k2 f"]),
            ("address-taken", function("f").takes_address_of("f"), &["k1 k2 f"]),
            ("in a named section", function("f").section("hot"), &["k1 k2 f"]),
        ];
        for (case, symbol, expected) in cases {
            assert_eq!(finest(&TestLink::amd([two_kernels(|k| k.calls("f"), [symbol])])), expected, "{case}");
        }
    }

    #[test]
    fn a_string_escapes_into_the_programs_own_puts() {
        let action = |k: TestSymbol| k.calls("puts").loads("v");
        assert_eq!(finest(&TestLink::nvidia([two_kernels(action, [constant("v")])])), COPIED);

        let own_puts = function("puts").binding(Binding::Local);
        let slices = finest(&TestLink::nvidia([two_kernels(action, [constant("v"), own_puts])]));
        assert_eq!(slices, ["v", "k1 puts fold(v)", "k2 puts fold(v)"]);
    }

    #[test]
    fn statics_of_one_name_are_shared_under_different_names() {
        let file = |input, first, second| {
            let state = variable("v").binding(Binding::Local);
            object(input, [kernel(first).stores("v"), kernel(second).stores("v"), state])
        };
        let program = TestLink::amd([file("a", "k1", "k2"), file("b", "k3", "k4")]).program();
        let data = &slices(&program, SliceMode::Kernel)[0];
        assert_eq!(data.label, "the device variables");
        assert_eq!(data.bindings.linkages.len(), 2);
        for (name, &linkage) in &data.bindings.linkages {
            assert!(name.starts_with("v_offlink_"), "{name}");
            assert_eq!(linkage, SliceLinkage::Share);
        }
    }

    #[test]
    fn a_slice_takes_its_own_files_copy_of_an_inline_function_if_that_is_equal() {
        let inline = |code: Option<&str>| {
            let digest = code.map(|code| blake3::hash(code.as_bytes()));
            function("f").binding(Binding::Odr).with(|symbol| symbol.digest = digest)
        };
        let cases: [(&str, TestSymbol, TestSymbol, &[&str]); 5] = [
            ("equal", inline(Some("x")), inline(Some("x")), &["b"]),
            ("different", inline(Some("x")), inline(Some("y")), &["a", "b"]),
            ("not comparable", inline(None), inline(None), &["a", "b"]),
            ("not ODR", inline(Some("x")).binding(Binding::Weak), inline(Some("x")), &["a", "b"]),
            ("with assembly", inline(Some("x")), with_assembly(inline(Some("x")), "s_nop 0"), &["a", "b"]),
        ];
        for (case, first, second, expected) in cases {
            let program =
                TestLink::amd([object("a", [first]), object("b", [kernel("k").calls("f"), second])]).program();
            let parts = &slices(&program, SliceMode::Auto)[0].parts;
            let inputs: Vec<&str> = parts.keys().map(|&unit| program.units[unit].input.name.as_str()).collect();
            assert_eq!(inputs, expected, "{case}");
        }
    }
}

mod anchoring {
    use super::*;
    use AnchorReason::{
        AddressTaken, Alias, Assembly, BufferedPrintf, IndirectCall, Interposable, Libcall, MayCallLibcall, NativeCall,
        Section,
    };

    fn reason(link: &TestLink, options: &DeviceOptions, name: &str) -> Option<AnchorReason> {
        let program = link.program();
        let analysis = Analysis::run(&program, options, &Default::default()).unwrap();
        analysis.anchoring.reason(analysis.graph.lookup(name).unwrap())
    }

    /// Returns an input whose kernel `k` calls `f`, and whose kernel `free` uses nothing.
    fn calling(f: TestSymbol) -> TestInput {
        object("a", [kernel("k").calls("f"), kernel("free"), f, function("g")])
    }

    #[test]
    fn each_reason_of_a_function_anchors_the_kernels_that_reach_it() {
        let opaque = with_assembly(function("f"), ".byte 0").with(|f| f.assembly.as_mut().unwrap().is_opaque = true);
        let native = object("native", [function("compiled")]).native();
        let mut cases = vec![
            (IndirectCall, vec![calling(function("f").calls_indirectly())]),
            (AddressTaken, vec![calling(function("f").takes_address_of("g"))]),
            (NativeCall, vec![calling(function("f").calls("compiled")), native]),
            (Assembly, vec![calling(opaque)]),
            (Assembly, vec![calling(function("f")).with(|summary| summary.assembly = Some(assembly("f")))]),
            (Section, vec![calling(function("f").section("hot"))]),
            // A reason that forbids pieces hides one that allows them.
            (Section, vec![calling(function("f").section("hot").calls_indirectly())]),
        ];
        let with_printf = object("b", [function("f")]).with(|summary| summary.has_printf_formats = true);
        cases.push((BufferedPrintf, vec![calling(function("f").binding(Binding::Undefined)), with_printf]));
        for dependency in [
            ImplicitDependency::LabelAddress,
            ImplicitDependency::Metadata,
            ImplicitDependency::Distance,
            ImplicitDependency::TypeTest,
            ImplicitDependency::Scheduler,
        ] {
            cases.push((
                AnchorReason::ImplicitDependency(dependency),
                vec![calling(with_dependency(function("f"), dependency))],
            ));
        }

        for (expected, inputs) in cases {
            let link = TestLink::amd(inputs);
            assert_eq!(reason(&link, &DeviceOptions::default(), "f"), Some(expected));

            let slices = slices(&link.program(), SliceMode::Kernel);
            let [anchor, free] = &slices[..] else { panic!("{expected:?} gives {} slices", slices.len()) };
            assert_eq!(anchor.anchor_reasons["k"], format!("`f` {}", expected.describe()));
            assert_eq!(anchor.piece_tag.is_some(), expected.allows_pieces(), "{expected:?}");
            assert!(!anchor.is_closed && free.is_closed && free.kernels == ["free"], "{expected:?}");
        }
    }

    #[test]
    fn aliased_data_is_anchored_with_its_users() {
        let alias = definition("alias", SymbolKind::OtherAlias).stores("v");
        let link =
            TestLink::amd([object("a", [kernel("k1").loads("alias"), kernel("k2").loads("v"), alias, variable("v")])]);
        assert_eq!(reason(&link, &DeviceOptions::default(), "v"), Some(Alias));
        assert_eq!(finest(&link), ["k1 k2 alias v"]);
    }

    #[test]
    fn a_libcall_that_the_program_defines_anchors_all_kernels_of_a_gpu() {
        let options = DeviceOptions::default();
        let gpu = TestLink::amd([object("a", [kernel("k1"), kernel("k2"), function("__asan_free_impl")])]);
        assert_eq!(reason(&gpu, &options, "__asan_free_impl"), Some(Libcall));
        assert_eq!(reason(&gpu, &options, "k1"), Some(MayCallLibcall));
        assert_eq!(finest(&gpu), ["k1 k2 __asan_free_impl"]);

        let cpu = TestLink::cpu([object("a", [kernel("k1"), kernel("k2"), function("memcpy")])]);
        assert_eq!(finest(&cpu), ["memcpy", "k1", "k2"]);
    }

    #[test]
    fn some_reasons_depend_on_the_options() {
        let weak = TestLink::amd([calling(function("f").visible().binding(Binding::Weak))]);
        assert_eq!(reason(&weak, &DeviceOptions::default(), "f"), None);
        assert_eq!(reason(&weak, &DeviceOptions { emit: Emit::Obj, ..Default::default() }, "f"), Some(Interposable));

        let undefined = TestLink::amd([calling(function("f").calls("missing"))]);
        let with_library = DeviceOptions { has_opaque_libraries: true, ..Default::default() };
        assert_eq!(reason(&undefined, &DeviceOptions::default(), "f"), None);
        assert_eq!(reason(&undefined, &with_library, "f"), Some(NativeCall));
    }

    #[test]
    fn openmps_runtime_is_anchored_only_unoptimized_for_nvidia() {
        let inputs = || {
            let entry = function(OPENMP_ENTRY).calls_indirectly().takes_address_of("worker");
            [object("a", [kernel("k").calls(OPENMP_ENTRY)]), object("runtime", [entry, function("worker")])]
        };
        let cases = [
            (TestLink::nvidia(inputs()), 2, None),
            (TestLink::nvidia(inputs()), 0, Some(IndirectCall)),
            (TestLink::amd(inputs()), 0, None),
        ];
        for (link, level, expected) in cases {
            let options = DeviceOptions { opt_level: Some(level), ..Default::default() };
            assert_eq!(reason(&link, &options, OPENMP_ENTRY), expected);
        }
    }

    #[test]
    fn the_users_of_a_table_of_functions_import_it_unless_they_call_through_it() {
        let table = constant("table").visible().takes_address_of("f");
        let caller = kernel("k1").loads("table").calls_indirectly();
        let link = TestLink::amd([object("a", [caller, kernel("k2").loads("table"), table, function("f")])]);
        assert_eq!(finest(&link), ["k1 table f", "k2 import(table)"]);
    }

    #[test]
    fn dead_code_anchors_nothing() {
        let dead = function("dead").takes_address_of("f").stores("v");
        let link = TestLink::amd([two_kernels(|k| k.calls("f").loads("v"), [function("f"), variable("v"), dead])]);
        assert_eq!(finest(&link), ["k1 f v", "k2 f v"]);
    }
}

mod gc_roots {
    use super::*;

    #[test]
    fn what_is_kept_though_no_kernel_uses_it() {
        let input = |symbol| object("a", [kernel("k"), symbol]);
        let bounds = object("a", [kernel("k").loads("__start_list"), variable("x").section("list")]);
        let native_user = object("native", [function("x").binding(Binding::Undefined)]).native();
        let cases: [(&str, Vec<TestInput>, &[&str]); 9] = [
            ("a hidden function", vec![input(function("x"))], &["k"]),
            ("a hidden variable", vec![input(variable("x"))], &["k"]),
            ("a visible function", vec![input(function("x").visible())], &["x", "k"]),
            ("a visible variable", vec![input(variable("x").visible())], &["x", "k"]),
            ("in llvm.used", vec![input(function("x").with(|symbol| symbol.retained = true))], &["x", "k"]),
            ("a constructor", vec![input(function("x")).constructor("x", None)], &["x", "k"]),
            ("in a section whose bounds are not used", vec![input(variable("x").section("list"))], &["k"]),
            ("in a section whose bounds are used", vec![bounds], &["x", "k"]),
            ("used by a native object", vec![input(function("x")), native_user], &["x", "k"]),
        ];
        for (case, inputs, expected) in cases {
            assert_eq!(finest(&TestLink::amd(inputs)), expected, "{case}");
        }
    }

    #[test]
    fn what_the_host_or_an_option_names_is_exported_and_the_rest_is_internalized() {
        let symbols = [kernel("k").stores("inner"), variable("inner"), variable("registered"), variable("named")];
        let mut link = TestLink::amd([object("a", symbols)]);
        link.options.exported = vec!["name?".to_owned()];
        let registered = BTreeSet::from(["registered".to_owned()]);
        let host = crate::slice::HostUses { registered: registered.clone(), ..Default::default() };

        let (slices, expected) =
            cut(&link.program(), &Default::default(), SliceMode::None, AssemblerRuns::Never, &host).unwrap();
        let linkage = |name: &str| slices[0].bindings.linkages.get(name).copied();
        assert_eq!(linkage("registered"), Some(SliceLinkage::Export { looked_up: true }));
        assert_eq!(linkage("named"), Some(SliceLinkage::Export { looked_up: false }));
        assert_eq!(linkage("inner"), None);
        assert_eq!(expected.kernels, BTreeSet::from(["k".to_owned()]));
        assert_eq!(expected.variables, registered);
        assert_eq!(expected.max_definitions["inner"], 1);
    }

    #[test]
    fn an_unreached_cuda_function_is_dropped_unless_the_output_is_relocatable() {
        let link = TestLink::nvidia([object("a", [kernel("k"), function("f").visible()])]);
        assert_eq!(finest(&link), ["k"]);
        assert_eq!(finest_with(&link, &DeviceOptions { relocatable: true, ..Default::default() }), ["f", "k"]);
    }

    #[test]
    fn a_device_library_exports_only_its_protected_variables() {
        let protected = variable("client").visible().with(|symbol| symbol.protected = true);
        let library = object("library", [function("f").visible(), variable("v").visible(), protected]);
        let link = TestLink::amd([object("a", [kernel("k").calls("f")]), library.device_library()]);
        assert_eq!(finest(&link), ["client", "k f"]);
    }

    #[test]
    fn a_constructor_runs_only_if_its_key_prevails() {
        let file = |input, constructor| {
            let key = variable("key").binding(Binding::Odr).comdat("key");
            object(input, [function(constructor), key]).constructor(constructor, Some("key"))
        };
        assert_eq!(finest(&TestLink::amd([file("a", "first"), file("b", "second")])), ["first"]);
    }

    #[test]
    fn a_missing_symbol_is_null_only_if_all_references_are_weak() {
        let weak = || object("a", [kernel("k1").calls("x"), function("x").binding(Binding::WeakUndefined)]);
        let cases = [
            (TestLink::amd([weak()]), Some(SliceLinkage::Null)),
            (TestLink::amd([weak(), object("b", [kernel("k2").calls("x")])]), None),
            // The host's libraries may define it.
            (TestLink::cpu([weak()]), None),
        ];
        for (link, expected) in cases {
            assert_eq!(slices(&link.program(), SliceMode::None)[0].bindings.linkages.get("x").copied(), expected);
        }
    }
}

mod placing {
    use super::*;

    fn kernel_counts(link: &TestLink, mode: SliceMode) -> Vec<usize> {
        slices(&link.program(), mode).iter().map(|slice| slice.kernels.len()).collect()
    }

    fn many_kernels(count: usize) -> impl Iterator<Item = TestSymbol> {
        (0..count).map(|number| kernel(&format!("k{number}")))
    }

    #[test]
    fn each_slice_mode() {
        let program = TestLink::amd([
            object("a", [kernel("k1").stores("v"), kernel("k2").stores("v"), variable("v")]),
            object("b", [kernel("k3")]),
        ])
        .program();
        let cases: [(SliceMode, &[&str]); 3] = [
            (SliceMode::None, &["k1 k2 v k3"]),
            (SliceMode::Auto, &["v", "k1 import(v)", "k2 import(v)", "k3"]),
            (SliceMode::Kernel, &["v", "k1 import(v)", "k2 import(v)", "k3"]),
        ];
        for (mode, expected) in cases {
            assert_eq!(describe_all(&program, &slices(&program, mode)), expected, "{mode:?}");
        }
    }

    #[test]
    fn a_variable_goes_to_its_only_user_and_otherwise_to_the_data_slice() {
        let pointer = || variable("p").stores("v");
        let cases: [(Vec<TestSymbol>, &[&str]); 4] = [
            (vec![kernel("k1").stores("v"), kernel("k2")], &["k1 v", "k2"]),
            (vec![kernel("k1").stores("p"), kernel("k2"), pointer()], &["k1 p v", "k2"]),
            (
                vec![kernel("k1").stores("p"), kernel("k2").stores("p"), pointer()],
                &["p v", "k1 import(p)", "k2 import(p)"],
            ),
            (
                vec![kernel("k1").stores("p"), kernel("k2").stores("v"), pointer()],
                &["v", "k1 p import(v)", "k2 import(v)"],
            ),
        ];
        for (mut symbols, expected) in cases {
            symbols.push(variable("v"));
            assert_eq!(finest(&TestLink::amd([object("a", symbols)])), expected);
        }
    }

    #[test]
    fn a_kernel_stays_with_its_users_and_its_environment() {
        let launcher = object("a", [kernel("k1").calls("f"), kernel("k2"), kernel("k3"), function("f").calls("k3")]);
        assert_eq!(finest(&TestLink::amd([launcher])), ["k1 k3 f", "k2"]);

        let openmp = object("a", [kernel("k1"), kernel("k2"), constant("k2_kernel_environment").visible()]);
        assert_eq!(finest(&TestLink::amd([openmp])), ["k1", "k2 k2_kernel_environment"]);
    }

    #[test]
    fn a_kernel_that_is_a_constructor_goes_to_the_anchor() {
        let input = object("a", [kernel("k"), kernel("init")]).constructor("init", None);
        assert_eq!(finest(&TestLink::amd([input])), ["init", "k"]);
    }

    #[test]
    fn kernels_are_packed_only_where_a_slice_of_their_own_would_cost_too_much() {
        let helper = || function("f").size(200).with(|symbol| symbol.never_inlined = true);
        let callers = |size| object("a", many_kernels(40).map(|k| k.size(size).calls("f")).chain([helper()]));
        let with_types = |summary: &mut Summary| summary.debug_detail = DebugDetail::Full;
        let cases = [
            ("a usual file", object("a", many_kernels(128)), 1..=1),
            ("very many small kernels", object("a", many_kernels(512)), 22..=42),
            ("very many large kernels", object("a", many_kernels(512).map(|k| k.size(600))), 1..=1),
            ("mostly shared code", callers(10), 11..=21),
            ("little shared code", callers(2000), 1..=1),
            ("full debug information", object("a", many_kernels(40)).with(with_types), 11..=21),
            ("OpenMP", object("a", many_kernels(256)).with(|summary| summary.is_openmp = true), 2..=5),
        ];
        for (case, input, largest) in cases {
            let counts = kernel_counts(&TestLink::amd([input]), SliceMode::Auto);
            assert!(largest.contains(counts.iter().max().unwrap()), "{case}: {counts:?}");
        }
    }

    #[test]
    fn small_kernels_are_packed_if_each_slice_would_start_the_assembler() {
        let cases = [
            (AssemblerRuns::Shared, DebugDetail::None, 10, false),
            (AssemblerRuns::Shared, DebugDetail::LineTables, 10, true),
            (AssemblerRuns::ForEachSlice, DebugDetail::None, 10, true),
            (AssemblerRuns::ForEachSlice, DebugDetail::None, 2000, false),
            (AssemblerRuns::Never, DebugDetail::LineTables, 10, false),
        ];
        for (index, (runs, detail, size, is_packed)) in cases.into_iter().enumerate() {
            let input =
                object("a", many_kernels(8).map(|k| k.size(size))).with(|summary| summary.debug_detail = detail);
            let program = TestLink::amd([input]).program();
            let (slices, _) = cut(&program, &Default::default(), SliceMode::Auto, runs, &Default::default()).unwrap();
            assert_eq!(slices.len() < 8, is_packed, "case {index}");
        }
    }

    #[test]
    fn only_very_many_tiny_kernels_are_packed_across_files() {
        for (files, size, largest) in [(600, 10, 30..=42), (500, 10, 1..=1), (600, 100, 1..=1)] {
            let names: Vec<String> = (0..files).map(|number| format!("k{number}")).collect();
            let link = TestLink::amd(names.iter().map(|name| object(name, [kernel(name).size(size)])));
            let counts = kernel_counts(&link, SliceMode::Auto);
            assert!(largest.contains(counts.iter().max().unwrap()), "{files} files of {size}: {counts:?}");
            assert_eq!(counts.iter().sum::<usize>(), files);
        }
    }

    #[test]
    fn the_slices_of_a_file_do_not_depend_on_the_size_of_the_program() {
        let library = || object("library", many_kernels(512));
        let others = object("a", (0..4000).map(|number| kernel(&format!("other{number}"))));
        let alone = kernel_counts(&TestLink::amd([library()]), SliceMode::Auto);
        assert!(kernel_counts(&TestLink::amd([others, library()]), SliceMode::Auto).ends_with(&alone));
    }

    #[test]
    fn a_run_that_loses_a_kernel_falls_apart_and_the_others_stay() {
        let program = TestLink::amd([object("a", many_kernels(40)).with(|summary| summary.is_openmp = true)]).program();
        let kernels_of = |slices: Vec<Slice>| slices.into_iter().map(|slice| slice.kernels).collect::<Vec<_>>();
        let whole = kernels_of(slices(&program, SliceMode::Auto));
        let run = whole.iter().position(|run| run.len() > 2).unwrap();

        let kept = whole.concat().into_iter().filter(|name| *name != whole[run][0]);
        let options = DeviceOptions { kernels: kept.map(|name| format!("^{name}$")).collect(), ..Default::default() };
        let mut expected = whole.clone();
        expected.splice(run..=run, whole[run][1..].iter().map(|name| vec![name.clone()]));
        assert_eq!(kernels_of(slices_with(&program, &options, SliceMode::Auto)), expected);
    }

    #[test]
    fn kernels_share_a_slice_if_they_share_much_code_that_is_not_inlined() {
        let noinline = |size| function("f").size(size).with(|symbol| symbol.never_inlined = true);
        let cases: [(&str, TestSymbol, u64, SliceMode, &[usize]); 7] = [
            ("a library", noinline(500), 10, SliceMode::Auto, &[2]),
            ("too large to inline", function("f").size(601), 10, SliceMode::Auto, &[2]),
            ("recursive", function("f").size(500).calls("f"), 10, SliceMode::Auto, &[2]),
            ("inlined", function("f").size(500), 10, SliceMode::Auto, &[1, 1]),
            ("too small to matter", noinline(100), 10, SliceMode::Auto, &[1, 1]),
            ("small beside the kernels", noinline(500), 5000, SliceMode::Auto, &[1, 1]),
            ("the finest mode", noinline(500), 10, SliceMode::Kernel, &[1, 1]),
        ];
        for (case, library, kernel_size, mode, expected) in cases {
            let user = |name| object(name, [kernel(name).size(kernel_size).calls("f")]);
            let link = TestLink::amd([user("k1"), user("k2"), object("library", [library])]);
            assert_eq!(kernel_counts(&link, mode), expected, "{case}");
        }
    }

    #[test]
    fn the_first_slice_with_code_describes_a_files_types() {
        let input = two_kernels(|k| k.stores("v"), [variable("v")]);
        let program = TestLink::amd([input.with(|summary| summary.debug_detail = DebugDetail::Full)]).program();
        let slices = slices(&program, SliceMode::Kernel);
        let parts = slices.iter().flat_map(|slice| slice.parts.values());
        let is_common: Vec<bool> = parts.map(|part| matches!(part.debug_info, DebugInfo::Common { .. })).collect();
        assert_eq!(is_common, [false, true, false]);
    }
}

mod chosen_kernels {
    use super::*;

    fn choosing(pattern: &str) -> DeviceOptions {
        DeviceOptions { kernels: vec![pattern.to_owned()], ..Default::default() }
    }

    #[test]
    fn a_pattern_is_a_substring_or_a_regular_expression() {
        let link = TestLink::amd([object("a", [kernel("_Z3addi"), kernel("_Z3muli"), variable("v").visible()])]);
        let cases: [(&str, &[&str]); 3] =
            [("3add", &["_Z3addi"]), ("mul(int)", &["_Z3muli"]), ("^(add|mul)", &["_Z3addi", "_Z3muli"])];
        for (pattern, expected) in cases {
            assert_eq!(finest_with(&link, &choosing(pattern)), expected, "{pattern}");
        }

        let error =
            cut(&link.program(), &choosing("other"), SliceMode::Auto, AssemblerRuns::Never, &Default::default())
                .err()
                .unwrap();
        assert!(error.to_string().contains("matches `other`"), "{error}");
    }

    #[test]
    fn a_variable_that_an_omitted_kernel_writes_is_not_internalized() {
        let symbols = [kernel("reader").loads("v"), kernel("writer").stores("v"), variable("v"), function("init")];
        let program = TestLink::amd([object("a", symbols).constructor("init", None)]).program();
        let slices = slices_with(&program, &choosing("reader"), SliceMode::Auto);
        assert_eq!(describe_all(&program, &slices), ["init", "v", "reader import(v)"]);
        assert_eq!(slices[1].bindings.linkages["v"], SliceLinkage::Share);
    }
}

mod sycl_images {
    use super::*;

    const SPEC_CONSTANT_READER: &str = "_Z37__sycl_getScalar2020SpecConstantValueIiET_PKcPKvS4_";

    fn with_traits(symbol: TestSymbol, traits: SyclTraits) -> TestSymbol {
        symbol.with(|symbol| symbol.sycl = Some(Box::new(traits)))
    }

    /// Marks `symbol` as a kernel or a `SYCL_EXTERNAL` function of the file `source`.
    fn external(symbol: TestSymbol, source: &str) -> TestSymbol {
        with_traits(symbol, SyclTraits { is_external: true, category: source.to_owned(), ..Default::default() })
    }

    fn scoped_variable() -> TestSymbol {
        with_traits(variable("v"), SyclTraits { is_image_scoped: true, ..Default::default() })
    }

    /// Describes the images of `symbols` under the post-link options `arguments`.
    fn images(symbols: &[TestSymbol], arguments: &str) -> Result<Vec<String>> {
        let program = TestLink::sycl([object("a", symbols.to_vec())]).program();
        let mut options = DeviceOptions::default();
        options.sycl.registered = true;
        let post_link = PostLink::parse_from(arguments.split_whitespace());
        Ok(describe_all(&program, &split_sycl(&program, &options, &post_link)?))
    }

    #[test]
    fn each_split_mode() {
        let symbols = [
            external(kernel("k1").stores("v"), "a"),
            external(kernel("k2").stores("v"), "a"),
            external(kernel("k3").calls("f"), "b"),
            external(function("f"), "c"),
            variable("v"),
            function("unused"),
        ];
        let cases: [(&str, &[&str]); 5] = [
            ("", &["k1 k2 k3 f v"]),
            ("--split=source", &["k1 k2 v", "k3 f", "f"]),
            ("--split=kernel", &["k1 v", "k2 v", "k3 f", "f"]),
            ("--split=source --emit-only-kernels-as-entry-points", &["k1 k2 v", "k3 f"]),
            ("--split=source --allow-device-image-dependencies", &["k1 k2 v", "k3", "f"]),
        ];
        for (arguments, expected) in cases {
            assert_eq!(images(&symbols, arguments).unwrap(), expected, "{arguments}");
        }
        assert_eq!(images(&[function("unused")], "--split=kernel").unwrap(), [""]);
    }

    #[test]
    fn an_image_holds_kept_variables_and_what_its_indirect_calls_may_reach() {
        let symbols = [
            with_traits(kernel("k1"), SyclTraits { called_types: vec!["void()".to_owned()], ..Default::default() }),
            kernel("k2"),
            with_traits(function("f"), SyclTraits { indirect_type: Some("void()".to_owned()), ..Default::default() }),
            with_traits(variable("kept"), SyclTraits { is_kept: true, ..Default::default() }),
        ];
        assert_eq!(images(&symbols, "--split=kernel").unwrap(), ["k1 f kept", "k2 kept"]);
    }

    #[test]
    fn a_scoped_variable_leaves_an_image_that_has_specialization_constants() {
        let symbols = [kernel("k1").stores("v"), kernel("k2").calls(SPEC_CONSTANT_READER), scoped_variable()];
        assert_eq!(images(&symbols, "").unwrap(), ["k2", "k1 v"]);
    }

    #[test]
    fn what_cannot_be_split_is_an_error() {
        let specialized = kernel("k2").loads("v").calls(SPEC_CONSTANT_READER);
        let esimd = with_traits(kernel("k2"), SyclTraits { unsupported: Some("ESIMD".into()), ..Default::default() });
        let cases = [
            (kernel("k2").loads("v"), "--split=kernel", "more than one device image uses it"),
            (specialized, "", "reads a specialization constant"),
            (esimd, "", "`k2` uses ESIMD"),
        ];
        for (second, arguments, expected) in cases {
            let error = images(&[kernel("k1").stores("v"), second, scoped_variable()], arguments).unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
        }
    }
}
