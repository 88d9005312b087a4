//! Adds the [device library](crate::device_library) to the inputs of a target, once it is [known to be
//! needed](super::library_need).
//!
//! A *unit* is the device module of one input. A *libcall* is the function that does the work of an operation.

use super::library_need::{LibraryState, generates_code, undefined_functions};
use super::{Plan, setup};
use crate::bitcode::{self, summary};
use crate::cache;
use crate::device_library::{Catalog, DeviceLibrary, Request, VendorLibrary};
use crate::error::{Error, Result};
use crate::inputs::{DeviceInput, Need};
use crate::llvm::Machine;
use crate::model::Model;
use crate::resolve::{self, Program, SymbolId, Unit, UnitIndex};
use crate::session::Session;
use crate::supervisor::crash;
use crate::symbols::{BackendCode, Binding, Libcall};
use crate::target::{MathLibrary, MathRules};
use crate::{slice, trace};
use bytes::Bytes;
use std::collections::{BTreeSet, HashSet};

/// What messages call the functions that are built into offlink.
const BUILT_IN_LIBRARY: &str = "offlink's built-in library";

/// Replaces `plan` with one whose inputs have what they need of the device library.
pub fn link_library(session: &Session, plan: &mut Plan) -> Result<()> {
    let target = &plan.link.target;
    let rules = target.family().math.expect("only a family with a library can need it");
    let library = DeviceLibrary { catalog: Catalog::new(rules), target, vendor: find_vendor(session, plan, rules)? };
    let inputs =
        trace::step("link the device library", || Supplier { session, plan, library: &library }.edit_inputs())?;

    setup::replan(session, plan, inputs)?;
    if library.vendor.is_none() {
        warn_of_wrong_code(session, plan, rules.library());
    }
    plan.library = LibraryState::Linked { vendor: library.vendor.map(|vendor| vendor.name) };
    Ok(())
}

/// Returns the vendor's math library: the one among the user's device libraries, or else the installed one.
fn find_vendor(session: &Session, plan: &Plan, rules: &dyn MathRules) -> Result<Option<VendorLibrary>> {
    let typical_function = rules.function_name("exp", 64, Default::default());
    for input in &plan.inputs {
        if input.need == Need::Library && bitcode::is_bitcode(&input.image) {
            let defined: HashSet<String> = resolve::defined_names(session, input)?.into_iter().collect();
            if defined.contains(&typical_function) {
                return Ok(Some(VendorLibrary { name: input.name.clone(), bitcode: input.image.clone(), defined }));
            }
        }
    }

    let Some(path) = rules.find_library(&session.tools) else { return Ok(None) };
    let name = path.display().to_string();
    // The copy keeps the bytes from changing after they are hashed.
    let bitcode: Bytes = session.read_input(&path)?.to_vec().into();
    let defined = crash::with_message(&format!("{name}: damaged bitcode"), || summary::defined_names(&bitcode));
    match defined {
        Ok(defined) => Ok(Some(VendorLibrary { name, bitcode, defined: defined.into_iter().collect() })),
        // The program may need only built-in functions. If not, its error says that the library is missing.
        Err(cause) => {
            session.warn(&format!("{name} cannot be read: {cause}"));
            Ok(None)
        }
    }
}

struct Supplier<'a> {
    session: &'a Session,
    plan: &'a Plan<'a>,
    library: &'a DeviceLibrary<'a>,
}

