//! The definitions of one slice, and which of them uses which.

use crate::bitcode::bind::SliceLinkage;
use crate::resolve::{Program, SymbolId};
use crate::slice::Slice;
use crate::symbols::{Binding, ImplicitDependency, Symbol, SymbolIndex, SymbolKind, Usage};
use index_vec::IndexVec;
use std::collections::HashMap;

index_vec::define_index_type! {
    /// The position of a definition in [`SliceGraph::definitions`].
    pub struct DefinitionIndex = u32;
}

/// A function, variable or alias that the slice defines.
pub struct Definition<'p> {
    pub id: SymbolId,
    pub symbol: &'p Symbol,
    /// The definitions that this one refers to, each once.
    pub uses: Vec<DefinitionIndex>,
    /// The definitions that refer to this one, each once.
    pub users: Vec<DefinitionIndex>,
    /// The functions among `uses` that this one calls directly.
    pub callees: Vec<DefinitionIndex>,
    /// The symbol keeps its name in the slice's object, or is in `llvm.used`. So it has users outside the slice.
    pub is_external: bool,
    pub is_called_directly: bool,
    pub is_address_taken: bool,
    /// How all the slice's inputs use the symbol. That includes their code which is not in the slice.
    pub usage: Usage,
}

impl Definition<'_> {
    /// Returns whether this is a function all of whose calls are direct ones within the slice.
    pub fn has_known_callers(&self) -> bool {
        self.symbol.kind == SymbolKind::Function && !self.is_external && !self.is_address_taken
    }

    /// Returns whether the function is to be optimized after its callers, with the arguments that they pass. That is
    /// not worth the wait for a function that ends the kernel, such as the one for a failed assertion.
    pub fn waits_for_callers(&self) -> bool {
        self.has_known_callers() && !self.symbol.never_returns
    }

    /// Returns whether a later link may replace the definition, so that the optimizer must not look into it.
    pub fn is_interposable(&self) -> bool {
        self.is_external && self.symbol.binding == Binding::Weak
    }
}

pub struct SliceGraph<'p> {
    pub program: &'p Program,
    pub slice: &'p Slice,
    pub definitions: IndexVec<DefinitionIndex, Definition<'p>>,
    by_id: HashMap<SymbolId, DefinitionIndex>,
    /// The symbol that defines each global name in the slice, or that gives the value of an imported constant. It need
    /// not be the prevailing one, since a slice may take an equal copy of an inline function.
    by_name: HashMap<&'p str, SymbolId>,
}

impl<'p> SliceGraph<'p> {
    /// Returns the graph of `slice`, or `None` if the slice has something that must be optimized in one module.
    pub fn new(program: &'p Program, slice: &'p Slice) -> Option<Self> {
        let mut graph =
            Self { program, slice, definitions: IndexVec::new(), by_id: HashMap::new(), by_name: HashMap::new() };
        for (&unit, part) in &slice.parts {
            // `openmp-opt` changes a kernel's callees by what it learns of the kernel, and the reverse.
            if program.units[unit].summary.is_openmp || !part.aliased.is_empty() || !part.initializers.is_empty() {
                return None;
            }
            for &index in &part.defined {
                let id = SymbolId { unit, symbol: SymbolIndex::from_raw(index) };
                if needs_one_module(program.symbol(id)) {
                    return None;
                }
                graph.add_definition(id, part.retained.contains(&index));
            }
        }
        graph.add_references();
        graph.add_usage();
        Some(graph)
    }

    fn add_definition(&mut self, id: SymbolId, is_retained: bool) {
        let symbol = self.program.symbol(id);
        if symbol.binding != Binding::Local {
            self.by_name.insert(&symbol.name, id);
        }

        let linkage = self.global_name(id).and_then(|name| self.slice.bindings.linkages.get(name));
        if matches!(linkage, Some(SliceLinkage::Import { .. })) {
            return;
        }
        let index = self.definitions.push(Definition {
            id,
            symbol,
            uses: Vec::new(),
            users: Vec::new(),
            callees: Vec::new(),
            is_external: linkage.is_some() || is_retained || symbol.kind == SymbolKind::Kernel,
            is_called_directly: false,
            is_address_taken: false,
            usage: Usage::default(),
        });
        self.by_id.insert(id, index);
    }

