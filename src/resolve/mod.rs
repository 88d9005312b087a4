//! Decides which device inputs a target's image takes, and which definition of each symbol prevails.

mod collisions;
mod members;
mod patterns;
mod unit;

pub use unit::{Unit, defined_names, private_kernel_digests};

use crate::error::{Error, Result};
use crate::inputs::{DeviceInput, Need};
use crate::model;
use crate::names::demangle;
use crate::options::symbols::SymbolOptions;
use crate::session::Session;
use crate::symbols::{Binding, Symbol};
use crate::target::Target;
use patterns::Patterns;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

const MOST_SYMBOL_ERRORS: usize = 20;
const MOST_REFERRERS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolId {
    pub unit: usize,
    pub symbol: usize,
}

/// All the device code of one target, in link order.
pub struct Program {
    pub target: Target,
    pub units: Vec<Unit>,
    prevailing: HashMap<String, SymbolId>,
    /// The symbols that the device linker's options name.
    named_by_options: Patterns,
}

/// `inputs` are in link order, and all fit `target`.
pub fn resolve(session: &Session, target: &Target, inputs: &[DeviceInput], options: &SymbolOptions) -> Result<Program> {
    let mut program = Program {
        target: target.clone(),
        units: members::take_units(session, target, inputs, options)?,
        prevailing: HashMap::new(),
        named_by_options: Patterns::of_options(session, options),
    };
    // Device libraries come after all of the user's code.
    program.units.sort_by_key(|unit| unit.input.need == Need::Library);
    let mut comdats = HashSet::new();
    for unit in &mut program.units {
        let own: HashSet<&String> = unit.summary.symbols.iter().filter_map(|symbol| symbol.comdat.as_ref()).collect();
        unit.lost_comdats = own.into_iter().filter(|&comdat| !comdats.insert(comdat.clone())).cloned().collect();
    }
    program.choose_definitions(options.allows_duplicates)?;
    collisions::check(session, &program)?;
    program.check_code_object_versions()?;
    Ok(program)
}

impl Program {
    pub fn definition(&self, name: &str) -> Option<SymbolId> {
        self.prevailing.get(name).copied()
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.units[id.unit].summary.symbols[id.symbol]
    }

    /// The prevailing definition of `name`, unless that is compiled already.
    pub fn bitcode_definition(&self, name: &str) -> Option<&Symbol> {
        self.definition(name).filter(|id| !self.units[id.unit].native).map(|id| self.symbol(id))
    }

    pub fn is_named_by_options(&self, name: &str) -> bool {
        self.named_by_options.matches(name)
    }

    pub fn code_object_version(&self) -> Option<u64> {
        self.units.iter().find_map(|unit| unit.summary.code_object_version)
    }

    fn choose_definitions(&mut self, allows_duplicates: bool) -> Result<()> {
        let units = &self.units;
        let rank = |id: SymbolId| {
            let (unit, symbol) = (&units[id.unit], &units[id.unit].summary.symbols[id.symbol]);
            let strength = match symbol.binding {
                _ if unit.has_lost_comdat(symbol) => (0, 0),
                Binding::Strong => (3, 0),
                Binding::Common => (2, symbol.size),
                _ => (1, 0),
            };
            (unit.input.need != Need::Library, strength)
        };
        let mut duplicates: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (unit, owner) in units.iter().enumerate() {
            for (at, symbol) in
                owner.summary.symbols.iter().enumerate().filter(|(_, symbol)| symbol.binding.is_global_definition())
            {
                let new = SymbolId { unit, symbol: at };
                let Entry::Occupied(mut best) = self.prevailing.entry(symbol.name.clone()) else {
                    self.prevailing.insert(symbol.name.clone(), new);
                    continue;
                };
                let old = *best.get();
                // ODR definitions are all the same, and only one in bitcode can be inlined.
                let is_better_form = units[old.unit].native && symbol.binding == Binding::Odr;
                if rank(new) > rank(old) || rank(new) == rank(old) && is_better_form {
                    best.insert(new);
                } else if rank(new) == (true, (3, 0)) && !allows_duplicates {
                    duplicates.entry(&symbol.name).or_insert_with(|| vec![old.unit]).push(unit);
                }
            }
        }
        let mut paragraphs = Vec::new();
        for (name, definers) in duplicates {
            let mut paragraph = self.paragraph("duplicate", name, "defined in", definers);
            if model::is_file_private(name) {
                paragraph += &format!("\n>>> {}", model::how_to_make_unique(name));
            }
            paragraphs.push(paragraph);
        }
        symbol_errors(paragraphs)
    }