impl Supplier<'_> {
    /// Returns the plan's inputs with what they need of the library.
    fn edit_inputs(&self) -> Result<Vec<DeviceInput>> {
        let program = self.resolve_with_libcalls()?;
        let undefined = undefined_functions(self.plan, &program);
        let mut in_own_libcalls = HashSet::new();
        for name in libcall_names(&program) {
            if let Some(definition) = program.prevailing_definition(&name) {
                in_own_libcalls.extend(slice::reachable_from(&program, definition));
            }
        }

        let mut requests = Vec::new();
        let mut for_native_code = BTreeSet::new();
        for (index, unit) in program.units.iter_enumerated() {
            let request = self.request_of(&program, index, &undefined, &in_own_libcalls);
            self.explain(unit, &request);
            if unit.native {
                for_native_code.extend(request.supplied);
            } else if !request.supplied.is_empty() || !request.defined_by_program.is_empty() {
                requests.push((unit.position, request));
            }
        }

        let mut inputs = self.plan.inputs.clone();
        let vendor_digest = self.library.vendor.as_ref().map(|vendor| blake3::hash(&vendor.bitcode));
        let images = self
            .session
            .workers
            .map(&requests, |(position, request)| self.supply(*position, request, vendor_digest))?;
        for (&(position, _), image) in requests.iter().zip(images) {
            inputs[position].image = image;
        }
        inputs.extend(self.input_for_native_code(&for_native_code)?);
        Ok(inputs)
    }

    /// Resolves the program as if each operation called its libcall. That may extract the program's own definition from
    /// an archive, whose operations may extract more.
    fn resolve_with_libcalls(&self) -> Result<Program> {
        let mut options = self.plan.link.options.symbols.clone();
        let mut libcalls = libcall_names(&self.plan.program);
        loop {
            options.required.extend(libcalls.iter().cloned());
            let target = self.library.target;
            let program = resolve::resolve_without_warnings(self.session, target, &self.plan.inputs, &options)?;
            let found = libcall_names(&program);
            if found.is_subset(&libcalls) {
                return Ok(program);
            }
            libcalls.extend(found);
        }
    }

    /// Returns what `unit` needs. `in_own_libcalls` is all that the program's own definitions of libcalls reach.
    fn request_of(
        &self,
        program: &Program,
        unit: UnitIndex,
        undefined: &BTreeSet<String>,
        in_own_libcalls: &HashSet<SymbolId>,
    ) -> Request {
        let mut request = Request::default();
        for (index, symbol) in program.units[unit].summary.symbols.iter_enumerated() {
            // As on a host, a weak reference gets the function if any other reference has asked for it.
            if matches!(symbol.binding, Binding::Undefined | Binding::WeakUndefined) && undefined.contains(&symbol.name)
            {
                request.supplied.insert(symbol.name.clone());
            }
            if !generates_code(self.plan) {
                continue;
            }
            for Libcall { name, .. } in &symbol.libcalls {
                if in_own_libcalls.contains(&SymbolId { unit, symbol: index }) {
                    request.in_own_libcalls.insert(symbol.name.clone());
                } else if program.prevailing_definition(name).is_some() {
                    request.defined_by_program.insert(name.clone());
                }
                request.supplied.insert(name.clone());
            }
        }
        request.supplied.retain(|name| self.library.has(name));
        request
    }

    /// Prints under `-v` which functions `unit` gets, and from where.
    fn explain(&self, unit: &Unit, request: &Request) {
        let mut built_in = Vec::new();
        let mut from_vendor = Vec::new();
        for name in request.supplied.difference(&request.defined_by_program) {
            let is_built_in = self.library.catalog.vendor_functions_for(name).is_empty();
            if is_built_in {
                built_in.push(name.as_str());
            } else {
                from_vendor.push(name.as_str());
            }
        }

        let vendor_name = self.library.vendor.as_ref().map_or("", |vendor| &vendor.name);
        for (names, source) in [(built_in, BUILT_IN_LIBRARY), (from_vendor, vendor_name)] {
            if !names.is_empty() {
                let target = self.library.target;
                let line = || format!("offlink: {target}: {} gets {} from {source}", unit.input.name, names.join(", "));
                self.session.runner.explain(line);
            }
        }
    }

    /// Returns the bitcode of the input at `position`, with what `request` names.
    fn supply(&self, position: usize, request: &Request, vendor_digest: Option<blake3::Hash>) -> Result<Bytes> {
        let input = &self.plan.inputs[position];
        let bitcode = input.image.to_vec();
        let machine = &self.plan.settings.machine;
        let options = &self.plan.settings.llvm_options;
        let key = cache::key(&("device library", blake3::hash(&bitcode), request, vendor_digest, machine, options));

        let step = format!("linking the device library into {}", input.name);
        self.session.cache.get_or_compute(&key, || {
            let supply = || self.library.supply(&Machine::new(machine)?, &bitcode, request);
            let supplied = crash::with_activity(&step, supply).map_err(|cause| Error::compile(&step, cause))?;
            Ok(supplied.into())
        })
    }

    /// Returns a library that defines `names`, which inputs that are already compiled call.
    fn input_for_native_code(&self, names: &BTreeSet<String>) -> Result<Option<DeviceInput>> {
        let define = || self.library.define_for_native_code(&Machine::new(&self.plan.settings.machine)?, names);
        let image = define().map_err(|cause| Error::compile(BUILT_IN_LIBRARY, cause))?;
        Ok(image.map(|image| DeviceInput {
            name: BUILT_IN_LIBRARY.to_owned(),
            target: self.library.target.clone(),
            model: Model::None,
            features: String::new(),
            image: image.into(),
            need: Need::Library,
            reason: String::new(),
            module_id: None,
        }))
    }
}

fn libcall_names(program: &Program) -> BTreeSet<String> {
    let symbols = program.units.iter().flat_map(|unit| &unit.summary.symbols);
    symbols.flat_map(|symbol| &symbol.libcalls).map(|libcall| libcall.name.clone()).collect()
}

/// Warns if `plan`, which has the library, is still left with an operation that the backend gets wrong.
fn warn_of_wrong_code(session: &Session, plan: &Plan, library: &MathLibrary) {
    for (unit, symbol) in plan.slices.indices().flat_map(|slice| plan.definitions_in(slice)) {
        if let Some(libcall) = symbol.libcalls.iter().find(|libcall| libcall.backend_code == BackendCode::Wrong) {
            return session.warn(&format!(
                "{}: LLVM's own code for `{}` on {} is wrong for some arguments, and {} was not found: {}",
                unit.input.name, libcall.name, plan.link.target, library.name, library.remedy
            ));
        }
    }
}
