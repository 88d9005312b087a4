//! Decides which archive members and device libraries are extracted into the link.
//!
//! The inputs that are always needed come first. The other inputs, archive members and device libraries, are *lazy*.
//! Each symbol that is still undefined extracts the first lazy input that defines it, wherever that input is on the
//! command line, as in lld. A weak reference extracts nothing.

use super::context::Context;
use super::patterns::Patterns;
use super::unit::Unit;
use crate::error::Result;
use crate::inputs::{DeviceInput, Need};
use crate::names::demangle;
use crate::options::symbols::SymbolOptions;
use crate::target::Target;
use index_vec::IndexSlice;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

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
        lazy_symbols: None,
        defined: options.defined.keys().cloned().collect(),
        worklist: VecDeque::new(),
    };
    extractor.add_eager_inputs()?;
    extractor.extract_required_symbols(&options.required)?;

    let libcalls = target.libcalls();
    let mut linked = BTreeMap::new();
    while let Some((index, unit)) = extractor.worklist.pop_front() {
        let undefined = unit.summary.symbols.iter().filter(|symbol| symbol.binding.needs_definition());
        // Code generation may turn an intrinsic into a call of a library function, so that function is extracted too.
        let possible_libcalls = unit.summary.library_calls.iter().filter(|&name| libcalls.contains(name));
        let user = format!("the device code of {}", unit.input.name);
        for name in undefined.map(|symbol| &symbol.name).chain(possible_libcalls) {
            extractor.extract_definition(options.strip_real_prefix(name), &user)?;
        }
        linked.insert(index, unit);
    }
    Ok(linked.into_values().collect())
}

struct Extractor<'a> {
    context: &'a dyn Context,
    inputs: &'a IndexSlice<InputIndex, [DeviceInput]>,
    /// Maps each name to the first lazy input that defines it. Not built until a symbol is found to be undefined.
    lazy_symbols: Option<HashMap<String, InputIndex>>,
    /// The names that a linked unit or `--defsym` defines, and that therefore extract nothing.
    defined: HashSet<String>,
    /// The units that are linked, and whose own undefined symbols have not been looked at.
    worklist: VecDeque<(InputIndex, Unit)>,
}

impl Extractor<'_> {
    /// Links `unit`, which was read from the input at `index`, and queues it so that its references are followed.
    fn add_unit(&mut self, index: InputIndex, unit: Unit) {
        let definitions = unit.summary.symbols.iter().filter(|symbol| symbol.binding.is_global_definition());
        self.defined.extend(definitions.map(|symbol| symbol.name.clone()));
        self.worklist.push_back((index, unit));
    }

    /// Adds the inputs that are linked whether or not anything refers to them.
    fn add_eager_inputs(&mut self) -> Result<()> {
        let (indices, inputs): (Vec<InputIndex>, Vec<&DeviceInput>) =
            self.inputs.iter_enumerated().filter(|(_, input)| input.need == Need::Always).unzip();
        for (index, unit) in indices.into_iter().zip(self.context.read_units(&inputs)?) {
            self.add_unit(index, unit);
        }
        Ok(())
    }

    /// Extracts the definitions of the names that match the `required` patterns, which options such as `-u` give.
    fn extract_required_symbols(&mut self, required: &[String]) -> Result<()> {
        if required.is_empty() {
            return Ok(());
        }
        let patterns = Patterns::new(required);
        let mut names: Vec<String> =
            self.lazy_symbols()?.keys().filter(|name| patterns.matches(name)).cloned().collect();
        names.sort_unstable();

        for name in names {
            self.extract_definition(&name, "an option of the device linker")?;
        }
        Ok(())
    }

    /// Extracts the first lazy input that defines `name`, unless `name` is defined already or no lazy input defines it.
    /// `user` says what needs the symbol, for messages.
    fn extract_definition(&mut self, name: &str, user: &str) -> Result<()> {
        if self.defined.contains(name) {
            return Ok(());
        }
        let Some(&member) = self.lazy_symbols()?.get(name) else {
            return Ok(());
        };

        let mut unit = self.context.read_unit(&self.inputs[member])?;
        unit.input.reason = format!("{user} needs `{}`", demangle(name));
        self.defined.insert(name.to_owned());
        self.add_unit(member, unit);
        Ok(())
    }

    /// Returns the first lazy input that defines each name, by name. The first call reads the symbol tables of all lazy
    /// inputs.
    fn lazy_symbols(&mut self) -> Result<&HashMap<String, InputIndex>> {
        let symbols = match self.lazy_symbols.take() {
            Some(symbols) => symbols,
            None => self.read_lazy_symbols()?,
        };
        Ok(self.lazy_symbols.insert(symbols))
    }

    fn read_lazy_symbols(&self) -> Result<HashMap<String, InputIndex>> {
        let (indices, inputs): (Vec<InputIndex>, Vec<&DeviceInput>) =
            self.inputs.iter_enumerated().filter(|(_, input)| input.need != Need::Always).unzip();
        let mut symbols = HashMap::new();
        for (index, names) in indices.into_iter().zip(self.context.defined_names(&inputs)?) {
            for name in names {
                symbols.entry(name).or_insert(index);
            }
        }
        Ok(symbols)
    }
}
