//! Builds programs from summaries that are written by hand, for unit tests that need no compiler and no bitcode. A
//! *summary* lists the symbols that a module defines and uses.
//!
//! ```ignore
//! let program = TestLink::amd([
//!     object("a.o", [kernel("k").calls("f")]),
//!     object("b.o", [function("f").loads("v"), variable("v")]).archive_member(),
//! ])
//! .program();
//! ```

use super::context::Context;
use super::unit::KernelDigests;
use super::{Program, Unit, resolve_in};
use crate::bitcode::digest::KernelDigest;
use crate::error::Result;
use crate::formats::container::Model;
use crate::inputs::{DeviceInput, Need};
use crate::options::symbols::SymbolOptions;
use crate::symbols::{Assembly, Binding, Initializer, Reference, Summary, Symbol, SymbolIndex, SymbolKind, words};
use crate::target::Target;
use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;

/// A symbol, with the names of the symbols that it uses.
#[derive(Clone)]
pub struct TestSymbol {
    symbol: Symbol,
    uses: Vec<TestUse>,
}

#[derive(Clone)]
struct TestUse {
    name: String,
    /// What to declare the name as, if the module has no symbol for it.
    kind: SymbolKind,
    escapes: bool,
}

/// Returns a strong, visible kernel of 10 instructions.
pub fn kernel(name: &str) -> TestSymbol {
    definition(name, SymbolKind::Kernel).size(10).visible()
}

/// Returns a strong, hidden function of 10 instructions.
pub fn function(name: &str) -> TestSymbol {
    definition(name, SymbolKind::Function).size(10)
}

/// Returns a strong, hidden variable of 4 bytes.
pub fn variable(name: &str) -> TestSymbol {
    definition(name, SymbolKind::Variable).size(4)
}

/// Returns a strong, hidden symbol of any kind.
pub fn definition(name: &str, kind: SymbolKind) -> TestSymbol {
    let symbol = Symbol { name: name.to_owned(), kind, binding: Binding::Strong, ..Symbol::default() };
    TestSymbol { symbol, uses: Vec::new() }
}

/// Returns assembly that is only instructions.
pub fn assembly(text: &str) -> Assembly {
    Assembly { words: words(text).map(str::to_owned).collect(), is_opaque: false }
}

impl TestSymbol {
    /// Sets any field that has no method of its own.
    pub fn with(mut self, edit: impl FnOnce(&mut Symbol)) -> Self {
        edit(&mut self.symbol);
        self
    }

    pub fn binding(self, binding: Binding) -> Self {
        self.with(|symbol| symbol.binding = binding)
    }

    pub fn size(self, size: u64) -> Self {
        self.with(|symbol| symbol.size = size)
    }

    pub fn visible(self) -> Self {
        self.with(|symbol| symbol.visible = true)
    }

    pub fn comdat(self, comdat: &str) -> Self {
        self.with(|symbol| symbol.comdat = Some(comdat.to_owned()))
    }

    pub fn section(self, section: &str) -> Self {
        self.with(|symbol| symbol.section = Some(section.to_owned()))
    }

    pub fn calls_indirectly(self) -> Self {
        self.with(|symbol| symbol.calls_indirectly = true)
    }

    pub fn calls(self, function: &str) -> Self {
        self.add_use(TestUse { name: function.to_owned(), kind: SymbolKind::Function, escapes: false })
    }

    pub fn takes_address_of(self, function: &str) -> Self {
        self.add_use(TestUse { name: function.to_owned(), kind: SymbolKind::Function, escapes: true })
    }

    pub fn loads(self, variable: &str) -> Self {
        self.add_use(TestUse { name: variable.to_owned(), kind: SymbolKind::Variable, escapes: false })
    }

    /// Adds a store to `variable`. A summary records any other escape of its address in the same way.
    pub fn stores(self, variable: &str) -> Self {
        self.add_use(TestUse { name: variable.to_owned(), kind: SymbolKind::Variable, escapes: true })
    }

    fn add_use(mut self, used: TestUse) -> Self {
        self.uses.push(used);
        self
    }
}

/// One input of a link.
#[derive(Clone)]
pub struct TestInput {
    name: String,
    need: Need,
    native: bool,
    summary: Summary,
    kernel_digests: KernelDigests,
}

/// Returns a bitcode input that is always linked. The input gets a declaration for each name that one of `symbols` uses
/// and that is not among them.
pub fn object(name: &str, symbols: impl IntoIterator<Item = TestSymbol>) -> TestInput {
    let symbols: Vec<TestSymbol> = symbols.into_iter().collect();
    let mut summary = Summary { source: format!("{name}.cpp"), ..Summary::default() };
    summary.symbols = symbols.iter().map(|test| test.symbol.clone()).collect();

    for (user, test) in symbols.into_iter().enumerate() {
        for TestUse { name, kind, escapes } in test.uses {
            let symbol = match find_symbol(&summary, &name) {
                Some(index) => index,
                None => summary.symbols.push(Symbol { name, kind, ..Symbol::default() }),
            };
            summary.symbols[user].references.push(Reference { symbol, escapes });
        }
    }
    let kernel_digests = KernelDigests::new();
    TestInput { name: name.to_owned(), need: Need::Always, native: false, summary, kernel_digests }
}

