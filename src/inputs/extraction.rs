//! Works out which archive members the host linker will extract, by repeating its symbol resolution.
//!
//! Linkers differ in how they treat an archive:
//!
//! - GNU ld and gold search it only at its position on the command line, until it resolves no more undefined symbols.
//!   They search the archives of a group again and again, until a whole round extracts nothing.
//! - lld, lld-link and mold enter the definitions of its members as *lazy* symbols. So a reference that comes after the
//!   archive extracts a member too, and groups make no difference.

use super::{FileKind, Object, ObjectIndex, ObjectRange, indices_in};
use crate::args::host::{Flavor, HostCommandLine};
use crate::error::Result;
use crate::formats::host::HostSymbols;
use index_vec::{IndexVec, index_vec};
use std::collections::HashMap;

/// One thing that the host linker does as it goes through its inputs.
pub(super) enum LinkStep {
    /// Links these objects, whatever their symbols are, unless they are linked already.
    Add(ObjectRange),
    /// Extracts those of these archive members that define an undefined symbol.
    AddLazy(ObjectRange),
    GroupStart,
    GroupEnd,
}

/// Why the host linker links an object.
#[derive(Clone, PartialEq)]
pub(super) enum LinkReason {
    /// The command line or a linker script names the object, or its archive under `--whole-archive`.
    Named,
    /// The object is an archive member that defines `symbol`.
    Extracted { symbol: String, referrer: Referrer },
}

/// What refers to an undefined symbol.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Referrer {
    /// An option such as `-u`, or `EXTERN` or `ENTRY` in a linker script.
    CommandLine,
    Object(ObjectIndex),
}

/// For each object, why the host linker links it, or `None` if it does not.
pub(super) type LinkReasons = IndexVec<ObjectIndex, Option<LinkReason>>;

/// Returns why the host linker links each of `objects`, if it performs `steps` and starts with the symbols `undefined`.
///
/// As a shortcut, if no archive member with offloading code could be extracted, extraction is not simulated at all.
/// Then only the named objects have a reason, although the host linker may extract other members.
pub(super) fn predict(
    objects: &IndexVec<ObjectIndex, Object>,
    steps: &[LinkStep],
    line: &HostCommandLine,
    undefined: &[String],
) -> Result<LinkReasons> {
    let mut reasons: LinkReasons = index_vec![None; objects.len()];
    for object in named_objects(steps) {
        reasons[object] = Some(LinkReason::Named);
    }

    // Usually extraction makes no difference to the device link, and thousands of symbol tables need not be read.
    if !may_extract_offloading_code(objects, &reasons)? {
        return Ok(reasons);
    }

    let wrap_redirects = wrap_redirects(&line.wrapped);
    let mut linker = HostLinker {
        objects,
        symbols: objects.iter().map(Object::symbols).collect::<Result<_>>()?,
        wrap_redirects: &wrap_redirects,
        has_lazy_symbols: line.flavor != Flavor::Gnu,
        symbol_table: HashMap::new(),
        reasons: index_vec![None; objects.len()],
    };
    for name in undefined {
        linker.symbol_table.insert(name, SymbolState::Undefined(Referrer::CommandLine));
    }
    for (name, _expression) in &line.defined {
        linker.symbol_table.insert(name, SymbolState::Defined);
    }
    linker.run(steps);

    // An object that is both extracted and named counts as named.
    for (object, reason) in linker.reasons.into_iter_enumerated() {
        if reasons[object].is_none() {
            reasons[object] = reason;
        }
    }
    Ok(reasons)
}

/// Returns the objects that `steps` link unconditionally, once for each time that they are named.
pub(super) fn named_objects(steps: &[LinkStep]) -> Vec<ObjectIndex> {
    let mut named = Vec::new();
    for step in steps {
        if let LinkStep::Add(objects) = step {
            named.extend(indices_in(objects));
        }
    }
    named
}

/// Returns whether any object that is not linked yet has offloading code, and also defines a host symbol for which the
/// linker could extract it. Fails if the symbols of any unlinked object with offloading code cannot be read.
fn may_extract_offloading_code(objects: &IndexVec<ObjectIndex, Object>, reasons: &LinkReasons) -> Result<bool> {
    let mut found = false;
    for (object, reason) in objects.iter().zip(reasons) {
        if reason.is_none() && object.has_offloading_code() {
            let symbols = object.symbols()?;
            found |= !symbols.defined.is_empty() || !symbols.common.is_empty();
        }
    }
    Ok(found)
}

/// Returns the symbol that each undefined name refers to instead, given `--wrap` for each of `wrapped`.
pub(super) fn wrap_redirects(wrapped: &[String]) -> HashMap<String, String> {
    let mut redirects = HashMap::new();
    for name in wrapped {
        redirects.insert(name.clone(), format!("__wrap_{name}"));
        redirects.insert(format!("__real_{name}"), name.clone());
    }
    redirects
}

/// What the host linker's symbol table holds for one name.
#[derive(Clone, Copy)]
enum SymbolState {
    Undefined(Referrer),
    /// This archive member defines the symbol, and is extracted if anything refers to it.
    Lazy(ObjectIndex),
    /// This object has the symbol as a common one.
    Common(ObjectIndex),
    Defined,
}

/// A linked object's reference to a symbol that it does not define.
struct Reference<'a> {
    name: &'a str,
    from: ObjectIndex,
}

