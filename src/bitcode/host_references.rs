//! Reads which functions and variables of host bitcode refer to which, for the mark phase of `--gc-sections`.
//!
//! Each symbol is a node of its own, whether or not the file was compiled with `-ffunction-sections`: LTO removes
//! single symbols, and the linkers have it put each of the rest into its own section.

use super::assembly::possible_symbol_names;
use super::host::read_offload_entry;
use super::symbol::{binding, explicit_section};
use super::uses;
use crate::formats::entries::{Field, OffloadEntry};
use crate::formats::references::{
    Definition, Export, Global, KernelEntry, Label, Name, NodeIndex, Precedence, ReferenceGraph, Referent,
    Unfollowable, is_collected_section, without_version,
};
use crate::llvm::{self, Context, Module, Value, Visibility};
use crate::symbols::Binding;
use std::collections::{BTreeSet, HashMap};

/// The named metadata that lists the libraries of `#pragma comment(lib, ...)`, which lld links.
const DEPENDENT_LIBRARIES: &str = "llvm.dependent-libraries";
/// The directives by which assembly can name a symbol that is not among its words.
const MACRO_DIRECTIVES: [&str; 3] = [".include", ".macro", ".irp"];

fn unreadable(error: llvm::Error) -> Unfollowable {
    Unfollowable::Damaged(error.to_string())
}

/// Returns the global symbols for which a linker may extract the archive member `bitcode`, without reading its code.
pub fn defined_names(bitcode: &[u8]) -> Result<Vec<Name<'static>>, Unfollowable> {
    let context = Context::default();
    let module = context.load_lazily(bitcode).map_err(unreadable)?;

    let mut names = Vec::new();
    for value in module.symbols().into_iter().filter(|&value| binding(value).is_global_definition()) {
        names.push(without_version(symbol_name(value).as_bytes()).to_vec().into());
    }
    for word in words_of_assembly(&module.assembly())? {
        names.push(word.into_bytes().into());
    }
    Ok(names)
}

/// Reads the references of `bitcode`.
pub fn read(bitcode: &[u8]) -> Result<ReferenceGraph<'static>, Unfollowable> {
    let context = Context::default();
    let mut module = context.load_lazily(bitcode).map_err(unreadable)?;
    module.materialize_bodies(|_| true).map_err(unreadable)?;
    if !module.named_metadata(DEPENDENT_LIBRARIES).is_empty() {
        return Err(Unfollowable::DependentLibraries);
    }

    let values = module.symbols();
    let mut reader = Reader::default();
    for &value in &values {
        reader.add_symbol(value);
    }
    let lists = reader.graph.add_root("the list of constructors or of used symbols");
    for &value in &values {
        reader.add_references_to(value, lists);
        match read_offload_entry(&module, value) {
            Some(entry) => reader.add_entry(value, entry),
            None => reader.add_to_section_and_comdat(value),
        }
    }
    reader.add_assembly(&module, &values)?;
    Ok(reader.graph)
}

/// Returns the name that `value` has for the linker. A leading `\x01` only tells LLVM not to mangle the name.
fn symbol_name(value: Value) -> String {
    value.name().trim_start_matches('\x01').to_owned()
}

/// Returns every word of the assembly `text` that may name a symbol.
fn words_of_assembly(text: &str) -> Result<Vec<String>, Unfollowable> {
    let lowercase = text.to_lowercase();
    if MACRO_DIRECTIVES.iter().any(|directive| lowercase.contains(directive)) {
        return Err(Unfollowable::AssemblyMacros);
    }
    Ok(possible_symbol_names(text).map(str::to_owned).collect())
}

/// Symbols that a linker keeps or discards together.
#[derive(PartialEq, Eq, Hash)]
enum Group {
    Comdat(String),
    Section(String),
}

#[derive(Default)]
struct Reader<'m> {
    graph: ReferenceGraph<'static>,
    /// The node of each definition.
    nodes: HashMap<Value<'m>, NodeIndex>,
    /// What a use of each symbol leads to.
    referents: HashMap<Value<'m>, Referent>,
    groups: HashMap<Group, NodeIndex>,
}

impl<'m> Reader<'m> {
    fn add_symbol(&mut self, value: Value<'m>) {
        let versioned_name = symbol_name(value).into_bytes();
        let name = without_version(&versioned_name).to_vec();
        let has_version = name.len() < versioned_name.len();
        let binding = binding(value);

        let mut definition = None;
        if !value.is_declaration() {
            let node = self.graph.add_node(Label::Symbol(versioned_name.into()));
            self.nodes.insert(value, node);
            if binding == Binding::Local {
                self.referents.insert(value, Referent::Node(node));
                return;
            }
            definition = Some(describe_definition(value, node, has_version));
        }

        let extracts_members = binding.needs_definition() || binding == Binding::Common;
        let global = self.graph.globals.push(Global { name: name.into(), definition, extracts_members });
        self.referents.insert(value, Referent::Global(global));
    }

