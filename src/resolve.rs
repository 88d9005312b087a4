//! Decides which device inputs a target's image takes, and which definition of each symbol prevails.

use crate::bitcode::{self, summary, version};
use crate::error::{Error, Result};
use crate::formats::device_elf;
use crate::inputs::{DeviceInput, Need};
use crate::names::demangle;
use crate::session::{Session, cache, crash};
use crate::symbols::{Binding, Summary, Symbol};
use crate::target::Target;
use blake3::Hash;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

const MOST_SYMBOL_ERRORS: usize = 20;
const MOST_REFERRERS: usize = 3;

/// A device input that the image takes.
pub struct Unit {
    pub input: DeviceInput,
    /// Already compiled, so it goes straight to the device linker.
    pub native: bool,
    pub digest: Hash,
    pub summary: Summary,
    /// The comdat groups that an earlier unit provides instead.
    lost_comdats: HashSet<String>,
}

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
}

impl Unit {
    fn read(session: &Session, target: &Target, input: &DeviceInput) -> Result<Self> {
        let (native, digest) = (!bitcode::is_bitcode(&input.image), blake3::hash(&input.image));
        let summary = if native {
            if !device_elf::is_elf(&input.image) {
                return Err(Error::input(
                    &input.name,
                    format!("its device code for {target} is neither bitcode nor an ELF object"),
                ));
            }
            device_elf::summarize(&input.image).map_err(|cause| Error::input(&input.name, cause))?
        } else {
            if target.is_gpu() && input.is_openmp() {
                version::check_gpu_openmp(&input.name, &input.image)?;
            }
            session
                .cache
                .remember(&cache::key(&("summary", digest)), || read_bitcode(session, input, summary::summarize))?
        };
        if target.is_gpu() && summary.is_openmp {
            version::check_gpu_openmp(&input.name, &input.image)?;
        }
        if !summary.triple.is_empty() && !target.accepts(&Target::new(&summary.triple, "")) {
            return Err(Error::input(
                &input.name,
                format!("its device code is for {}, not for {}", summary.triple, target.triple),
            ));
        }
        Ok(Self { input: input.clone(), native, digest, summary, lost_comdats: HashSet::new() })
    }

    pub fn has_lost_comdat(&self, symbol: &Symbol) -> bool {
        symbol.comdat.as_ref().is_some_and(|comdat| self.lost_comdats.contains(comdat))
    }
}

/// Runs `read` on the bitcode of `input`, and blames that input for whatever goes wrong.
pub fn read_bitcode<T>(
    session: &Session,
    input: &DeviceInput,
    read: impl FnOnce(&[u8]) -> Result<T, String>,
) -> Result<T> {
    let read = || {
        version::check_readable(&input.name, &input.image)?;
        let result = session.trace.stage("read bitcode", || read(&input.image));
        result.map_err(|cause| Error::input(&input.name, format!("damaged device bitcode: {cause}")))
    };
    let blame = format!("{}: damaged device bitcode", input.name);
    crash::while_busy(&format!("reading {}", input.name), || crash::during(&blame, read))
}

/// `inputs` are in link order, and all fit `target`.
pub fn resolve(session: &Session, target: &Target, inputs: &[DeviceInput]) -> Result<Program> {
    let mut program =
        Program { target: target.clone(), units: take_units(session, target, inputs)?, prevailing: HashMap::new() };
    // Device libraries come after all of the user's code.
    program.units.sort_by_key(|unit| unit.input.need == Need::Library);
    let mut comdats = HashSet::new();
    for unit in &mut program.units {
        let own: HashSet<&String> = unit.summary.symbols.iter().filter_map(|symbol| symbol.comdat.as_ref()).collect();
        unit.lost_comdats = own.into_iter().filter(|&comdat| !comdats.insert(comdat.clone())).cloned().collect();
    }
    program.choose_definitions()?;
    program.check_code_object_versions()?;
    Ok(program)
}

/// Takes the inputs that are always needed, then the first to define each symbol that is still undefined.
fn take_units(session: &Session, target: &Target, inputs: &[DeviceInput]) -> Result<Vec<Unit>> {
    let (eager, lazy): (Vec<usize>, Vec<usize>) = (0..inputs.len()).partition(|&at| inputs[at].need == Need::Always);
    let mut wave = session.workers.map(&eager, |&at| Ok((at, Unit::read(session, target, &inputs[at])?)))?;
    let mut taken = BTreeMap::new();
    let mut defined = HashSet::new();
    let mut offers: Option<HashMap<String, usize>> = None;
    let definitions = |unit: &Unit| -> Vec<String> {
        unit.summary
            .symbols
            .iter()
            .filter(|symbol| symbol.binding.is_global_definition())
            .map(|symbol| symbol.name.clone())
            .collect()
    };
    defined.extend(wave.iter().flat_map(|(_, unit)| definitions(unit)));
    while !wave.is_empty() {
        let mut next_wave = Vec::new();
        for (at, unit) in wave {
            let wanted = unit.summary.symbols.iter().filter(|symbol| symbol.binding.needs_definition());
            for symbol in wanted {
                if defined.contains(&symbol.name) {
                    continue;
                }
                let offers = match &offers {
                    Some(offers) => offers,
                    None => offers.insert(index(session, inputs, &lazy)?),
                };
                if let Some(&member) = offers.get(&symbol.name) {
                    let mut pulled = Unit::read(session, target, &inputs[member])?;
                    pulled.input.reason =
                        format!("the device code of {} needs `{}`", unit.input.name, demangle(&symbol.name));
                    defined.extend(definitions(&pulled));
                    defined.insert(symbol.name.clone());
                    next_wave.push((member, pulled));
                }
            }
            taken.insert(at, unit);
        }
        wave = next_wave;
    }
    Ok(taken.into_values().collect())
}

/// For each symbol, the first of the `lazy` inputs that defines it.
fn index(session: &Session, inputs: &[DeviceInput], lazy: &[usize]) -> Result<HashMap<String, usize>> {
    let lists = session.workers.map(lazy, |&at| {
        let input = &inputs[at];
        if bitcode::is_bitcode(&input.image) {
            let key = cache::key(&("index", blake3::hash(&input.image)));
            return session.cache.remember(&key, || read_bitcode(session, input, summary::index));
        }
        let symbols = device_elf::summarize(&input.image).map_err(|cause| Error::input(&input.name, cause))?.symbols;
        Ok(symbols
            .into_iter()
            .filter(|symbol| symbol.binding.is_global_definition())
            .map(|symbol| symbol.name)
            .collect())
    })?;
    Ok(lists
        .into_iter()
        .zip(lazy)
        .rev()
        .flat_map(|(names, &at)| names.into_iter().map(move |name| (name, at)))
        .collect())
}

impl Program {
    pub fn definition(&self, name: &str) -> Option<SymbolId> {
        self.prevailing.get(name).copied()
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.units[id.unit].summary.symbols[id.symbol]
    }

    pub fn code_object_version(&self) -> Option<u64> {
        self.units.iter().find_map(|unit| unit.summary.code_object_version)
    }

    fn choose_definitions(&mut self) -> Result<()> {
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
                } else if rank(new) == (true, (3, 0)) {
                    duplicates.entry(&symbol.name).or_insert_with(|| vec![old.unit]).push(unit);
                }
            }
        }
        let paragraphs =
            duplicates.into_iter().map(|(name, definers)| self.paragraph("duplicate", name, "defined in", definers));
        symbol_errors(paragraphs.collect())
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
