//! Decides which archive members and device libraries are extracted into the link.
//!
//! The inputs that are always needed come first. The other inputs, archive members and device libraries, are *lazy*.
//! Each symbol that is still undefined extracts the first lazy input that defines it, wherever that input is on the
//! command line, as in lld. A weak reference extracts nothing. Code for the target's own GPU comes before code for
//! an older one.
//!
//! The inputs are summarized in *rounds*: first those that are always needed, then those that they extract, and so on.
//! A lazy input's symbol table tells what it defines, so a whole round is chosen before any of it is summarized.
//! Each round is then summarized in parallel, and an input that is never extracted is never summarized.

use super::context::Context;
use super::patterns::Patterns;
use super::unit::Unit;
use crate::error::Result;
use crate::inputs::{DeviceInput, Need};
use crate::names::demangle;
use crate::options::symbols::SymbolOptions;
use crate::target::Target;
use index_vec::IndexSlice;
use std::collections::{BTreeMap, HashMap};

index_vec::define_index_type! {
    /// The position of an input among all the inputs of a target, whether or not it is linked.
    struct InputIndex = u32;
}

/// Returns a unit (a device module with its summary) for each input that is linked, in the order of `inputs`.
pub fn extract(
    context: &dyn Context,
    target: &Target,
    inputs: &[DeviceInput],
    options: &SymbolOptions,
) -> Result<Vec<Unit>> {
    let mut extractor = Extractor {
        context,
        inputs: IndexSlice::new(inputs),
        target,
        lazy_symbols: None,
        defined: options.defined.keys().map(|name| (name.clone(), 0)).collect(),
        next_round: Vec::new(),
    };
    let mut round = extractor.read_eager_inputs()?;
    extractor.extract_required_symbols(&options.required)?;

    let libcalls = target.libcalls();
    let mut linked = BTreeMap::new();
    loop {
        for (index, mut unit) in round {
            unit.position = index.index();
            let undefined = unit.summary.symbols.iter().filter(|symbol| symbol.binding.needs_definition());
            // Code generation may turn an intrinsic into a call of a library function, so that is extracted too.
            let possible_libcalls = unit.summary.library_calls.iter().filter(|&name| libcalls.contains(name));
            let user = format!("the device code of {}", unit.input.name);
            for name in undefined.map(|symbol| &symbol.name).chain(possible_libcalls) {
                extractor.extract_definition(options.strip_real_prefix(name), &user)?;
            }
            linked.insert(index, unit);
        }
        if extractor.next_round.is_empty() {
            return Ok(linked.into_values().collect());
        }
        round = extractor.read_next_round()?;
    }
}

struct Extractor<'a> {
    context: &'a dyn Context,
    inputs: &'a IndexSlice<InputIndex, [DeviceInput]>,
    target: &'a Target,
    /// Not built until a symbol is found to be undefined.
    lazy_symbols: Option<LazySymbols>,
    /// The names that a linked input or `--defsym` defines, each with the [distance](DeviceInput::distance_from) of its
    /// nearest definition. Such a name extracts only an input that is nearer still.
    defined: HashMap<String, u32>,
    /// The inputs that have been extracted and not yet summarized, in the order of their extraction.
    next_round: Vec<Extraction>,
}

/// What the symbol tables of the lazy inputs hold.
#[derive(Default)]
struct LazySymbols {
    /// Maps each name to the first of the nearest lazy inputs that define it.
    first_definers: HashMap<String, InputIndex>,
    /// The names that each input defines, until that input is extracted.
    definitions: HashMap<InputIndex, Vec<String>>,
}

struct Extraction {
    input: InputIndex,
    /// Why the input is linked, for messages.
    reason: String,
}

