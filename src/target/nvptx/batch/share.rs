//! Finds the functions, symbols and sections of a batch's cubin that belong to one member.
//!
//! ptxas puts a helper, or a function of the driver, where the first member needs it. So the order in a batch's cubin
//! depends on the other members. This file puts each thing where ptxas would for this member alone, and nvlink keeps
//! that order in the image.

use super::joined::{JoinedCubin, Role};
use super::text::{DRIVER_FUNCTIONS, HELPER_PREFIX, KernelModule};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// The undefined symbols that ptxas adds to every cubin for sm_90.
const RESERVED_SYMBOLS: [&str; 9] = [
    "__UDT_OFFSET",
    "__UFT_OFFSET",
    "__UFT_CANONICAL",
    "__UDT_CANONICAL",
    "__UFT",
    "__UDT",
    "__UFT_END",
    "__UDT_END",
    ".nv.reservedSmem.offset0",
];

/// What belongs to one member. Each index is into the batch's cubin, and each list is in the order of the member's.
pub struct Share {
    tag: String,
    /// The functions that have code.
    pub functions: Vec<usize>,
    /// The functions that have a row in `.nv.prototype`.
    pub prototypes: Vec<usize>,
    /// The symbol and the alignment of each variable that the member defines.
    pub variables: Vec<(usize, usize)>,
    pub symbols: Vec<usize>,
    pub sections: Vec<usize>,
}

/// The parts of a cubin's symbol table, in their order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SymbolGroup {
    /// The symbols that are not global, up to the symbol of `.debug_frame`.
    First,
    /// The symbols of `.debug_frame` and of the tables.
    Tables,
    Global,
    /// For sm_90, the symbols of the sections of parameters.
    Last,
}

impl Share {
    /// Finds the share of `module`, whose names have `tag`.
    pub fn find(cubin: &JoinedCubin, module: &KernelModule, tag: String) -> Option<Self> {
        let symbol_named = |name: &str| cubin.symbols_by_name.get(format!("{name}{tag}").as_str()).copied();
        let local_functions: Vec<usize> = module.functions.iter().filter_map(|name| symbol_named(name)).collect();
        let functions = functions_in_order(cubin, symbol_named(module.kernel)?, &local_functions)?;

        // ptxas leaves out some variables that nothing uses.
        let mut variables = Vec::new();
        for variable in &module.variables {
            if let Some(symbol) = symbol_named(variable.name) {
                variables.push((symbol, variable.alignment));
            }
        }
        variables.sort_unstable();
        let mut symbols = symbols_in_order_of_creation(cubin, &functions, &variables)?;
        variables.retain(|&(symbol, _)| cubin.role_of_symbol(symbol) == Role::Variables);
        // ptxas sorts by the same key. But its order among equals depends on the other members, so it cannot be kept.
        variables.sort_by_key(|&(symbol, alignment)| (Reverse(alignment), cubin.elf.symbols[symbol].record.st_size));

        let has_prototype = |symbol: &usize| cubin.functions.get(symbol).is_some_and(|known| known.prototype.is_some());
        let prototypes = symbols.iter().copied().filter(has_prototype).collect();
        let mut share = Self { tag, functions, prototypes, variables, symbols: Vec::new(), sections: Vec::new() };

        for (index, symbol) in cubin.elf.symbols.iter().enumerate() {
            if symbol.is_section() && is_table(cubin.role_of_symbol(index)) && share.needs(cubin.role_of_symbol(index))
            {
                symbols.push(index);
            }
        }
        let first_table = (0..cubin.elf.symbols.len()).find(|&symbol| is_table(cubin.role_of_symbol(symbol)))?;
        symbols.sort_by_key(|&symbol| symbol_group(cubin, symbol, first_table));
        share.symbols = symbols;
        share.sections = share.sections_in_order(cubin);
        Some(share)
    }

    pub fn without_tag(&self, name: &str) -> String {
        name.replace(&self.tag, "")
    }

    /// Returns whether the member's cubin has the section with `role`, which is a role for all functions.
    fn needs(&self, role: Role) -> bool {
        match role {
            Role::Prototypes => !self.prototypes.is_empty(),
            Role::Variables => !self.variables.is_empty(),
            Role::Code | Role::Attributes | Role::Constants | Role::SharedMemory | Role::Relocations => false,
            _ => true,
        }
    }

    /// Returns the member's sections. ptxas groups sections by role, and orders each group by function.
    fn sections_in_order(&self, cubin: &JoinedCubin) -> Vec<usize> {
        let mut ranks = HashMap::new();
        for (rank, function) in self.functions.iter().enumerate() {
            ranks.extend(cubin.functions[function].sections.iter().map(|&section| (section, rank)));
        }

        let mut sections = Vec::new();
        let mut start = 0;
        for group in cubin.roles.chunk_by(|left, right| left == right) {
            let is_kept = |section: &usize| ranks.contains_key(section) || self.needs(group[0]);
            let mut kept: Vec<usize> = (start..start + group.len()).filter(is_kept).collect();
            kept.sort_by_key(|section| ranks.get(section));
            sections.extend(kept);
            start += group.len();
        }
        sections
    }
}