fn find_symbol(summary: &Summary, name: &str) -> Option<SymbolIndex> {
    summary.symbols.position(|symbol| symbol.name == name)
}

impl TestInput {
    /// Sets any field of the summary.
    pub fn with(mut self, edit: impl FnOnce(&mut Summary)) -> Self {
        edit(&mut self.summary);
        self
    }

    pub fn archive_member(self) -> Self {
        Self { need: Need::IfReferenced, ..self }
    }

    pub fn device_library(self) -> Self {
        Self { need: Need::Library, ..self }
    }

    pub fn native(self) -> Self {
        Self { native: true, ..self }
    }

    /// Lists `function` as a constructor. With a `key`, the constructor runs only if this input's definition of the key
    /// prevails.
    pub fn constructor(mut self, function: &str, key: Option<&str>) -> Self {
        let index = |name| find_symbol(&self.summary, name).expect("the input has the symbol");
        let initializer = Initializer { function: index(function), key: key.map(index) };
        self.summary.initializers.push(initializer);
        self
    }

    /// Gives `kernel` the hash by which it is compared with another file's private kernel of the same name.
    pub fn kernel_digest(mut self, kernel: &str, digest: KernelDigest) -> Self {
        self.kernel_digests.insert(kernel.to_owned(), digest);
        self
    }
}

/// The inputs and options of a link for one target.
pub struct TestLink {
    pub options: SymbolOptions,
    /// The warnings that resolution has given.
    pub warnings: RefCell<Vec<String>>,
    /// The names of the inputs that resolution has summarized, with one string for those that it asked for together.
    pub summarized: RefCell<Vec<String>>,
    target: Target,
    inputs: Vec<TestInput>,
}

impl TestLink {
    pub fn amd(inputs: impl IntoIterator<Item = TestInput>) -> Self {
        Self::new(Target::new("amdgcn-amd-amdhsa", "gfx90a"), inputs)
    }

    pub fn nvidia(inputs: impl IntoIterator<Item = TestInput>) -> Self {
        Self::new(Target::new("nvptx64-nvidia-cuda", "sm_80"), inputs)
    }

    pub fn cpu(inputs: impl IntoIterator<Item = TestInput>) -> Self {
        Self::new(Target::new("x86_64-pc-linux-gnu", ""), inputs)
    }

    pub fn sycl(inputs: impl IntoIterator<Item = TestInput>) -> Self {
        Self::new(Target::new("spir64-unknown-unknown", ""), inputs)
    }

    /// Returns a link of `inputs`, which must have distinct names.
    pub fn new(target: Target, inputs: impl IntoIterator<Item = TestInput>) -> Self {
        let inputs = inputs.into_iter().collect();
        Self {
            options: SymbolOptions::default(),
            warnings: RefCell::default(),
            summarized: RefCell::default(),
            target,
            inputs,
        }
    }

    pub fn resolve(&self) -> Result<Program> {
        let inputs: Vec<DeviceInput> = self.inputs.iter().map(|input| self.device_input(input)).collect();
        resolve_in(self, &self.target, &inputs, &self.options)
    }

    /// Resolves the link, which must succeed.
    #[track_caller]
    pub fn program(&self) -> Program {
        self.resolve().expect("resolution succeeds")
    }

    fn device_input(&self, input: &TestInput) -> DeviceInput {
        DeviceInput {
            name: input.name.clone(),
            target: self.target.clone(),
            model: Model::None,
            features: String::new(),
            image: input.name.clone().into(),
            need: input.need,
            reason: "it is on the command line".to_owned(),
            module_id: None,
        }
    }

    fn test_input(&self, input: &DeviceInput) -> &TestInput {
        self.inputs.iter().find(|test| test.name == input.name).expect("the input is one of this link")
    }

    fn unit(&self, input: &DeviceInput) -> Unit {
        let test = self.test_input(input);
        Unit {
            input: input.clone(),
            position: 0,
            native: test.native,
            digest: blake3::hash(&input.image),
            summary: test.summary.clone(),
            discarded_comdats: HashSet::new(),
        }
    }
}

impl Context for TestLink {
    fn read_units(&self, inputs: &[&DeviceInput]) -> Result<Vec<Unit>> {
        let names: Vec<&str> = inputs.iter().map(|input| input.name.as_str()).collect();
        self.summarized.borrow_mut().push(names.join(" "));
        Ok(inputs.iter().map(|input| self.unit(input)).collect())
    }

    fn defined_names(&self, inputs: &[&DeviceInput]) -> Result<Vec<Vec<String>>> {
        let mut lists = Vec::new();
        for input in inputs {
            let symbols = &self.test_input(input).summary.symbols;
            let definitions = symbols.iter().filter(|symbol| symbol.binding.is_global_definition());
            lists.push(definitions.map(|symbol| symbol.name.clone()).collect());
        }
        Ok(lists)
    }

    fn private_kernel_digests(&self, inputs: &[&DeviceInput]) -> Result<Vec<KernelDigests>> {
        Ok(inputs.iter().map(|input| self.test_input(input).kernel_digests.clone()).collect())
    }

    fn read_script(&self, _: &Path) -> Option<String> {
        None
    }

    fn warn(&self, message: &str) {
        self.warnings.borrow_mut().push(message.to_owned());
    }
}
