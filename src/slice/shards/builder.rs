//! Describes each shard of a slice: the bitcode that it takes from each input, and what its symbols are to the others.

use super::graph::{DefinitionIndex, SliceGraph};
use super::layout::{ShardContents, ShardLayout};
use super::roots::Roots;
use super::{MAIN_SHARD, Shard, ShardIndex};
use crate::bitcode::bind::{SliceLinkage, VariableLayout};
use crate::bitcode::part::{self, DebugInfo, Selection};
use crate::bitcode::shards::Role;
use crate::model::kernel_label;
use crate::resolve::SymbolId;
use crate::slice::graph::Graph;
use crate::slice::shared_names;
use crate::symbols::{Binding, DebugDetail, Symbol, SymbolKind};
use index_vec::IndexVec;
use std::collections::{BTreeSet, HashMap, HashSet};

/// Returns the description of each shard of `layout`. `program_graph` is that of the whole program.
pub fn build(
    program_graph: &Graph,
    graph: &SliceGraph,
    roots: &Roots,
    layout: &ShardLayout,
) -> IndexVec<ShardIndex, Shard> {
    let shared_names = name_shared_definitions(program_graph, graph, layout);
    let builder = ShardBuilder { graph, roots, layout, shared_names };

    let mut shards: IndexVec<ShardIndex, Shard> =
        layout.shards.iter_enumerated().map(|(index, contents)| builder.build_shard(index, contents)).collect();
    for caller in shards.indices() {
        for callee in builder.foreign_callees(caller) {
            let owner = layout.owners[callee];
            shards[caller].callees.insert(owner);
            if graph.definitions[callee].waits_for_callers() {
                shards[owner].callers.insert(caller);
            }
        }
    }
    divide_debug_info(graph, &mut shards);
    shards
}

/// Returns the global name of each definition that several shards refer to. A local symbol keeps its own name if no
/// other symbol of the slice has that name.
fn name_shared_definitions(
    program_graph: &Graph,
    graph: &SliceGraph,
    layout: &ShardLayout,
) -> HashMap<DefinitionIndex, String> {
    let mut symbols_by_name: HashMap<&str, HashSet<SymbolId>> = HashMap::new();
    for (index, definition) in graph.definitions.iter_enumerated() {
        for id in graph.referenced_ids(index).chain([definition.id]) {
            symbols_by_name.entry(&graph.program.symbol(id).name).or_default().insert(graph.resolve(id));
        }
    }

    let imported: BTreeSet<DefinitionIndex> = layout.shards.iter().flat_map(|shard| &shard.imported).copied().collect();
    let mut names = HashMap::new();
    for index in imported {
        let id = graph.definitions[index].id;
        let symbol = graph.definitions[index].symbol;
        let is_own_name_usable =
            symbols_by_name[symbol.name.as_str()].len() == 1 && !shared_names::is_anonymous(symbol);
        let name = match graph.global_name(id) {
            Some(name) => name.to_owned(),
            None if is_own_name_usable && !symbol.name.is_empty() => symbol.name.clone(),
            None => shared_names::unique_name(program_graph, program_graph.node(id.unit, id.symbol)),
        };
        names.insert(index, name);
    }
    names
}

struct ShardBuilder<'a> {
    graph: &'a SliceGraph<'a>,
    roots: &'a Roots,
    layout: &'a ShardLayout,
    shared_names: HashMap<DefinitionIndex, String>,
}