    fn add_references(&mut self) {
        for user in self.definitions.indices() {
            let Definition { id, symbol, .. } = self.definitions[user];
            for reference in &symbol.references {
                let Some(used) = self.definition_for(SymbolId { unit: id.unit, symbol: reference.symbol }) else {
                    continue;
                };
                if self.definitions[used].users.last() != Some(&user) {
                    self.definitions[used].users.push(user);
                    self.definitions[user].uses.push(used);
                }

                // An alias counts as taking its aliasee's address, since its callers are not the aliasee's users.
                if reference.escapes || symbol.is_alias() {
                    self.definitions[used].is_address_taken = true;
                } else if self.definitions[used].symbol.is_code() {
                    self.definitions[used].is_called_directly = true;
                    self.definitions[user].callees.push(used);
                }
            }
        }
    }

    fn add_usage(&mut self) {
        for &unit in self.slice.parts.keys() {
            for (index, symbol) in self.program.units[unit].summary.symbols.iter_enumerated() {
                if let Some(definition) = self.definition_for(SymbolId { unit, symbol: index }) {
                    self.definitions[definition].usage.merge(&symbol.usage);
                }
            }
        }
    }

    /// Returns the name that `id` has when the slice's parts have been linked, unless the symbol is then local.
    pub fn global_name(&self, id: SymbolId) -> Option<&'p str> {
        let symbol = self.program.symbol(id);
        if symbol.binding != Binding::Local {
            return Some(&symbol.name);
        }
        self.slice.parts.get(&id.unit)?.promoted.get(&id.symbol.raw()).map(String::as_str)
    }

    /// Returns the symbol whose body or initializer the slice has for the symbol `id` of some unit. That is `id` itself
    /// if it is local, or if the slice has none.
    pub fn resolve(&self, id: SymbolId) -> SymbolId {
        let symbol = self.program.symbol(id);
        if symbol.binding == Binding::Local {
            return id;
        }
        self.by_name.get(symbol.name.as_str()).copied().unwrap_or(id)
    }

    /// Returns the slice's definition of the symbol `id` of some unit, if it has one.
    pub fn definition_for(&self, id: SymbolId) -> Option<DefinitionIndex> {
        self.by_id.get(&self.resolve(id)).copied()
    }

    /// Returns the symbols that `definition` refers to, as its own unit declares them.
    pub fn referenced_ids(&self, definition: DefinitionIndex) -> impl Iterator<Item = SymbolId> {
        let Definition { id, symbol, .. } = self.definitions[definition];
        symbol.references.iter().map(move |reference| SymbolId { unit: id.unit, symbol: reference.symbol })
    }

    /// Returns whether the slice has exactly one use of the function `callee`, and that is a direct call. The inliner
    /// inlines such a call almost whatever the size of the callee.
    pub fn has_sole_call(&self, callee: DefinitionIndex) -> bool {
        let definition = &self.definitions[callee];
        let [caller] = definition.users[..] else { return false };
        let mut declarations = self.referenced_ids(caller).filter(|&id| self.definition_for(id) == Some(callee));
        definition.has_known_callers() && declarations.all(|id| self.program.symbol(id).usage.calls == 1)
    }

    /// Returns the number of instructions of `definition`. A variable has none.
    pub fn weight(&self, definition: DefinitionIndex) -> u64 {
        let symbol = self.definitions[definition].symbol;
        if symbol.is_code() { symbol.size } else { 0 }
    }
}

/// Returns whether a slice that defines `symbol` must be optimized as one module.
fn needs_one_module(symbol: &Symbol) -> bool {
    // The result of a type test depends on all virtual tables. No shard could export an `available_externally` body.
    let tests_types = symbol.is_code() && symbol.implicit_dependency == Some(ImplicitDependency::TypeTest);
    tests_types || symbol.binding == Binding::AvailableExternally
}
