//! Separates a function's name from the numbers of its lambdas, which change when a lambda is added above them.

use super::Symbol;
use super::path::{Name, name_of_word};
use crate::llvm::{NameId, NameNode, NameTree};
use crate::model::openmp::RegionName;
use crate::model::stable_name;
use std::collections::HashMap;

pub struct UnnumberedName {
    /// Text that is equal for names that differ only in the numbers of their lambdas. It is not meant to be read.
    pub text: String,
    /// The numbers of the lambdas, from left to right.
    pub lambda_numbers: Vec<u32>,
}

impl UnnumberedName {
    /// For a `symbol` that has no lambda, the text is its [`stable_name`].
    pub fn parse(symbol: &str) -> Self {
        // A diff asks this for each remark, and most symbols need no parsing to show that they have no lambda.
        if (symbol.contains("Ul") || symbol.contains("$_"))
            && let Some(tree) = Symbol::parse(symbol).tree
        {
            let mut name = Self { text: String::new(), lambda_numbers: Vec::new() };
            name.append(&tree, tree.root(), &mut HashMap::new());
            if !name.lambda_numbers.is_empty() {
                // The functions that are outlined from one OpenMP region differ only in this suffix.
                name.text += RegionName::parse(symbol).map_or("", |region| region.suffix);
                return name;
            }
        }
        Self { text: stable_name(symbol), lambda_numbers: Vec::new() }
    }

    /// Appends the subtree at `id`. One that is in `positions` has been appended before, and is only referred to.
    fn append(&mut self, tree: &NameTree, id: NameId, positions: &mut HashMap<NameId, usize>) {
        if let Some(position) = positions.get(&id) {
            self.text += &format!("#{position} ");
            return;
        }
        positions.insert(id, positions.len());

        match &tree[id] {
            NameNode::Word(word) => match name_of_word(word) {
                Name::Word(word) => self.text += word,
                Name::Lambda(number) => self.lambda_numbers.push(number),
            },
            NameNode::Lambda { number, .. } => self.lambda_numbers.push(*number),
            NameNode::Pointer(_) => self.text += "*",
            _ => {}
        }
        self.text += "(";
        for child in tree.children(id) {
            self.append(tree, child, positions);
        }
        self.text += ")";
    }
}
