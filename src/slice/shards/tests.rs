//! Table tests of dividing a slice into shards, on summaries made by hand.
//!
//! A test compares the shards in the notation of [`describe`]. `"f g copy(h)"` is a shard that owns `f` and `g`, and
//! has a copy of `h`. The main shard comes first.

use super::{MAIN_SHARD, Shard, ShardIndex};
use crate::bitcode::bind::SliceLinkage;
use crate::bitcode::shards::Role;
use crate::options::{DeviceOptions, SliceMode};
use crate::resolve::Program;
use crate::resolve::testing::{TestInput, TestLink, TestSymbol, function, kernel, object, variable};
use crate::slice::{AssemblerRuns, cut};
use crate::symbols::{Binding, GROUP_SHARED_ADDRESS_SPACE, SymbolIndex, Usage};
use index_vec::IndexVec;

/// Returns the program of `inputs`, and the shards of its largest slice.
fn divide(inputs: Vec<TestInput>) -> (Program, IndexVec<ShardIndex, Shard>) {
    let program = TestLink::amd(inputs).program();
    let (slices, _) =
        cut(&program, &DeviceOptions::default(), SliceMode::Auto, AssemblerRuns::Never, &Default::default()).unwrap();
    let largest = slices.into_iter().max_by_key(|slice| slice.weight).unwrap();
    (program, largest.shards)
}

fn describe(symbols: impl IntoIterator<Item = TestSymbol>) -> Vec<String> {
    let (program, shards) = divide(vec![object("a", symbols)]);
    let mut descriptions = Vec::new();
    for shard in shards {
        let mut names = Vec::new();
        for (&unit, part) in &shard.parts {
            for &index in &part.defined {
                let name = &program.units[unit].summary.symbols[SymbolIndex::from_raw(index)].name;
                let is_copy = shard.bindings.linkages.get(name) == Some(&SliceLinkage::ImportFromShard);
                names.push(if is_copy { format!("copy({name})") } else { name.clone() });
            }
        }
        descriptions.push(names.join(" "));
    }
    descriptions
}

/// Returns a function that is never inlined, and large enough for a shard of its own.
fn large(name: &str) -> TestSymbol {
    function(name).size(4000).with(|symbol| symbol.never_inlined = true)
}

/// Returns a kernel and the three large functions that it calls, each of which does `action`, followed by `others`.
fn library(action: fn(TestSymbol) -> TestSymbol, others: impl IntoIterator<Item = TestSymbol>) -> Vec<TestSymbol> {
    let caller = kernel("k").calls("f").calls("g").calls("h");
    [caller].into_iter().chain(["f", "g", "h"].map(|name| action(large(name)))).chain(others).collect()
}

fn shared_memory(name: &str, usage: Usage) -> TestSymbol {
    variable(name).size(256).with(|symbol| {
        symbol.address_space = GROUP_SHARED_ADDRESS_SPACE;
        symbol.usage = usage;
    })
}

const WHOLE: [&str; 0] = [];

#[test]
fn only_functions_that_stay_apart_in_one_module_get_shards() {
    assert_eq!(describe(library(|function| function, [])), ["k", "f", "g", "h"]);
    assert_eq!(describe(library(|function| function.size(2000), [])), WHOLE, "too small");
    assert_eq!(describe(library(|function| function.with(|symbol| symbol.never_inlined = false), [])), WHOLE);
    assert_eq!(
        describe(library(|function| function.with(|symbol| symbol.parameters.has_promotable = true), [])),
        WHOLE
    );

    let specialized = |function: TestSymbol| {
        function.with(|symbol| {
            symbol.parameters.has_deciding = true;
            symbol.usage.constant_arguments = vec![1, 2];
        })
    };
    assert_eq!(describe(library(specialized, [])), WHOLE);
}

#[test]
fn large_functions_in_a_table_get_shards_though_they_may_be_inlined() {
    let table =
        variable("table").takes_address_of("f").takes_address_of("g").takes_address_of("h").takes_address_of("tiny");
    let functions = ["f", "g", "h"].map(|name| function(name).size(4000));
    let symbols = [kernel("k").loads("table").calls_indirectly(), table, function("tiny")].into_iter().chain(functions);
    assert_eq!(describe(symbols), ["k table tiny", "f", "g", "h"]);
}

