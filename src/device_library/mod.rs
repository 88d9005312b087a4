//! Supplies the functions that a host link would find in libm, libc or compiler-rt, and that a GPU link has no library
//! for.
//!
//! The transcendental functions come from the vendor's math library. The others are built into offlink, as the IR files
//! of this directory. As with clang's `-mlink-builtin-bitcode`, each input gets local copies of just the functions that
//! it calls, with its own processor and floating-point attributes. So the rest of the link sees an ordinary input.

mod advice;
mod catalog;
mod template;

pub use advice::explain_undefined;

use crate::bitcode::libcalls;
use crate::llvm::{Context, Linkage, Machine, Module, Result, Value, Visibility};
use crate::target::{MathMode, MathRules, Target};
use bytes::Bytes;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use template::Functions;

/// The passes that clang would run on a library that it had linked into an input. They fold the library's controls.
const PIPELINE: &str = "lto-pre-link<O2>";

/// The names of the functions that offlink can supply for one family of GPUs, if the vendor's library is installed.
pub struct Catalog {
    rules: &'static dyn MathRules,
    functions: Functions,
}

impl Catalog {
    pub fn new(rules: &'static dyn MathRules) -> Self {
        Self { rules, functions: catalog::functions(rules, MathMode::default()) }
    }

    /// Returns whether `name` is a built-in function, or may be one of the vendor's.
    pub fn may_have(&self, name: &str) -> bool {
        self.has_built_in(name) || name.starts_with(self.rules.library().prefix)
    }

    pub fn has_built_in(&self, name: &str) -> bool {
        self.functions.defines(name)
    }

    /// Returns the functions of the vendor's library that `name` needs.
    pub fn vendor_functions_for<'a>(&'a self, name: &'a str) -> Vec<&'a str> {
        if name.starts_with(self.rules.library().prefix) {
            return vec![name];
        }
        let reached = self.functions.reachable_from([name]);
        reached.into_iter().filter(|name| !self.functions.defines(name)).collect()
    }
}

/// The vendor's math library.
pub struct VendorLibrary {
    /// The file, for messages.
    pub name: String,
    pub bitcode: Bytes,
    pub defined: HashSet<String>,
}

/// What one input needs.
#[derive(Default, Serialize)]
pub struct Request {
    /// The functions to supply: undefined ones that the input calls, and libcalls for its operations.
    pub supplied: BTreeSet<String>,
    /// The libcalls that the program defines. The input's operations become calls to those definitions.
    pub defined_by_program: BTreeSet<String>,
    /// The functions whose operations call the library all the same, because the program's definitions of libcalls
    /// reach them. A program may well define `exp` by `__builtin_exp`, and that must not call itself.
    pub in_own_libcalls: BTreeSet<String>,
}

/// The built-in functions and the vendor's, for one target.
pub struct DeviceLibrary<'a> {
    pub catalog: Catalog,
    pub target: &'a Target,
    pub vendor: Option<VendorLibrary>,
}

/// The calls of one module that can share their copies of the library's functions.
struct CallGroup<'m> {
    /// One of the calling functions, whose attributes the copies get.
    caller: Value<'m>,
    /// The name of the library's function for each instruction, by the instruction's identity.
    callees: HashMap<usize, String>,
}