impl Extractor<'_> {
    /// Summarizes the inputs that are linked whether or not anything refers to them.
    fn read_eager_inputs(&mut self) -> Result<Vec<(InputIndex, Unit)>> {
        let (indices, inputs): (Vec<InputIndex>, Vec<&DeviceInput>) =
            self.inputs.iter_enumerated().filter(|(_, input)| input.need == Need::Always).unzip();
        let units = self.context.read_units(&inputs)?;
        for unit in &units {
            let definitions = unit.summary.symbols.iter().filter(|symbol| symbol.binding.is_global_definition());
            self.mark_defined(definitions.map(|symbol| symbol.name.clone()), unit.input.distance_from(self.target));
        }
        Ok(indices.into_iter().zip(units).collect())
    }

    /// Summarizes the inputs that have been extracted since the last call.
    fn read_next_round(&mut self) -> Result<Vec<(InputIndex, Unit)>> {
        let extractions = std::mem::take(&mut self.next_round);
        let inputs: Vec<&DeviceInput> = extractions.iter().map(|extraction| &self.inputs[extraction.input]).collect();
        let mut round = Vec::new();
        for (extraction, mut unit) in extractions.into_iter().zip(self.context.read_units(&inputs)?) {
            unit.input.reason = extraction.reason;
            round.push((extraction.input, unit));
        }
        Ok(round)
    }

    /// Extracts the definitions of the names that match the `required` patterns, which options such as `-u` give.
    fn extract_required_symbols(&mut self, required: &[String]) -> Result<()> {
        if required.is_empty() {
            return Ok(());
        }
        let patterns = Patterns::new(required);
        let mut names: Vec<String> =
            self.lazy_symbols()?.first_definers.keys().filter(|name| patterns.matches(name)).cloned().collect();
        names.sort_unstable();

        for name in names {
            self.extract_definition(&name, "an option of the device linker")?;
        }
        Ok(())
    }

    /// Extracts the first lazy input that defines `name`, unless `name` is defined already or no lazy input defines it.
    /// `user` says what needs the symbol, for messages.
    fn extract_definition(&mut self, name: &str, user: &str) -> Result<()> {
        let nearest = self.defined.get(name).copied();
        if nearest == Some(0) {
            return Ok(());
        }
        let Some(&input) = self.lazy_symbols()?.first_definers.get(name) else {
            return Ok(());
        };
        let distance = self.inputs[input].distance_from(self.target);
        // The user's code prevails over a device library, whichever GPU it is for.
        if nearest.is_some_and(|nearest| nearest <= distance || self.inputs[input].need == Need::Library) {
            return Ok(());
        }

        let definitions = self.lazy_symbols()?.definitions.remove(&input);
        self.mark_defined(definitions.expect("an extracted input's names are all defined"), distance);
        self.next_round.push(Extraction { input, reason: format!("{user} needs `{}`", demangle(name)) });
        Ok(())
    }

    fn mark_defined(&mut self, names: impl IntoIterator<Item = String>, distance: u32) {
        for name in names {
            let nearest = self.defined.entry(name).or_insert(distance);
            *nearest = distance.min(*nearest);
        }
    }

    /// Returns what the lazy inputs define. The first call reads the symbol tables of all of them.
    fn lazy_symbols(&mut self) -> Result<&mut LazySymbols> {
        let symbols = match self.lazy_symbols.take() {
            Some(symbols) => symbols,
            None => self.read_lazy_symbols()?,
        };
        Ok(self.lazy_symbols.insert(symbols))
    }

    fn read_lazy_symbols(&self) -> Result<LazySymbols> {
        let mut lazy: Vec<_> = self.inputs.iter_enumerated().filter(|(_, input)| input.need != Need::Always).collect();
        lazy.sort_by_key(|(_, input)| input.distance_from(self.target));
        let (indices, inputs): (Vec<InputIndex>, Vec<&DeviceInput>) = lazy.into_iter().unzip();
        let mut symbols = LazySymbols::default();
        for (index, names) in indices.into_iter().zip(self.context.defined_names(&inputs)?) {
            for name in &names {
                symbols.first_definers.entry(name.clone()).or_insert(index);
            }
            symbols.definitions.insert(index, names);
        }
        Ok(symbols)
    }
}