    /// Records `used` among the references of its users. `lists` is the node of LLVM's own arrays, such as `llvm.used`.
    fn add_references_to(&mut self, used: Value<'m>, lists: NodeIndex) {
        let own_node = self.nodes.get(&used).copied();
        for symbol_use in uses::find_uses(used) {
            let user = self.nodes.get(&symbol_use.user).copied().unwrap_or(lists);
            self.graph.add_reference(user, self.referents[&used]);
            // An alias names the definition in its own module, even if another definition of that name prevails.
            if symbol_use.user.is_alias()
                && let Some(node) = own_node
            {
                self.graph.add_reference(user, Referent::Node(node));
            }
        }

        // `!associated` becomes `SHF_LINK_ORDER`: the symbol stays if the one that the metadata names does.
        if let Some(node) = own_node
            && let Some(operands) = used.attachment("associated")
        {
            let owner = operands.first().and_then(|operand| self.nodes.get(&operand.without_casts()));
            self.graph.add_reference(owner.copied().unwrap_or(lists), Referent::Node(node));
        }
    }

    fn add_to_section_and_comdat(&mut self, value: Value<'m>) {
        let Some(&node) = self.nodes.get(&value) else { return };
        if let Some(section) = explicit_section(value) {
            if is_collected_section(section.as_bytes()) {
                let group = self.group_node(Group::Section(section));
                self.graph.add_to_group(group, node);
            } else {
                self.graph.roots.push(node);
            }
        }
        if let Some(comdat) = value.comdat() {
            let group = self.group_node(Group::Comdat(comdat));
            self.graph.add_to_group(group, node);
        }
    }

    fn group_node(&mut self, group: Group) -> NodeIndex {
        *self.groups.entry(group).or_insert_with_key(|group| {
            self.graph.add_node(match group {
                Group::Comdat(_) => Label::Description("a comdat"),
                Group::Section(name) => Label::Section(name.clone().into_bytes().into()),
            })
        })
    }

    /// Records the offload `entry` that `variable` holds. Only a kernel's entry may go unregistered, so any other is a
    /// root.
    fn add_entry(&mut self, variable: Value<'m>, entry: OffloadEntry) {
        let node = self.nodes[&variable];
        // Code that walks the entries itself can launch any kernel.
        self.graph.define_section_bounds(entry.layout.section.name(), node);
        if let Referent::Global(global) = self.referents[&variable]
            && let Some(definition) = &mut self.graph.globals[global].definition
        {
            definition.export = Export::Never;
        }

        if !entry.is_kernel() {
            self.graph.roots.push(node);
            return;
        }
        let fields = variable.initializer().map(Value::operands).unwrap_or_default();
        let pointer = entry.layout.index(Field::Address).and_then(|index| fields.get(index));
        let address = pointer.and_then(|pointer| self.referents.get(&pointer.without_casts())).copied();
        self.graph.kernels.push(KernelEntry { name: entry.name, address });
    }

    /// Makes a root of each symbol that assembly may name. That holds for the inline assembly of an unused function
    /// too, since such assembly can add to other sections, such as that of the constructors.
    fn add_assembly(&mut self, module: &Module, values: &[Value<'m>]) -> Result<(), Unfollowable> {
        let mut words = BTreeSet::from_iter(words_of_assembly(&module.assembly())?);
        for instruction in values.iter().flat_map(|value| value.instructions()) {
            if let Some(text) = instruction.callee().and_then(Value::assembly_text) {
                words.extend(words_of_assembly(&text)?);
            }
        }
        if words.is_empty() {
            return Ok(());
        }

        let assembly = self.graph.add_root("the assembly");
        for &value in values {
            if let Some(&node) = self.nodes.get(&value)
                && words.contains(&symbol_name(value))
            {
                self.graph.add_reference(assembly, Referent::Node(node));
            }
        }
        for word in words {
            let name = word.into_bytes().into();
            let global = self.graph.globals.push(Global { name, definition: None, extracts_members: true });
            self.graph.add_reference(assembly, Referent::Global(global));
        }
        Ok(())
    }
}

fn describe_definition(value: Value, node: NodeIndex, has_version: bool) -> Definition {
    // The optimizer may inline an ODR or `available_externally` body even if another definition prevails.
    let precedence = match binding(value) {
        _ if has_version || value.comdat().is_some() => Precedence::Undecided,
        Binding::Strong => Precedence::Strong,
        Binding::Weak => Precedence::Weak,
        _ => Precedence::Undecided,
    };
    let export = if value.visibility() == Visibility::Hidden {
        Export::Never
    } else if has_version {
        Export::Always
    } else {
        Export::ByOptions
    };
    Definition { node, precedence, export }
}
