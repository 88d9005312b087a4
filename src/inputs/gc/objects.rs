//! Reads the references of each object that the host linker may link.
//!
//! An archive member brings roots of its own, such as constructors, so it must not be missed. Linkers differ in which
//! member they extract if several define a symbol. So every member is taken that defines a symbol which another taken
//! object needs. Of the other members, only the names of their definitions are read.

use super::Doubt;
use crate::args::host::HostCommandLine;
use crate::bitcode::{host_references, version};
use crate::formats::elf_references;
use crate::formats::references::{Name, ReferenceGraph, Unfollowable};
use crate::inputs::{FileKind, Inputs, Object, ObjectIndex, indices_in};
use crate::session::Session;
use crate::supervisor::crash;
use std::collections::{BTreeMap, HashMap, HashSet};

/// An object that the host linker may link.
pub struct LinkedObject<'a> {
    pub name: &'a str,
    pub graph: ReferenceGraph<'a>,
    /// The linker links the object whatever its symbols are, so its strong definitions displace weak ones.
    pub is_certain: bool,
    /// `--exclude-libs` names the object's archive.
    pub is_excluded: bool,
}

pub struct Loader<'a> {
    session: &'a Session,
    inputs: &'a Inputs,
    /// The archive members that define each symbol. A symbol is removed when its members are taken.
    lazy_symbols: HashMap<Name<'a>, Vec<ObjectIndex>>,
    /// The objects that are taken and may still have to be read.
    pending: Vec<ObjectIndex>,
    graphs: BTreeMap<ObjectIndex, ReferenceGraph<'a>>,
}

impl<'a> Loader<'a> {
    /// Starts with the objects that are known to be linked.
    pub fn new(session: &'a Session, inputs: &'a Inputs) -> Result<Self, Doubt> {
        let mut pending = Vec::new();
        let mut lazy = Vec::new();
        for (index, object) in inputs.objects.iter_enumerated() {
            if matches!(object.kind, FileKind::Native | FileKind::Bitcode) {
                let list = if inputs.is_linked(index.index()) { &mut pending } else { &mut lazy };
                list.push(index);
            }
        }

        let defined = session.workers.map(&lazy, |&index| Ok(defined_names(&inputs.objects[index])))?;
        let mut lazy_symbols: HashMap<Name, Vec<ObjectIndex>> = HashMap::new();
        for (index, names) in lazy.into_iter().zip(defined) {
            for name in names? {
                lazy_symbols.entry(name).or_default().push(index);
            }
        }
        Ok(Self { session, inputs, lazy_symbols, pending, graphs: BTreeMap::new() })
    }

    /// Takes the members that define `symbol`.
    pub fn extract(&mut self, symbol: &[u8]) {
        if let Some(members) = self.lazy_symbols.remove(symbol) {
            self.pending.extend(members);
        }
    }

    /// Takes the members that define a symbol for which `is_needed` holds.
    pub fn extract_matching(&mut self, is_needed: impl Fn(&[u8]) -> bool) {
        for (_, members) in self.lazy_symbols.extract_if(|symbol, _| is_needed(symbol)) {
            self.pending.extend(members);
        }
    }

    /// Reads the objects that have been taken, and then the members that those need, until no more are needed.
    pub fn read_pending(&mut self) -> Result<(), Doubt> {
        let inputs = self.inputs;
        while !self.pending.is_empty() {
            let mut round = std::mem::take(&mut self.pending);
            round.retain(|index| !self.graphs.contains_key(index));
            round.sort_unstable();
            round.dedup();

            let graphs = self.session.workers.map(&round, |&index| Ok(read_references(&inputs.objects[index])))?;
            for (index, graph) in round.into_iter().zip(graphs) {
                let graph = graph?;
                for global in graph.globals.iter().filter(|global| global.extracts_members) {
                    self.extract(&global.name);
                }
                self.graphs.insert(index, graph);
            }
        }
        Ok(())
    }

    pub fn has_bitcode(&self) -> bool {
        self.graphs.keys().any(|&index| self.inputs.objects[index].kind == FileKind::Bitcode)
    }

    /// Returns the objects that have been read, in link order.
    pub fn finish(self, line: &HostCommandLine) -> Vec<LinkedObject<'a>> {
        let inputs = self.inputs;
        let named: HashSet<&ObjectIndex> = inputs.named_objects.iter().collect();
        let excluded = excluded_members(line, inputs);

        let mut objects = Vec::new();
        for (index, graph) in self.graphs {
            objects.push(LinkedObject {
                name: &inputs.objects[index].name,
                graph,
                is_certain: named.contains(&index),
                is_excluded: excluded.contains(&index),
            });
        }
        objects
    }
}

/// Returns the archive members whose symbols `--exclude-libs` hides.
fn excluded_members(line: &HostCommandLine, inputs: &Inputs) -> HashSet<ObjectIndex> {
    let mut excluded = HashSet::new();
    for archive in &inputs.archives {
        let file_name = archive.path.file_name().unwrap_or_default();
        let is_named = line.roots.excluded_libraries.iter().any(|name| name == "ALL" || file_name == name.as_str());
        // If offlink has to edit a member, the linker may get copies of any of them, which are then in no archive.
        if is_named && !indices_in(&archive.members).any(|member| inputs.objects[member].needs_copy()) {
            // GNU ld and gold may export the symbols of a bitcode member, which reach them in an object from LTO.
            let is_native = |&member: &ObjectIndex| inputs.objects[member].kind != FileKind::Bitcode;
            excluded.extend(indices_in(&archive.members).filter(is_native));
        }
    }
    excluded
}

fn defined_names(object: &Object) -> Result<Vec<Name<'_>>, Doubt> {
    if object.kind == FileKind::Bitcode {
        return read_bitcode(object, host_references::defined_names);
    }
    elf_references::defined_names(&object.bytes).map_err(|cause| doubt_about(object, cause))
}

fn read_references(object: &Object) -> Result<ReferenceGraph<'_>, Doubt> {
    if object.kind == FileKind::Bitcode {
        return read_bitcode(object, host_references::read);
    }
    let entries = if object.may_have_entries() { &object.symbols()?.entries[..] } else { &[] };
    elf_references::read(&object.bytes, entries).map_err(|cause| doubt_about(object, cause))
}

fn read_bitcode<T>(object: &Object, read: fn(&[u8]) -> Result<T, Unfollowable>) -> Result<T, Doubt> {
    if version::check_readable(&object.name, &object.bytes).is_err() {
        return Err(doubt_about(object, Unfollowable::Damaged("it is bitcode of a later LLVM".to_owned())));
    }
    crash::with_message(&object.crash_message(), || read(&object.bytes)).map_err(|cause| doubt_about(object, cause))
}

fn doubt_about(object: &Object, cause: Unfollowable) -> Doubt {
    Doubt::Unfollowable { file: object.name.clone(), cause }
}