    fn check_code_object_versions(&self) -> Result<()> {
        let mut versions =
            self.units.iter().filter_map(|unit| Some((&unit.input.name, unit.summary.code_object_version?)));
        let Some((first, expected)) = versions.next() else { return Ok(()) };
        versions.find(|&(_, version)| version != expected).map_or(Ok(()), |(name, version)| {
            let [version, expected] = [version / 100, expected / 100];
            let cause = format!("it is for code object version {version}, and {first} for {expected}: compile both with one -mcode-object-version");
            Err(Error::input(name, cause))
        })
    }

    /// Fails if there are any `names`, saying which of the user's files refer to each.
    pub fn report_undefined<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<()> {
        let paragraphs = names
            .into_iter()
            .map(|name| self.paragraph("undefined", name, "referenced by", self.mentions(name).collect()));
        symbol_errors(paragraphs.collect())
    }

    fn mentions(&self, name: &str) -> impl Iterator<Item = usize> {
        let names_it = move |symbol: &Symbol| symbol.name == name && symbol.binding != Binding::Local;
        (0..self.units.len()).filter(move |&unit| self.units[unit].summary.symbols.iter().any(names_it))
    }

    fn paragraph(&self, fault: &str, name: &str, verb: &str, units: Vec<usize>) -> String {
        let mut text = format!("{fault} device symbol `{}` for {}", demangle(name), self.target);
        for unit in units.iter().take(MOST_REFERRERS).map(|&unit| &self.units[unit]) {
            text += &format!("\n>>> {verb} {}", unit.input.name);
            let symbols = &unit.summary.symbols;
            let uses_it =
                |user: &&Symbol| user.references.iter().any(|used| symbols[used.symbol as usize].name == name);
            if let Some(user) = symbols.iter().find(uses_it).filter(|_| fault == "undefined") {
                text += &format!(", in `{}`", demangle(&user.name));
            }
        }
        if units.len() > MOST_REFERRERS {
            text += &format!("\n>>> and {} more", units.len() - MOST_REFERRERS);
        }
        text
    }

    /// Says which input gave `symbol`, mangled or not, and why that input is in the link.
    pub fn explain(&self, symbol: &str) -> String {
        let is_meant = |name: &str| {
            let readable = demangle(name);
            name == symbol || readable == symbol || readable.split('(').next() == Some(symbol)
        };
        let mut found: Vec<_> = self.prevailing.iter().filter(|(name, _)| is_meant(name)).collect();
        found.sort_by_key(|&(name, _)| name);
        let lines = found.into_iter().map(|(name, id)| {
            let input = &self.units[id.unit].input;
            format!(
                "offlink: {}: `{}` comes from {}, which is linked because {}",
                self.target,
                demangle(name),
                input.name,
                input.reason
            )
        });
        let lines: Vec<String> = lines.collect();
        if lines.is_empty() {
            format!("offlink: {}: no linked input defines `{symbol}`", self.target)
        } else {
            lines.join("\n")
        }
    }
}

fn symbol_errors(mut paragraphs: Vec<String>) -> Result<()> {
    if paragraphs.len() > MOST_SYMBOL_ERRORS {
        let more = paragraphs.split_off(MOST_SYMBOL_ERRORS).len();
        paragraphs.push(format!("and {more} more symbols"));
    }
    if paragraphs.is_empty() { Ok(()) } else { Err(Error::Symbols(paragraphs)) }
}
