//! Reads a node of a mangled name's tree as a qualified name, and spells it briefly.

use crate::llvm::{NameId, NameNode, NameTree};

/// The most components that a path has. Substitutions let a short symbol repeat its components without end.
const MAX_COMPONENTS: usize = 64;
/// A function's label has its name and this many scopes. The outer scopes are mostly a library's namespaces.
const SHOWN_SCOPES: usize = 1;

const SKIPPED_SCOPES: &[&str] = &["(anonymous namespace)", "detail", "details", "impl", "Impl", "internal"];
/// The fewest digits in the version number of an inline namespace.
const VERSION_DIGITS: usize = 6;

const BUILT_IN_WORDS: &[&str] = &[
    "void", "bool", "char", "short", "int", "long", "float", "double", "half", "wchar_t", "char8_t", "char16_t",
    "char32_t", "__int128", "_Float16", "auto", "true", "false", "nullptr",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Name<'t> {
    Word(&'t str),
    Lambda(u32),
}

/// One of the parts between the `::` of a qualified name.
pub struct Component<'t> {
    pub name: Name<'t>,
    pub arguments: &'t [NameId],
}

/// The qualified name of a function or a type, from its outermost scope inwards. The function that holds a lambda or a
/// local class counts as a scope. [Some scopes](is_skipped_scope) and the `operator()` of a lambda are left out.
#[derive(Default)]
pub struct Path<'t> {
    pub components: Vec<Component<'t>>,
}

impl<'t> Path<'t> {
    /// Returns the path of the node `id`. It is empty if the node has no name, as an expression has none.
    pub fn new(tree: &'t NameTree, id: NameId) -> Self {
        let mut path = Self::default();
        let mut remaining_nodes = 8 * MAX_COMPONENTS;
        path.append(tree, id, &mut remaining_nodes);
        path
    }

    fn append(&mut self, tree: &'t NameTree, id: NameId, remaining_nodes: &mut usize) {
        if self.components.len() == MAX_COMPONENTS || *remaining_nodes == 0 {
            return;
        }
        *remaining_nodes -= 1;

        match &tree[id] {
            NameNode::Word(word) => {
                let is_call_of_lambda = word == "operator()" && self.is_lambda();
                if !is_call_of_lambda {
                    self.components.push(Component { name: name_of_word(word), arguments: &[] });
                }
            }
            NameNode::Lambda { number, .. } => {
                self.components.push(Component { name: Name::Lambda(*number), arguments: &[] });
            }
            NameNode::Nested { scope, name } => {
                self.append(tree, *scope, remaining_nodes);
                self.components.pop_if(|scope| {
                    scope.arguments.is_empty() && matches!(scope.name, Name::Word(word) if is_skipped_scope(word))
                });
                self.append(tree, *name, remaining_nodes);
            }
            NameNode::Local { function, entity } => {
                self.append(tree, *function, remaining_nodes);
                self.append(tree, *entity, remaining_nodes);
            }
            NameNode::Template { name, arguments } => {
                self.append(tree, *name, remaining_nodes);
                if let Some(last) = self.components.last_mut() {
                    // A last argument of `void` is nearly always that of an `enable_if`.
                    last.arguments = match &arguments[..] {
                        [others @ .., last] if matches!(&tree[*last], NameNode::Word(word) if word == "void") => others,
                        all => all,
                    };
                }
            }
            NameNode::Function { name: inner, .. } | NameNode::Pointer(inner) => {
                self.append(tree, *inner, remaining_nodes);
            }
            NameNode::Other(parts) => {
                if let [only] = parts[..] {
                    self.append(tree, only, remaining_nodes);
                }
            }
        }
    }

    pub fn is_lambda(&self) -> bool {
        self.lambda_number().is_some()
    }

    pub fn lambda_number(&self) -> Option<u32> {
        if let Name::Lambda(number) = self.components.last()?.name { Some(number) } else { None }
    }

    /// Returns whether the path names a class or a function, as opposed to a lambda, a literal or a built-in type.
    pub fn is_declared_name(&self) -> bool {
        let Some(Name::Word(word)) = self.components.last().map(|last| last.name) else { return false };
        let is_identifier = word.starts_with(|c: char| c.is_alphabetic() || c == '_') && !word.contains(' ');
        is_identifier && !BUILT_IN_WORDS.contains(&word)
    }

