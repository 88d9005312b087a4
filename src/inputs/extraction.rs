//! Works out which archive members the host linker will take, by doing what it does with their symbols.
//!
//! GNU ld and gold search an archive only where it stands, and again for each round of a group.
//! lld, lld-link and mold remember what each archive offers, so a later reference takes a member too.

use super::list::{Step, Taken};
use super::{FileKind, Object};
use crate::args::host::{Flavor, HostLine};
use crate::error::Result;
use crate::formats::host::HostSymbols;
use std::collections::HashMap;
use std::ops::Range;

#[derive(Clone, Copy)]
enum State {
    /// By this object, or by the command line.
    Needed(Option<usize>),
    /// This member would define it.
    Offered(usize),
    Common(usize),
    Defined,
}

pub(super) fn taken_by_host(
    objects: &[Object],
    steps: &[Step],
    line: &HostLine,
    undefined: &[String],
) -> Result<Vec<Option<Taken>>> {
    let mut named = vec![None; objects.len()];
    for step in steps {
        if let Step::Take(range) = step {
            named[range.clone()].fill(Some(Taken::Named));
        }
    }
    // Usually no member's fate matters, and thousands of symbol tables need not be read.
    let mut matters = false;
    for (object, _) in objects.iter().zip(&named).filter(|(object, named)| named.is_none() && object.offloads()) {
        matters |= !object.symbols()?.defined.is_empty() || !object.symbols()?.common.is_empty();
    }
    if !matters {
        return Ok(named);
    }
    let symbols = objects.iter().map(Object::symbols).collect::<Result<_>>()?;
    let wrapped = line
        .wrapped
        .iter()
        .flat_map(|name| [(name.clone(), format!("__wrap_{name}")), (format!("__real_{name}"), name.clone())]);
    let redirects: HashMap<String, String> = wrapped.collect();
    let mut linker = Linker {
        objects,
        symbols,
        redirects: &redirects,
        remembers: line.flavor != Flavor::Gnu,
        table: HashMap::new(),
        taken: vec![None; objects.len()],
    };
    linker.table.extend(undefined.iter().map(|name| (name.as_str(), State::Needed(None))));
    linker.table.extend(line.defined.iter().map(|(name, _)| (name.as_str(), State::Defined)));
    linker.run(steps);
    Ok(linker.taken.into_iter().zip(named).map(|(taken, named)| named.or(taken)).collect())
}

struct Linker<'a> {
    objects: &'a [Object],
    symbols: Vec<&'a HostSymbols>,
    /// What `--wrap` makes an undefined name mean.
    redirects: &'a HashMap<String, String>,
    remembers: bool,
    table: HashMap<&'a str, State>,
    taken: Vec<Option<Taken>>,
}

impl<'a> Linker<'a> {
    fn run(&mut self, steps: &[Step]) {
        let mut group_starts = Vec::new();
        for (at, step) in steps.iter().enumerate() {
            match step {
                Step::Take(objects) => objects.clone().for_each(|object| self.take(object, Taken::Named)),
                Step::Offer(members) => while self.offer(members.clone()) && !self.remembers {},
                Step::GroupStart => group_starts.push(at),
                Step::GroupEnd => {
                    let group = &steps[group_starts.pop().unwrap_or(at)..at];
                    while !self.remembers && self.search_again(group) {}
                }
            }
        }
    }

    fn search_again(&mut self, group: &[Step]) -> bool {
        let mut took = false;
        for step in group {
            while matches!(step, Step::Offer(members) if self.offer(members.clone())) {
                took = true;
            }
        }
        took
    }

    /// One pass over an archive. Returns whether it took a member.
    fn offer(&mut self, members: Range<usize>) -> bool {
        let mut took = false;
        for member in members {
            let symbols = self.symbols[member];
            for (at, name) in symbols.defined.iter().chain(&symbols.common).enumerate() {
                if self.taken[member].is_some() {
                    break;
                }
                let needed_by = match self.table.get(name.as_str()) {
                    Some(&State::Needed(user)) => user,
                    // GNU ld prefers a real definition to a common one, as Fortran's BLOCK DATA needs.
                    Some(&State::Common(user)) if !self.remembers && at < symbols.defined.len() => Some(user),
                    None if self.remembers => {
                        self.table.insert(name, State::Offered(member));
                        continue;
                    }
                    _ => continue,
                };
                self.take(member, Taken::For { symbol: name.clone(), needed_by });
                took = true;
            }
        }
        took
    }

    /// Takes `object` and, depth first as lld does, the offered members that it needs.
    fn take(&mut self, object: usize, why: Taken) {
        let mut pending = Vec::new();
        self.enter(object, why, &mut pending);
        while let Some((name, user)) = pending.pop() {
            match self.table.get(name) {
                None => drop(self.table.insert(name, State::Needed(Some(user)))),
                Some(&State::Offered(member)) => {
                    self.enter(member, Taken::For { symbol: name.to_owned(), needed_by: Some(user) }, &mut pending)
                }
                Some(_) => {}
            }
        }
    }

    fn enter(&mut self, object: usize, why: Taken, pending: &mut Vec<(&'a str, usize)>) {
        if self.taken[object].is_some() {
            return;
        }
        self.taken[object] = Some(why);
        let symbols = self.symbols[object];
        self.table.extend(symbols.defined.iter().map(|name| (name.as_str(), State::Defined)));
        for name in &symbols.common {
            if !matches!(self.table.get(name.as_str()), Some(State::Defined)) {
                self.table.insert(name, State::Common(object));
            }
        }
        let redirects = Some(self.redirects).filter(|_| self.objects[object].kind != FileKind::SharedLibrary);
        let meant = |name: &'a String| redirects.and_then(|redirects| redirects.get(name)).unwrap_or(name).as_str();
        pending.extend(symbols.undefined.iter().rev().map(|name| (meant(name), object)));
    }
}
