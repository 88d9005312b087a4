//! Chooses the [canonical names](crate::canonical) of a slice, where it may have any.

use super::Plan;
use crate::bitcode::bind::Bindings;
use crate::bitcode::part::Selection;
use crate::bitcode::pieces::Cutting;
use crate::canonical::{MARK, Placeholders, RenameMap};
use crate::job::Settings;
use crate::model;
use crate::resolve::Program;
use crate::symbols::{self, Summary};
use std::collections::BTreeMap;

/// What a slice's job says by name.
pub struct Naming {
    pub placeholders: Placeholders,
    /// One for each part, or none if the slice keeps its real names.
    pub rename_maps: Vec<RenameMap>,
    pub kernels: Vec<String>,
    pub bindings: Bindings,
    pub cutting: Option<Cutting>,
}

/// Whether every name that would be changed stands only where it can be changed, and changed back.
pub fn may_be_canonical(program: &Program, settings: &Settings) -> bool {
    let summaries = || program.units.iter().map(|unit| &unit.summary);
    let in_assembly = summaries().flat_map(Summary::all_assembly).flat_map(|text| &text.words).map(String::as_str);
    let in_options = settings.user_arguments().flat_map(symbols::words);
    let would_change = |word: &str| {
        !model::unstable_parts(word).is_empty() || model::unnumbered_helper_name(word).is_some() || word.contains(MARK)
    };
    let has_mark = summaries().flat_map(|summary| &summary.symbols).any(|symbol| symbol.name.contains(MARK));
    !has_mark && !in_assembly.chain(in_options).any(would_change)
}

impl Naming {
    pub fn new(plan: &Plan, number: usize) -> Self {
        let (slice, mut placeholders) = (&plan.slices[number], Placeholders::default());
        let (kernels, bindings, cutting) = (slice.kernels.clone(), slice.bindings.clone(), plan.cutting(number));
        let parts = || slice.parts.iter().map(|(&unit, selection)| (&plan.program.units[unit].summary, selection));
        let fixes_names = |summary: &Summary| {
            summary.debug_detail >= plan.link.target.family().renaming.debug_detail_that_prevents_renaming()
        };
        if !plan.has_canonical_names() || parts().any(|(summary, _)| fixes_names(summary)) {
            return Self { placeholders, rename_maps: Vec::new(), kernels, bindings, cutting };
        }
        let kernels = kernels.iter().map(|kernel| placeholders.canonical(kernel)).collect();
        let rename_maps =
            parts().map(|(summary, selection)| placeholders.rename_map_for(names_in(summary, selection))).collect();
        let bindings = canonical_bindings(bindings, &mut placeholders);
        let cutting = cutting.map(|cutting| Cutting { tag: placeholders.canonical(&cutting.tag), ..cutting });
        Self { placeholders, rename_maps, kernels, bindings, cutting }
    }
}

/// Those that the part defines or refers to.
fn names_in<'a>(summary: &'a Summary, selection: &'a Selection) -> impl Iterator<Item = &'a str> {
    let taken = selection.defined.iter().chain(&selection.aliased).copied();
    let used = taken.clone().flat_map(|user| &summary.symbols[user as usize].references).map(|used| used.symbol.raw());
    let name = |number: u32| selection.promoted.get(&number).unwrap_or(&summary.symbols[number as usize].name);
    taken.chain(used).map(name).map(String::as_str)
}

fn canonical_bindings(bindings: Bindings, placeholders: &mut Placeholders) -> Bindings {
    fn by_key<T>(map: BTreeMap<String, T>, placeholders: &mut Placeholders) -> BTreeMap<String, T> {
        map.into_iter().map(|(name, value)| (placeholders.canonical(&name), value)).collect()
    }
    let Bindings { linkages, layouts, renames, alignments, settable, code_object_version } = bindings;
    let renames = by_key(renames, placeholders).into_iter().map(|(old, new)| (old, placeholders.canonical(&new)));
    Bindings {
        renames: renames.collect(),
        linkages: by_key(linkages, placeholders),
        layouts: by_key(layouts, placeholders),
        alignments: by_key(alignments, placeholders),
        settable: settable.iter().map(|name| placeholders.canonical(name)).collect(),
        code_object_version,
    }
}
