//! Takes the inputs that are always needed, then the first to define each symbol that is still undefined.

use super::patterns::Patterns;
use super::unit::{self, Unit};
use crate::error::Result;
use crate::inputs::{DeviceInput, Need};
use crate::names::demangle;
use crate::options::symbols::SymbolOptions;
use crate::session::Session;
use crate::target::Target;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

pub fn take_units(
    session: &Session,
    target: &Target,
    inputs: &[DeviceInput],
    options: &SymbolOptions,
) -> Result<Vec<Unit>> {
    let (eager, lazy): (Vec<usize>, Vec<usize>) = (0..inputs.len()).partition(|&at| inputs[at].need == Need::Always);
    let mut search = Search {
        session,
        target,
        inputs,
        options,
        lazy,
        offers: None,
        defined: options.defined.keys().cloned().collect(),
        pending: VecDeque::new(),
    };
    let read = session.workers.map(&eager, |&at| Unit::read(session, target, &inputs[at], options))?;
    eager.into_iter().zip(read).for_each(|(at, unit)| search.add(at, unit));
    search.take_what_options_require()?;

    let libcalls = target.libcalls();
    let mut taken = BTreeMap::new();
    while let Some((at, unit)) = search.pending.pop_front() {
        let stated = unit.summary.symbols.iter().filter(|symbol| symbol.binding.needs_definition());
        let late = unit.summary.library_calls.iter().filter(|&name| libcalls.contains(name));
        let user = format!("the device code of {}", unit.input.name);
        for name in stated.map(|symbol| &symbol.name).chain(late) {
            search.take_definition_of(options.needed_for(name), &user)?;
        }
        taken.insert(at, unit);
    }
    Ok(taken.into_values().collect())
}

struct Search<'a> {
    session: &'a Session,
    target: &'a Target,
    inputs: &'a [DeviceInput],
    options: &'a SymbolOptions,
    /// The inputs that are linked only if they are needed.
    lazy: Vec<usize>,
    /// For each symbol, the first of those that defines it. Made when first asked for.
    offers: Option<HashMap<String, usize>>,
    defined: HashSet<String>,
    /// Units that are taken, and whose own needs have not been looked at.
    pending: VecDeque<(usize, Unit)>,
}

impl Search<'_> {
    fn add(&mut self, at: usize, unit: Unit) {
        let definitions = unit.summary.symbols.iter().filter(|symbol| symbol.binding.is_global_definition());
        self.defined.extend(definitions.map(|symbol| symbol.name.clone()));
        self.pending.push_back((at, unit));
    }

    fn take_what_options_require(&mut self) -> Result<()> {
        if self.options.required.is_empty() {
            return Ok(());
        }
        let required = Patterns::new(&self.options.required);
        let mut names: Vec<String> = self.offers()?.keys().filter(|name| required.matches(name)).cloned().collect();
        names.sort_unstable();
        names.iter().try_for_each(|name| self.take_definition_of(name, "an option of the device linker"))
    }

    fn take_definition_of(&mut self, name: &str, user: &str) -> Result<()> {
        if self.defined.contains(name) {
            return Ok(());
        }
        let Some(&member) = self.offers()?.get(name) else { return Ok(()) };
        let mut unit = Unit::read(self.session, self.target, &self.inputs[member], self.options)?;
        unit.input.reason = format!("{user} needs `{}`", demangle(name));
        self.defined.insert(name.to_owned());
        self.add(member, unit);
        Ok(())
    }

    fn offers(&mut self) -> Result<&HashMap<String, usize>> {
        let offers = match self.offers.take() {
            Some(known) => known,
            None => {
                let Self { session, inputs, lazy, .. } = &*self;
                let lists = session.workers.map(lazy, |&at| unit::defined_names(session, &inputs[at]))?;
                let last_first = lists.into_iter().zip(lazy).rev();
                last_first.flat_map(|(names, &at)| names.into_iter().map(move |name| (name, at))).collect()
            }
        };
        Ok(self.offers.insert(offers))
    }
}