/// A simulation of the host linker that resolves symbols and does nothing else.
struct HostLinker<'a> {
    objects: &'a IndexVec<ObjectIndex, Object>,
    symbols: IndexVec<ObjectIndex, &'a HostSymbols>,
    wrap_redirects: &'a HashMap<String, String>,
    /// Whether archives are treated as lld treats them, rather than as GNU ld does.
    has_lazy_symbols: bool,
    symbol_table: HashMap<&'a str, SymbolState>,
    reasons: LinkReasons,
}

impl<'a> HostLinker<'a> {
    fn run(&mut self, steps: &[LinkStep]) {
        let mut group_starts = Vec::new();
        for (position, step) in steps.iter().enumerate() {
            match step {
                LinkStep::Add(objects) => {
                    for object in indices_in(objects) {
                        self.link_with_dependencies(object, LinkReason::Named);
                    }
                }
                LinkStep::AddLazy(members) => {
                    self.search_archive(members);
                }
                LinkStep::GroupStart => group_starts.push(position),
                LinkStep::GroupEnd => {
                    let start = group_starts.pop().unwrap_or(position);
                    if !self.has_lazy_symbols {
                        self.search_group(&steps[start..position]);
                    }
                }
            }
        }
    }

    /// Searches the archives of `group` in turn, until a whole round extracts nothing.
    fn search_group(&mut self, group: &[LinkStep]) {
        loop {
            let mut extracted_any = false;
            for step in group {
                if let LinkStep::AddLazy(members) = step {
                    extracted_any |= self.search_archive(members);
                }
            }
            if !extracted_any {
                return;
            }
        }
    }

    /// Extracts all the `members` that are needed so far, and returns whether there were any.
    fn search_archive(&mut self, members: &ObjectRange) -> bool {
        let extracted_any = self.scan_members(members);

        // Without lazy symbols, it takes another pass to find what a member needs from an earlier member.
        let mut needs_pass = extracted_any && !self.has_lazy_symbols;
        while needs_pass {
            needs_pass = self.scan_members(members);
        }
        extracted_any
    }

    /// Makes one pass over the `members` of an archive, and returns whether it extracted any.
    fn scan_members(&mut self, members: &ObjectRange) -> bool {
        let mut extracted_any = false;
        for member in indices_in(members) {
            if self.reasons[member].is_none()
                && let Some(reason) = self.scan_member(member)
            {
                self.link_with_dependencies(member, reason);
                extracted_any = true;
            }
        }
        extracted_any
    }

    /// Returns the reason to extract `member`, if one of its definitions is needed. If the linker has lazy symbols,
    /// each definition that is scanned on the way becomes a lazy symbol, unless the symbol table already has its name.
    fn scan_member(&mut self, member: ObjectIndex) -> Option<LinkReason> {
        let symbols = self.symbols[member];
        for (position, name) in symbols.defined.iter().chain(&symbols.common).enumerate() {
            let is_common = position >= symbols.defined.len();
            let referrer = match self.symbol_table.get(name.as_str()) {
                Some(&SymbolState::Undefined(referrer)) => referrer,
                // GNU ld prefers a real definition to a common one, as Fortran's BLOCK DATA needs.
                Some(&SymbolState::Common(object)) if !self.has_lazy_symbols && !is_common => Referrer::Object(object),
                None if self.has_lazy_symbols => {
                    self.symbol_table.insert(name, SymbolState::Lazy(member));
                    continue;
                }
                _ => continue,
            };
            return Some(LinkReason::Extracted { symbol: name.clone(), referrer });
        }
        None
    }

    /// Links `object`, and extracts the members whose lazy symbols it refers to. The order is depth first, as in lld.
    fn link_with_dependencies(&mut self, object: ObjectIndex, reason: LinkReason) {
        let mut pending = Vec::new();
        self.link(object, reason, &mut pending);

        while let Some(Reference { name, from }) = pending.pop() {
            let referrer = Referrer::Object(from);
            match self.symbol_table.get(name) {
                None => {
                    self.symbol_table.insert(name, SymbolState::Undefined(referrer));
                }
                Some(&SymbolState::Lazy(member)) => {
                    self.link(member, LinkReason::Extracted { symbol: name.to_owned(), referrer }, &mut pending);
                }
                Some(_) => {}
            }
        }
    }

    /// Enters the definitions of `object`, unless it is linked already. Its references go on the stack `pending`, with
    /// the first on top.
    fn link(&mut self, object: ObjectIndex, reason: LinkReason, pending: &mut Vec<Reference<'a>>) {
        if self.reasons[object].is_some() {
            return;
        }
        self.reasons[object] = Some(reason);

        let symbols = self.symbols[object];
        for name in &symbols.defined {
            self.symbol_table.insert(name, SymbolState::Defined);
        }
        for name in &symbols.common {
            if !matches!(self.symbol_table.get(name.as_str()), Some(SymbolState::Defined)) {
                self.symbol_table.insert(name, SymbolState::Common(object));
            }
        }
        for name in symbols.undefined.iter().rev() {
            pending.push(Reference { name: self.apply_wrap(name, object), from: object });
        }
    }

    /// Returns the symbol that the undefined `name` in `object` refers to. `--wrap` leaves shared libraries alone.
    fn apply_wrap(&self, name: &'a str, object: ObjectIndex) -> &'a str {
        if self.objects[object].kind != FileKind::SharedLibrary
            && let Some(redirected) = self.wrap_redirects.get(name)
        {
            return redirected;
        }
        name
    }
}