impl ShardBuilder<'_> {
    fn build_shard(&self, index: ShardIndex, contents: &ShardContents) -> Shard {
        let graph = self.graph;
        let mut shard = Shard { title: self.title(index, contents), ..Shard::default() };
        shard.bindings.code_object_version = graph.slice.bindings.code_object_version;

        for definition in contents.definitions() {
            let id = graph.definitions[definition].id;
            shard.parts.entry(id.unit).or_default().defined.insert(id.symbol.raw());
            shard.weight += graph.weight(definition);
            for used in graph.referenced_ids(definition).chain([id]) {
                self.copy_decisions_of_slice(used, &mut shard);
            }
        }
        for &definition in &contents.owned {
            self.add_owned(definition, &mut shard);
        }
        for &root in &contents.imported {
            self.add_imported(root, contents.copied.contains(&root), &mut shard);
        }
        for callee in self.foreign_callees(index).filter(|&callee| graph.definitions[callee].symbol.never_inlined) {
            shard.roles.entry(self.shared_names[&callee].clone()).or_insert(Role::NeverInlinedCallee);
        }
        shard
    }

    /// Returns how messages name the shard at `index`.
    fn title(&self, index: ShardIndex, contents: &ShardContents) -> String {
        let mut roots = contents.owned.iter().filter(|&&definition| self.roots.root_of[definition] == Some(definition));
        let first = match roots.next() {
            Some(&first) if index != MAIN_SHARD => kernel_label(&self.graph.definitions[first].symbol.name),
            _ => return "kernels and variables".to_owned(),
        };
        match roots.count() {
            0 => format!("`{first}`"),
            more => format!("`{first}` and {more} more"),
        }
    }

    /// Repeats in `shard` what the slice has decided for the symbol `id`, which the shard defines or refers to.
    fn copy_decisions_of_slice(&self, id: SymbolId, shard: &mut Shard) {
        let graph = self.graph;
        let definition = graph.definition_for(id);
        let shared_name = definition.and_then(|definition| self.shared_names.get(&definition));
        let Some(name) = graph.global_name(id).or(shared_name.map(String::as_str)) else { return };
        if graph.program.symbol(id).binding == Binding::Local {
            shard.parts.entry(id.unit).or_default().promoted.insert(id.symbol.raw(), name.to_owned());
        }
        shard.bindings.copy_entries(name, &graph.slice.bindings);

        // The slice may have the value of a constant that another slice defines.
        let source = graph.resolve(id);
        let part = graph.slice.parts.get(&source.unit);
        if definition.is_none() && part.is_some_and(|part| part.defined.contains(&source.symbol.raw())) {
            shard.parts.entry(source.unit).or_default().defined.insert(source.symbol.raw());
        }
    }

    /// Adds what `shard` needs for a definition that it has for the whole slice.
    fn add_owned(&self, index: DefinitionIndex, shard: &mut Shard) {
        let definition = &self.graph.definitions[index];
        let id = definition.id;
        if self.graph.slice.parts[&id.unit].retained.contains(&id.symbol.raw()) {
            shard.parts.entry(id.unit).or_default().retained.insert(id.symbol.raw());
        }

        shard.has_unknown_users |= definition.is_external;
        let Some(name) = self.shared_names.get(&index) else { return };
        shard.has_unknown_users |= !definition.waits_for_callers();
        shard.bindings.linkages.entry(name.clone()).or_insert(SliceLinkage::Share);
        if self.is_wrapped(index) {
            shard.roles.insert(name.clone(), Role::Wrapped);
        } else if definition.waits_for_callers() {
            shard.roles.insert(name.clone(), Role::CalleeOfOtherShards);
        } else if self.is_uncaptured_copy(index) {
            shard.roles.insert(name.clone(), Role::UncapturedVariable);
        }
    }

    /// Adds what `shard` needs to refer to the `root` of another shard.
    fn add_imported(&self, root: DefinitionIndex, is_copied: bool, shard: &mut Shard) {
        let definition = &self.graph.definitions[root];
        let symbol = definition.symbol;
        let name = &self.shared_names[&root];
        let is_second_definition = is_copied && symbol.is_group_shared();
        let linkage = if is_second_definition { SliceLinkage::Share } else { SliceLinkage::ImportFromShard };
        shard.bindings.linkages.insert(name.clone(), linkage);

        if symbol.kind == SymbolKind::Variable {
            // The shard's declaration may differ from the definition: clang moves a `const` one to constant memory.
            let Symbol { address_space, size, alignment, .. } = *symbol;
            shard.bindings.layouts.insert(name.clone(), VariableLayout { address_space, size, alignment });
        }
        if self.is_wrapped(root) {
            shard.roles.insert(name.clone(), Role::Wrapper);
        } else if symbol.is_function() && !symbol.never_inlined && !is_copied && !definition.is_called_directly {
            shard.roles.insert(name.clone(), Role::OnlyAddressTaken);
        } else if self.is_uncaptured_copy(root) {
            shard.roles.insert(name.clone(), Role::UncapturedVariable);
        }
    }

    /// Returns whether `root` is a function that only the main shard calls, and that it never inlines.
    fn is_wrapped(&self, root: DefinitionIndex) -> bool {
        let definition = &self.graph.definitions[root];
        let is_only_in_main_shard = |&user: &DefinitionIndex| self.layout.owners[user] == MAIN_SHARD;
        definition.waits_for_callers()
            && definition.symbol.never_inlined
            && definition.users.iter().all(is_only_in_main_shard)
    }

    /// Returns whether `root` is a variable in shared memory that each of its users' shards defines, and whose address
    /// is in no other pointer.
    fn is_uncaptured_copy(&self, root: DefinitionIndex) -> bool {
        let definition = &self.graph.definitions[root];
        self.roots.is_copied[root] && definition.symbol.is_group_shared() && !definition.usage.is_captured
    }

    /// Returns the roots of other shards that `shard` calls directly.
    fn foreign_callees(&self, shard: ShardIndex) -> impl Iterator<Item = DefinitionIndex> {
        let contents = &self.layout.shards[shard];
        let callees = contents.definitions().flat_map(|caller| &self.graph.definitions[caller].callees);
        callees.copied().filter(|callee| contents.imported.contains(callee))
    }
}

/// Gives the enums, classes and other common debug information of each input to one of the shards that take a part of
/// it, if the slice is to describe them.
fn divide_debug_info(graph: &SliceGraph, shards: &mut IndexVec<ShardIndex, Shard>) {
    for (unit, slice_part) in &graph.slice.parts {
        if graph.program.units[*unit].summary.debug_detail < DebugDetail::Full {
            continue;
        }
        let mut parts: Vec<&mut Selection> = shards.iter_mut().filter_map(|shard| shard.parts.get_mut(unit)).collect();
        if slice_part.debug_info == DebugInfo::Own {
            for part in parts {
                part.debug_info = DebugInfo::Own;
            }
            continue;
        }

        // An edit of the input may change the common information. The main shard, which comes first, has to be
        // optimized before most others, so it is the last choice.
        let Some(common) = parts.pop() else { continue };
        part::divide_debug_info(common, parts);
        if let DebugInfo::Common { elsewhere } = &mut common.debug_info
            && let DebugInfo::Common { elsewhere: in_other_slices } = &slice_part.debug_info
        {
            elsewhere.extend(in_other_slices);
        }
    }
}
