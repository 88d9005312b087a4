//! Finds, in the symbol of a kernel, the lambda or functor that the kernel runs.
//!
//! A library such as AMReX, Kokkos or RAJA has a few `__global__` templates, its *launchers*. What the user wrote is a
//! template argument of one. The library may first wrap it in classes, or in lambdas of its own function templates,
//! whose names have the user's lambda as a template argument in turn.

use super::path::Path;
use crate::llvm::{NameId, NameTree};
use std::collections::{HashMap, HashSet};

/// A lambda in whose name no other lambda is a template argument.
#[derive(Clone)]
pub struct InnermostLambda {
    pub id: NameId,
    /// The lambdas that wrap it, innermost first.
    pub wrappers: Vec<NameId>,
    /// Whether the kernel has another such lambda, as a launcher of several loops has.
    pub has_siblings: bool,
}

/// Returns whether `path` is neither in the launcher's `namespace` nor in `std`, and so is likely to be the user's.
pub fn is_users(path: &Path, namespace: Option<&str>) -> bool {
    match path.namespace() {
        None => true,
        Some("std") => false,
        own => own != namespace,
    }
}

/// Returns whether the launcher is in a library's `namespace`, and `path` is the user's.
pub fn is_outside_library(path: &Path, namespace: Option<&str>) -> bool {
    namespace.is_some() && is_users(path, namespace)
}

/// Returns the lambda that `kernel` runs. Of several, it is the one of the user's that has the lowest number.
pub fn find_lambda(tree: &NameTree, kernel: &Path) -> Option<InnermostLambda> {
    let mut search = LambdaSearch { tree, found: Vec::new(), wrappers: Vec::new(), has_lambda: HashMap::new() };
    for argument in kernel.arguments() {
        search.visit(argument);
    }
    let lambda = search.found.iter().min_by_key(|lambda| {
        let path = Path::new(tree, lambda.id);
        (!is_users(&path, kernel.namespace()), path.lambda_number())
    })?;
    Some(InnermostLambda { has_siblings: search.found.len() > 1, ..lambda.clone() })
}

struct LambdaSearch<'t> {
    tree: &'t NameTree,
    found: Vec<InnermostLambda>,
    /// The lambdas whose names are being searched, outermost first.
    wrappers: Vec<NameId>,
    /// The result for each node that has been visited.
    has_lambda: HashMap<NameId, bool>,
}

impl LambdaSearch<'_> {
    /// Searches the template argument `id`. Returns whether it is or has a lambda.
    fn visit(&mut self, id: NameId) -> bool {
        if let Some(&result) = self.has_lambda.get(&id) {
            return result;
        }

        let path = Path::new(self.tree, id);
        if path.is_lambda() {
            self.wrappers.push(id);
        }
        let mut has_inner_lambda = false;
        for argument in path.arguments() {
            has_inner_lambda |= self.visit(argument);
        }
        if path.is_lambda() {
            self.wrappers.pop();
            if !has_inner_lambda {
                let wrappers = self.wrappers.iter().rev().copied().collect();
                self.found.push(InnermostLambda { id, wrappers, has_siblings: false });
            }
        }

        let result = has_inner_lambda || path.is_lambda();
        self.has_lambda.insert(id, result);
        result
    }
}

/// Returns the classes among `arguments`, and among the template arguments within those, outermost first. The arguments
/// of a class for which `is_opaque` holds are not searched.
pub fn find_classes(tree: &NameTree, arguments: &[NameId], is_opaque: impl Fn(&Path) -> bool) -> Vec<NameId> {
    let mut classes = Vec::new();
    let mut visited = HashSet::new();
    let mut worklist: Vec<NameId> = arguments.iter().rev().copied().collect();
    while let Some(id) = worklist.pop() {
        if !visited.insert(id) {
            continue;
        }
        let path = Path::new(tree, id);
        if path.is_declared_name() {
            classes.push(id);
            if is_opaque(&path) {
                continue;
            }
        }
        worklist.extend(path.arguments().into_iter().rev());
    }
    classes
}