#[test]
fn a_function_stays_with_its_only_user_and_a_dispatcher_with_the_kernels() {
    let dispatcher = large("dispatch").size(100).calls("f").calls("g").calls("h");
    let symbols = [
        kernel("k").calls("dispatch"),
        dispatcher,
        large("f").calls("own"),
        large("g"),
        large("h"),
        large("own").size(50),
    ];
    assert_eq!(describe(symbols), ["k dispatch", "f own", "g", "h"]);
}

#[test]
fn a_helper_of_several_shards_is_copied_only_if_it_may_be_inlined() {
    let calls_helper = |function: TestSymbol| function.calls("helper");
    assert_eq!(describe(library(calls_helper, [large("helper")])), ["k", "f", "g", "h", "helper"]);

    let called_once = function("once").with(|symbol| symbol.usage.calls = 1);
    let helpers = [function("helper").calls("once"), called_once];
    let expected = ["k", "f copy(helper) once", "g copy(helper) once", "h copy(helper) once", "helper once"];
    assert_eq!(describe(library(calls_helper, helpers)), expected);

    assert_eq!(describe(library(calls_helper, [function("helper").size(8000)])), WHOLE, "too much is copied");
}

#[test]
fn a_shard_waits_for_its_callers_unless_some_are_unknown_or_it_ends_the_kernel() {
    let callers_of = |helper: TestSymbol| {
        let (_, shards) = divide(vec![object("a", library(|function| function.calls("helper"), [helper]))]);
        let shard = shards.iter().find(|shard| shard.title == "`helper`").unwrap();
        shard.callers.len()
    };
    assert_eq!(callers_of(large("helper")), 3);
    assert_eq!(callers_of(large("helper").takes_address_of("helper")), 0);
    assert_eq!(callers_of(large("helper").with(|symbol| symbol.never_returns = true)), 0);
}

#[test]
fn functions_that_call_each_other_share_a_shard() {
    let cycle = [large("ping").size(500).calls("pong"), large("pong").size(2000).calls("ping")];
    let shards = describe(library(|function| function.calls("ping").calls("pong"), cycle));
    assert_eq!(shards, ["k", "f", "g", "h", "ping pong"]);
}

#[test]
fn shared_memory_is_local_in_each_shard_only_if_its_address_does_not_escape() {
    let accessed = Usage { is_loaded: true, is_given_unknown_value: true, is_indexed: true, ..Usage::default() };
    let role_with = |usage: Usage| {
        let (_, shards) =
            divide(vec![object("a", library(|function| function.stores("v"), [shared_memory("v", usage)]))]);
        assert!(shards.iter().all(|shard| shard.bindings.linkages["v"] == SliceLinkage::Share));
        shards[MAIN_SHARD].roles.get("v").copied()
    };
    assert_eq!(role_with(accessed.clone()), Some(Role::UncapturedVariable));
    assert_eq!(role_with(Usage { is_captured: true, ..accessed.clone() }), None);

    // In one module, `globalopt` would delete, fold or split these.
    for usage in [
        Usage { is_loaded: false, ..accessed.clone() },
        Usage { is_given_unknown_value: false, ..accessed.clone() },
        Usage { is_indexed: false, ..accessed },
    ] {
        assert_eq!(describe(library(|function| function.stores("v"), [shared_memory("v", usage)])), WHOLE);
    }
}

#[test]
fn a_shared_local_symbol_gets_a_unique_name_only_if_it_needs_one() {
    let local_helper = || large("helper").size(100).binding(Binding::Local);
    let first = || object("a", library(|function| function.calls("helper").calls("other"), [local_helper()]));
    let promoted_names = |second: TestInput| {
        let (_, shards) = divide(vec![first(), second]);
        let names = shards.iter().flat_map(|shard| shard.parts.values()).flat_map(|part| part.promoted.values());
        names.cloned().collect::<std::collections::BTreeSet<String>>().into_iter().collect::<Vec<_>>()
    };
    assert_eq!(promoted_names(object("b", [large("other")])), ["helper"]);

    let [name] = &promoted_names(object("b", [large("other").calls("helper"), local_helper()]))[..] else { panic!() };
    assert!(name.starts_with("helper_offlink_"), "{name}");
}