    /// Returns the outermost scope, unless the name is in the global namespace.
    pub fn namespace(&self) -> Option<&'t str> {
        match self.components[..] {
            [Component { name: Name::Word(outermost), .. }, Component { name: Name::Word(_), .. }, ..] => {
                Some(outermost)
            }
            // The parser gives `std::allocator` and a few others as one word.
            [Component { name: Name::Word(word), .. }, ..] if word.starts_with("std::") => Some("std"),
            _ => None,
        }
    }

    /// Returns the last component that is not a lambda: for a lambda, the function that holds it.
    pub fn last_word(&self) -> &'t str {
        for component in self.components.iter().rev() {
            if let Name::Word(word) = component.name {
                return word;
            }
        }
        ""
    }

    /// Returns the template arguments of all components.
    pub fn arguments(&self) -> Vec<NameId> {
        self.components.iter().flat_map(|component| component.arguments).copied().collect()
    }

    /// Spells the path as a label, such as `Grid::step<3>, lambda 1`. `spell_arguments` gives the text to put between
    /// the angle brackets of a component, which get left out if that text is empty.
    pub fn spell(&self, spell_arguments: impl Fn(&[NameId]) -> String) -> String {
        let mut words = Vec::new();
        let mut lambdas = Vec::new();
        for component in &self.components {
            match component.name {
                Name::Word(word) => {
                    // The lambdas so far only hold a local class.
                    lambdas.clear();
                    words.push((word, component.arguments));
                }
                Name::Lambda(number) => lambdas.push(number.to_string()),
            }
        }

        let mut shown = Vec::new();
        for (word, arguments) in &words[words.len().saturating_sub(SHOWN_SCOPES + 1)..] {
            shown.push(with_arguments(word, &spell_arguments(arguments)));
        }
        let mut label = shown.join("::");
        if !lambdas.is_empty() {
            let separator = if label.is_empty() { "" } else { ", " };
            label += &format!("{separator}lambda {}", lambdas.join("."));
        }
        label
    }
}

/// Returns whether the scope `word` means nothing to a reader. An inline namespace such as `CUB_200802_SM_800` is one.
fn is_skipped_scope(word: &str) -> bool {
    let is_version = |part: &str| part.len() >= VERSION_DIGITS && part.bytes().all(|byte| byte.is_ascii_digit());
    SKIPPED_SCOPES.contains(&word) || word.split('_').any(is_version)
}

/// Where no ABI needs a lambda's name, as in a function that is not inline, clang mangles it as a class named `$_N`.
pub fn name_of_word(word: &str) -> Name<'_> {
    match word.strip_prefix("$_").and_then(|count| count.parse::<u32>().ok()) {
        Some(count) => Name::Lambda(count.saturating_add(1)),
        None => Name::Word(word),
    }
}

pub fn with_arguments(name: &str, arguments: &str) -> String {
    if arguments.is_empty() { name.to_owned() } else { format!("{name}<{arguments}>") }
}

/// Spells a list of template arguments without their scopes. Lists that are nested more than `depth` levels deep within
/// it become `…`, and so does the rest of a list that has passed `max_length` bytes.
pub fn spell_list(tree: &NameTree, list: &[NameId], depth: usize, max_length: usize) -> String {
    let mut text = String::new();
    for &id in list {
        if !text.is_empty() {
            text += ", ";
        }
        if text.len() > max_length {
            return text + "…";
        }

        let path = Path::new(tree, id);
        let Some(last) = path.components.last() else {
            text += "…";
            continue;
        };
        text += &match last.name {
            Name::Lambda(_) => "lambda".to_owned(),
            Name::Word(word) if last.arguments.is_empty() => word.to_owned(),
            Name::Word(word) if depth == 0 => with_arguments(word, "…"),
            Name::Word(word) => with_arguments(word, &spell_list(tree, last.arguments, depth - 1, max_length)),
        };
        text += &"*".repeat(pointer_depth(tree, id));
    }
    text
}

/// Returns the number of `*` in the type `id`.
fn pointer_depth(tree: &NameTree, id: NameId) -> usize {
    match &tree[id] {
        NameNode::Pointer(pointee) => 1 + pointer_depth(tree, *pointee),
        NameNode::Other(parts) if parts.len() == 1 => pointer_depth(tree, parts[0]),
        _ => 0,
    }
}
