//! What registration must know of the host link.

use super::Model;
use crate::formats::entries::{Entry, Layout};
use std::collections::BTreeSet;

/// An offload entry, with the object that has it.
pub struct Record<'a> {
    pub entry: &'a Entry,
    pub file: &'a str,
    /// The global symbols that that object defines.
    pub defined: &'a [String],
}

pub struct Host<'a> {
    pub triple: &'a str,
    /// The offload entries of the objects that the host linker takes.
    pub records: &'a [Record<'a>],
    /// For `-r`: what ends the names of this link's entry sections, so that a later link leaves them alone.
    pub suffix: Option<&'a str>,
    /// The linker may drop sections that nothing refers to.
    pub collects_garbage: bool,
}

impl Host<'_> {
    pub(super) fn records_of(&self, model: Model) -> impl Iterator<Item = &Record<'_>> {
        self.records.iter().filter(move |record| record.entry.model == model)
    }

    /// The layouts of `model`'s records. With no records, any will do.
    pub(super) fn layouts(&self, model: Model) -> BTreeSet<Layout> {
        let found: BTreeSet<Layout> = self.records_of(model).map(|record| record.entry.layout).collect();
        if found.is_empty() { BTreeSet::from([Layout::usual(model)]) } else { found }
    }
}
