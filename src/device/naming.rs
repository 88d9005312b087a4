//! Chooses the symbol names under which a slice is compiled.
//!
//! A *slice* is a group of kernels that is compiled and cached on its own, and a *part* is the bitcode that the slice
//! takes from one input module, or *unit*. Clang puts inodes, line numbers and hashes into some names, so nearly any
//! edit would change a slice's cache key. In a [canonical name](crate::canonical), a placeholder stands for each such
//! unstable text.

use super::{Plan, SliceIndex};
use crate::bitcode::bind::Bindings;
use crate::bitcode::part::Selection;
use crate::bitcode::pieces::Cutting;
use crate::bitcode::shards::Role;
use crate::canonical::{MARK, Placeholders, RenameMap};
use crate::job::Settings;
use crate::model;
use crate::resolve::{Program, UnitIndex};
use crate::slice::{Shard, ShardIndex};
use crate::symbols::{self, Summary, SymbolIndex};
use index_vec::IndexVec;
use std::collections::BTreeMap;

/// The fields of a slice's compile job that hold symbol names. The names are canonical, unless the slice keeps its
/// original names.
pub struct Naming {
    /// Maps the canonical names back to the original names.
    pub placeholders: Placeholders,
    /// The rename map of each part, in the order of the slice's parts. The list is empty if the slice keeps its
    /// original names.
    pub rename_maps: Vec<RenameMap>,
    pub kernels: Vec<String>,
    /// The linkage, layout and other properties that the slice gives to its global symbols.
    pub bindings: Bindings,
    /// How to cut the slice into separately generated objects, if it may be cut. Its tag is renamed like a symbol.
    pub cutting: Option<Cutting>,
    /// The same for each of the slice's shards, if it is optimized as such.
    pub shards: IndexVec<ShardIndex, ShardNaming>,
}

/// The fields of a shard's jobs that hold symbol names.
pub struct ShardNaming {
    pub rename_maps: Vec<RenameMap>,
    pub bindings: Bindings,
    pub roles: BTreeMap<String, Role>,
}

/// Returns whether the symbols of `program` can be given canonical names, and their original names back afterwards.
pub fn can_rename(program: &Program, settings: &Settings) -> bool {
    for unit in &program.units {
        // `MARK` identifies a placeholder, so a name that already holds it could be taken for one.
        if unit.summary.symbols.iter().any(|symbol| symbol.name.contains(MARK)) {
            return false;
        }
        // Assembly and options are not rewritten, so they would refer to a name that is gone.
        let mut in_assembly = unit.summary.all_assembly().flat_map(|assembly| &assembly.words);
        if in_assembly.any(|word| is_affected_by_renaming(word)) {
            return false;
        }
    }
    !settings.user_arguments().flat_map(symbols::words).any(is_affected_by_renaming)
}

/// Returns whether a symbol named `word` would be renamed, or could be taken for one that was.
fn is_affected_by_renaming(word: &str) -> bool {
    !model::unstable_parts(word).is_empty() || model::unnumbered_helper_name(word).is_some() || word.contains(MARK)
}

impl Naming {
    /// Gives the slice canonical names if the plan allows that, and leaves it its original names otherwise.
    pub fn new(plan: &Plan, index: SliceIndex) -> Self {
        let slice = &plan.slices[index];
        let mut placeholders = Placeholders::default();
        let bindings = slice.bindings.clone();
        let mut cutting = plan.cutting(index);
        let shards = plan.shards(index).into_iter().flatten();
        if !plan.has_canonical_names(index) {
            let shards = shards.map(ShardNaming::original).collect();
            let kernels = slice.kernels.clone();
            return Self { placeholders, rename_maps: Vec::new(), kernels, bindings, cutting, shards };
        }

        // A placeholder depends on those that were made before it, so the order of these steps decides the cache key.
        let mut kernels = Vec::new();
        for kernel in &slice.kernels {
            kernels.push(placeholders.canonical(kernel));
        }
        let rename_maps = rename_maps_for(&plan.program, &slice.parts, &mut placeholders);
        let bindings = canonical_bindings(bindings, &mut placeholders);
        if let Some(cutting) = &mut cutting {
            cutting.tag = placeholders.canonical(&cutting.tag);
        }
        let shards = shards.map(|shard| ShardNaming::canonical(&plan.program, shard, &mut placeholders)).collect();

        Self { placeholders, rename_maps, kernels, bindings, cutting, shards }
    }
}

impl ShardNaming {
    fn original(shard: &Shard) -> Self {
        Self { rename_maps: Vec::new(), bindings: shard.bindings.clone(), roles: shard.roles.clone() }
    }

    fn canonical(program: &Program, shard: &Shard, placeholders: &mut Placeholders) -> Self {
        Self {
            rename_maps: rename_maps_for(program, &shard.parts, placeholders),
            bindings: canonical_bindings(shard.bindings.clone(), placeholders),
            roles: with_canonical_keys(shard.roles.clone(), placeholders),
        }
    }
}

/// Returns the rename map of each of `parts`.
fn rename_maps_for(
    program: &Program,
    parts: &BTreeMap<UnitIndex, Selection>,
    placeholders: &mut Placeholders,
) -> Vec<RenameMap> {
    let mut rename_maps = Vec::new();
    for (&unit, selection) in parts {
        rename_maps.push(placeholders.rename_map_for(names_in_part(&program.units[unit].summary, selection)));
    }
    rename_maps
}

/// Returns the names that a part defines, followed by those that it refers to. A name may occur more than once.
fn names_in_part<'a>(summary: &'a Summary, selection: &'a Selection) -> impl Iterator<Item = &'a str> {
    // `aliased` are definitions that do not prevail, but that an alias in the part still refers to.
    let defined = selection.defined.iter().chain(&selection.aliased).map(|&index| SymbolIndex::from_raw(index));
    let used = defined.clone().flat_map(|user| &summary.symbols[user].references).map(|reference| reference.symbol);
    defined.chain(used).map(|symbol| name_in_part(summary, selection, symbol))
}

/// Returns the name of `symbol` in a part. A local symbol that several slices share has a new, global name there.
fn name_in_part<'a>(summary: &'a Summary, selection: &'a Selection, symbol: SymbolIndex) -> &'a str {
    selection.promoted.get(&symbol.raw()).unwrap_or(&summary.symbols[symbol].name)
}

/// Returns `bindings` with each symbol name replaced by its canonical name.
fn canonical_bindings(bindings: Bindings, placeholders: &mut Placeholders) -> Bindings {
    let Bindings { linkages, layouts, renames, alignments, externally_initialized, code_object_version } = bindings;

    let mut renames = with_canonical_keys(renames, placeholders);
    for new_name in renames.values_mut() {
        *new_name = placeholders.canonical(new_name);
    }
    Bindings {
        renames,
        linkages: with_canonical_keys(linkages, placeholders),
        layouts: with_canonical_keys(layouts, placeholders),
        alignments: with_canonical_keys(alignments, placeholders),
        externally_initialized: externally_initialized.iter().map(|name| placeholders.canonical(name)).collect(),
        code_object_version,
    }
}

fn with_canonical_keys<T>(map: BTreeMap<String, T>, placeholders: &mut Placeholders) -> BTreeMap<String, T> {
    map.into_iter().map(|(name, value)| (placeholders.canonical(&name), value)).collect()
}
