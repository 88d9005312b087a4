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
use crate::resolve::{self, Program, Unit};
use crate::session::Session;
use crate::supervisor::crash;
use crate::symbols::Binding;
use crate::target::MathRules;
use crate::trace;
use bytes::Bytes;
use std::collections::{BTreeSet, HashSet};

/// What messages call the functions that are built into offlink.
const BUILT_IN_LIBRARY: &str = "offlink's built-in library";

/// Replaces `plan` with one whose inputs have what they need of the device library.
pub fn link_library(session: &Session, plan: &mut Plan) -> Result<()> {
    let target = &plan.link.target;
    let rules = target.family().math.expect("only a family with a library can need it");
    let library = DeviceLibrary { catalog: Catalog::new(rules), target, vendor: find_vendor(session, plan, rules)? };
    let mut supplier =
        Supplier { session, plan, library: &library, inputs: plan.inputs.clone(), supplied_inputs: HashSet::new() };
    let program = trace::step("link the device library", || supplier.run())?;

    let inputs = supplier.inputs;
    setup::replan(session, plan, inputs, program)?;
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
    inputs: Vec<DeviceInput>,
    /// The positions of the inputs that have what they need.
    supplied_inputs: HashSet<usize>,
}

impl Supplier<'_> {
    /// Edits the inputs, and returns the program that they then give.
    ///
    /// An operation that becomes a call to the program's own function may extract an archive member, which has needs of
    /// its own. So this repeats until no input changes.
    fn run(&mut self) -> Result<Program> {
        self.supply_units(&self.plan.program)?;
        loop {
            let program = setup::resolve_again(self.session, self.plan, &self.inputs)?;
            if !self.supply_units(&program)? {
                return Ok(program);
            }
        }
    }

    /// Gives each unit of `program` that is new what it needs. Returns whether that has changed any input.
    fn supply_units(&mut self, program: &Program) -> Result<bool> {
        let undefined = undefined_functions(self.plan, program);
        let lazily_defined = self.names_in_lazy_inputs()?;
        let is_defined = |name: &str| program.prevailing_definition(name).is_some() || lazily_defined.contains(name);

        let mut requests = Vec::new();
        let mut for_native_code = BTreeSet::new();
        for unit in &program.units {
            if !self.supplied_inputs.insert(unit.position) {
                continue;
            }
            let request = self.request_of(unit, &undefined, is_defined);
            if request.supplied.is_empty() && request.defined_by_program.is_empty() {
                continue;
            }
            self.explain(unit, &request);
            if unit.native {
                for_native_code.extend(request.supplied);
            } else {
                requests.push((unit.position, request));
            }
        }

        let images = self.session.workers.map(&requests, |(position, request)| self.supply(*position, request))?;
        for (&(position, _), image) in requests.iter().zip(images) {
            self.inputs[position].image = image;
        }
        let has_added_input = self.add_input_for_native_code(&for_native_code)?;
        Ok(has_added_input || !requests.is_empty())
    }

    fn names_in_lazy_inputs(&self) -> Result<HashSet<String>> {
        let lazy: Vec<&DeviceInput> = self.inputs.iter().filter(|input| input.need != Need::Always).collect();
        let names = self.session.workers.map(&lazy, |input| resolve::defined_names(self.session, input))?;
        Ok(names.into_iter().flatten().collect())
    }

    fn request_of(&self, unit: &Unit, undefined: &BTreeSet<String>, is_defined: impl Fn(&str) -> bool) -> Request {
        let mut request = Request::default();
        for symbol in &unit.summary.symbols {
            if symbol.binding == Binding::Undefined && undefined.contains(&symbol.name) {
                request.supplied.insert(symbol.name.clone());
            }
            if generates_code(self.plan) {
                // The library's function is for the operations that cannot call the program's own.
                request.supplied.extend(symbol.libcalls.iter().map(|libcall| libcall.name.clone()));
                let own = symbol.libcalls.iter().filter(|libcall| is_defined(&libcall.name));
                request.defined_by_program.extend(own.map(|libcall| libcall.name.clone()));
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
    fn supply(&self, position: usize, request: &Request) -> Result<Bytes> {
        let input = &self.inputs[position];
        let bitcode = input.image.to_vec();
        let machine = &self.plan.settings.machine;
        let vendor_digest = self.library.vendor.as_ref().map(|vendor| blake3::hash(&vendor.bitcode));
        let options = &self.plan.settings.llvm_options;
        let key = cache::key(&("device library", blake3::hash(&bitcode), request, vendor_digest, machine, options));

        let step = format!("linking the device library into {}", input.name);
        self.session.cache.get_or_compute(&key, || {
            let supply = || self.library.supply(&Machine::new(machine)?, &bitcode, request);
            let supplied = crash::with_activity(&step, supply).map_err(|cause| Error::compile(&step, cause))?;
            Ok(supplied.into())
        })
    }

    /// Adds a library that defines `names`, which inputs that are already compiled call. Returns whether it has.
    fn add_input_for_native_code(&mut self, names: &BTreeSet<String>) -> Result<bool> {
        let define = || self.library.define_for_native_code(&Machine::new(&self.plan.settings.machine)?, names);
        let Some(image) = define().map_err(|cause| Error::compile(BUILT_IN_LIBRARY, cause))? else { return Ok(false) };
        self.supplied_inputs.insert(self.inputs.len());
        self.inputs.push(DeviceInput {
            name: BUILT_IN_LIBRARY.to_owned(),
            target: self.library.target.clone(),
            model: Model::None,
            features: String::new(),
            image: image.into(),
            need: Need::Library,
            reason: String::new(),
            module_id: None,
        });
        Ok(true)
    }
}