impl DeviceLibrary<'_> {
    /// Returns whether the function `name` can be supplied.
    pub fn has(&self, name: &str) -> bool {
        let is_installed = |name: &str| self.vendor.as_ref().is_some_and(|vendor| vendor.defined.contains(name));
        self.catalog.may_have(name) && self.catalog.vendor_functions_for(name).into_iter().all(is_installed)
    }

    /// Returns `bitcode` with local copies of the functions that `request` names, and with calls to them.
    pub fn supply(&self, machine: &Machine, bitcode: &[u8], request: &Request) -> Result<Vec<u8>> {
        let context = Context::default();
        let mut module = context.load(bitcode)?;
        machine.set_module_target(&mut module);
        for name in &request.supplied {
            if module.function(name).is_some_and(Value::is_declaration) {
                module.add_thunk_if_address_taken(name, &format!("__offlink_address_of_{name}"));
            }
        }

        let mut callees = self.declare_own_libcalls(&context, &mut module, request)?;
        let mut copies = Vec::new();
        let mut copy_names = HashSet::new();
        for (index, ((_, mode), group)) in self.group_calls(&module, request, &callees).into_iter().enumerate() {
            let copy_name = |name: &str| format!("__offlink_{}_{index}", name.trim_start_matches('_'));
            let names: BTreeSet<&str> = group.callees.values().map(String::as_str).collect();
            let mut copy = self.load_functions(&context, machine, &names, mode)?;
            copy.inherit_attributes(&module, group.caller);
            export_only(&mut copy, &names, copy_name);
            machine.optimize_library(&mut copy, PIPELINE)?;
            copies.push(copy);

            copy_names.extend(names.into_iter().map(copy_name));
            callees.extend(group.callees.iter().map(|(&instruction, name)| (instruction, copy_name(name))));
        }

        for copy in copies {
            module.link(copy)?;
        }
        module.replace_with_calls(&callees);
        module.edit_symbols(|symbol, _| {
            if copy_names.contains(&symbol.get().name()) {
                symbol.set_linkage(Linkage::Internal);
            }
        });
        Ok(module.to_bare_bitcode())
    }

    /// Returns a module that defines as many of `names` as code that is already compiled can call, or `None` if that is
    /// none.
    pub fn define_for_native_code(&self, machine: &Machine, names: &BTreeSet<String>) -> Result<Option<Vec<u8>>> {
        let with_other_abi = catalog::functions_with_other_abi();
        let names: BTreeSet<&str> =
            names.iter().map(String::as_str).filter(|name| !with_other_abi.defines(name)).collect();
        if names.is_empty() {
            return Ok(None);
        }

        let context = Context::default();
        let mut module = self.load_functions(&context, machine, &names, MathMode::default())?;
        export_only(&mut module, &names, str::to_owned);
        machine.optimize_library(&mut module, PIPELINE)?;
        Ok(Some(module.to_bare_bitcode()))
    }

    /// Declares in `module` the libcalls that the program defines. Returns the libcall for each operation that is to
    /// call one of those, by the operation's identity.
    fn declare_own_libcalls<'c>(
        &self,
        context: &'c Context,
        module: &mut Module<'c>,
        request: &Request,
    ) -> Result<HashMap<usize, String>> {
        let names = request.defined_by_program.iter().map(String::as_str);
        let prototypes = context.parse("offlink", self.catalog.functions.text_for(names.clone()).as_bytes())?;
        let mut declared = HashSet::new();
        for name in names {
            if module.declare_like(&prototypes, name) {
                declared.insert(name);
            }
        }

        let mut callees = HashMap::new();
        for function in module.symbols() {
            if !function.is_function() || request.in_own_libcalls.contains(&function.name()) {
                continue;
            }
            for instruction in function.instructions() {
                if let Some(libcall) = libcalls::libcall_for(self.catalog.rules, module, instruction)
                    && declared.contains(libcall.name.as_str())
                {
                    callees.insert(instruction.identity(), libcall.name);
                }
            }
        }
        Ok(callees)
    }

    /// Finds the instructions of `module` that are to call the library, apart from the `settled` ones. Groups them by
    /// the attributes that their callees inherit, and by their mode.
    fn group_calls<'m>(
        &self,
        module: &'m Module,
        request: &Request,
        settled: &HashMap<usize, String>,
    ) -> BTreeMap<(String, MathMode), CallGroup<'m>> {
        let mut groups = BTreeMap::new();
        for caller in module.symbols().into_iter().filter(|symbol| symbol.is_function()) {
            for instruction in caller.instructions() {
                let Some(name) = self.function_for(module, instruction) else { continue };
                if !request.supplied.contains(&name) || settled.contains_key(&instruction.identity()) {
                    continue;
                }
                let mode = MathMode {
                    is_approximate: instruction.allows_approximation(),
                    is_finite: instruction.assumes_finite_numbers(),
                    flushes_denormals: caller.flushes_denormals(),
                };
                let group = groups.entry((caller.inherited_attributes(), mode));
                let group = group.or_insert_with(|| CallGroup { caller, callees: HashMap::new() });
                group.callees.insert(instruction.identity(), name);
            }
        }
        groups
    }

    /// Returns the libcall for `instruction`, or the function that it calls and that `module` does not define.
    fn function_for(&self, module: &Module, instruction: Value) -> Option<String> {
        if let Some(libcall) = libcalls::libcall_for(self.catalog.rules, module, instruction) {
            return Some(libcall.name);
        }
        instruction.callee().filter(|callee| callee.is_function() && callee.is_declaration()).map(Value::name)
    }

    /// Returns a module that defines the functions `names` for `mode`, with all that they need.
    fn load_functions<'c>(
        &'c self,
        context: &'c Context,
        machine: &Machine,
        names: &BTreeSet<&str>,
        mode: MathMode,
    ) -> Result<Module<'c>> {
        let rules = self.catalog.rules;
        let code = catalog::functions(rules, mode).text_for(names.iter().copied());
        let mut module = context.parse("offlink", (rules.control_variables(self.target, mode) + &code).as_bytes())?;
        machine.set_module_target(&mut module);

        let needs_vendor = names.iter().any(|name| !self.catalog.vendor_functions_for(name).is_empty());
        if needs_vendor && let Some(vendor) = &self.vendor {
            let mut library = context.load_lazily(&vendor.bitcode)?;
            machine.set_module_target(&mut library);
            for name in names.iter().filter(|name| name.starts_with(rules.library().prefix)) {
                module.declare_like(&library, name);
            }
            module.link_needed(library)?;
            rules.configure(&mut module, self.target, mode);
        }
        Ok(module)
    }
}

/// Makes the functions `names` of `module` hidden symbols with the names that `rename` gives, and internalizes the
/// rest.
fn export_only(module: &mut Module, names: &BTreeSet<&str>, rename: impl Fn(&str) -> String) {
    module.edit_symbols(|symbol, _| {
        if symbol.get().is_declaration() {
            return;
        }
        let name = symbol.get().name();
        symbol.leave_comdat();
        if names.contains(name.as_str()) {
            symbol.set_name(&rename(&name));
            symbol.set_linkage(Linkage::External);
            symbol.set_visibility(Visibility::Hidden);
        } else {
            symbol.set_linkage(Linkage::Internal);
        }
    });
}