/// Returns whether each symbol of `cubin` is in one of the `shares`, or is known to be needed only if code uses it.
pub fn cover(cubin: &JoinedCubin, shares: &[Share]) -> bool {
    let mut covered: HashSet<usize> = shares.iter().flat_map(|share| share.symbols.iter().copied()).collect();
    for (&symbol, function) in &cubin.functions {
        if is_driver_function(cubin, symbol) {
            covered.insert(symbol);
        } else if is_helper(cubin, symbol) {
            covered.extend(&function.symbols);
        }
    }
    for (index, symbol) in cubin.elf.symbols.iter().enumerate() {
        // For sm_90, a cubin whose code uses shared memory has a second null symbol.
        let is_null = symbol.name.is_empty() && symbol.section() == 0;
        if !covered.contains(&index) && !is_null && cubin.role_of_symbol(index) != Role::Prototypes {
            return false;
        }
    }
    true
}

fn is_driver_function(cubin: &JoinedCubin, function: usize) -> bool {
    let symbol = &cubin.elf.symbols[function];
    symbol.section() == 0 && DRIVER_FUNCTIONS.contains(&symbol.name)
}

fn is_helper(cubin: &JoinedCubin, function: usize) -> bool {
    let symbol = &cubin.elf.symbols[function];
    symbol.section() != 0 && symbol.name.starts_with(HELPER_PREFIX)
}

fn is_table(role: Role) -> bool {
    matches!(role, Role::Frames | Role::CallGraph | Role::Prototypes)
}

/// Returns the functions with code that `kernel` reaches, in the order in which ptxas compiles them: callees first,
/// starting from the last of the member's `local_functions`. Returns `None` if `kernel` reaches any other function.
fn functions_in_order(cubin: &JoinedCubin, kernel: usize, local_functions: &[usize]) -> Option<Vec<usize>> {
    let reached: HashSet<usize> = postorder(cubin, &[kernel])?.into_iter().collect();
    let mut roots: Vec<usize> = local_functions.iter().rev().copied().filter(|root| reached.contains(root)).collect();
    roots.push(kernel);

    let own: HashSet<usize> = roots.iter().copied().collect();
    let mut functions = postorder(cubin, &roots)?;
    functions.retain(|&function| !is_driver_function(cubin, function));
    let is_known = |function: &usize| own.contains(function) || is_helper(cubin, *function);
    if functions.iter().all(is_known) { Some(functions) } else { None }
}

/// Returns the postorder of a depth-first search from each of `roots`, which visits a function's last callee first.
fn postorder(cubin: &JoinedCubin, roots: &[usize]) -> Option<Vec<usize>> {
    let mut order = Vec::new();
    let mut seen = HashSet::new();
    // Each function on the path from a root, with the callees that it has yet to visit.
    let mut path = Vec::new();
    for &root in roots {
        if seen.insert(root) {
            path.push((root, cubin.functions.get(&root)?.callees.iter()));
        }
        while let Some((function, callees)) = path.last_mut() {
            if let Some(&callee) = callees.rfind(|callee| !seen.contains(*callee)) {
                seen.insert(callee);
                path.push((callee, cubin.functions[&callee].callees.iter()));
            } else {
                order.push(*function);
                path.pop();
            }
        }
    }
    Some(order)
}

/// Returns the member's symbols, other than those of the tables, in the order in which ptxas creates them.
fn symbols_in_order_of_creation(
    cubin: &JoinedCubin,
    functions: &[usize],
    variables: &[(usize, usize)],
) -> Option<Vec<usize>> {
    let all = &cubin.elf.symbols;
    let mut symbols = vec![0];
    symbols.extend(
        (1..all.len()).filter(|&symbol| all[symbol].is_section() && cubin.role_of_symbol(symbol) == Role::Common),
    );

    for (rank, &function) in functions.iter().enumerate() {
        let own = &cubin.functions[&function].symbols;
        symbols.push(function);
        symbols.extend(own.iter().filter(|&&symbol| cubin.role_of_symbol(symbol) == Role::Code));

        if rank == 0 {
            symbols.extend(RESERVED_SYMBOLS.iter().filter_map(|name| cubin.symbols_by_name.get(name)));
            for &(variable, _) in variables {
                if cubin.role_of_symbol(variable) == Role::Variables {
                    symbols.push(*cubin.symbols_by_name.get(cubin.elf.sections[all[variable].section()].name)?);
                }
                symbols.push(variable);
            }
        }

        symbols.extend(own);
        symbols.extend(cubin.functions[&function].callees.iter().filter(|&&callee| is_driver_function(cubin, callee)));
    }

    let mut seen = HashSet::new();
    symbols.retain(|&symbol| seen.insert(symbol));
    Some(symbols)
}

/// Returns the group of `symbol`. `first_table` is the first symbol of [`SymbolGroup::Tables`].
fn symbol_group(cubin: &JoinedCubin, symbol: usize, first_table: usize) -> SymbolGroup {
    if symbol < first_table {
        SymbolGroup::First
    } else if is_table(cubin.role_of_symbol(symbol)) {
        SymbolGroup::Tables
    } else if cubin.elf.symbols[symbol].is_local() {
        SymbolGroup::Last
    } else {
        SymbolGroup::Global
    }
}
