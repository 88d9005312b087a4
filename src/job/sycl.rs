//! Compiles one SYCL device image: links its bitcode, does the work of `sycl-post-link`, and emits SPIR-V.
//!
//! The image is linked from *parts*, which are the bitcode that the image takes from each input. If the image's kernels
//! read specialization constants, the same job (cached run of the compiler) may also make a *default image*, in which
//! each constant has its default value.

use super::{Code, Compiled, JobContext, Settings, SyclImageTask};
use crate::bitcode::bind;
use crate::bitcode::calls::{self, Function};
use crate::bitcode::uses::{self, UseKind};
use crate::error::{Error, Result};
use crate::llvm::{self, Context, FileType, Module};
use crate::model;
use crate::model::sycl::constants::{self, Constants};
use crate::model::sycl::post_link::{Lowering, PostLink};
use crate::model::sycl::{Image, ImageError, OutputFormat, is_builtin, is_image_scoped, properties, property_sets};
use crate::names::demangle;
use crate::symbols::{Binding, SymbolKind};
use crate::target::spirv;
use crate::trace;
use std::collections::BTreeMap;

/// Compiles the image that `task` describes. `parts` is the bitcode that the task names by its hashes.
pub fn compile(
    settings: &Settings,
    task: &SyclImageTask,
    parts: &[&[u8]],
    job_context: &JobContext,
) -> Result<Compiled> {
    let compiler = ImageCompiler { settings, task, parts };
    let compiled = compiler.make_images().map_err(|cause| Error::compile(job_context.label, cause))?;

    // The default image comes second, if there is one.
    for (image, prefix) in compiled.sycl_images().iter().zip(["", "default."]) {
        job_context.save_temp(&format!("{prefix}{}", task.settings.extension()), || image.code.to_vec())?;
        job_context.save_temp(&format!("{prefix}prop"), || property_sets::to_text(&image.properties).into())?;
    }
    Ok(compiled)
}

/// The settings and the bitcode from which an image is made.
struct ImageCompiler<'a> {
    settings: &'a Settings,
    task: &'a SyclImageTask,
    parts: &'a [&'a [u8]],
}

/// An image, with the descriptions of its functions for reports.
struct DescribedImage {
    image: Image,
    functions: BTreeMap<String, Function>,
}

impl ImageCompiler<'_> {
    /// Makes the image and, if the options ask for it, the default image.
    fn make_images(&self) -> Result<Compiled, ImageError> {
        let options = &self.task.settings.post_link;
        let is_spirv = self.task.settings.format == OutputFormat::Spirv;
        let context = Context::with_remarks(&self.settings.remarks);
        spirv::number_sync_scopes(&context)?;

        let mut module = trace::stage("join parts", || self.link_parts(&context))?;
        if is_spirv && options.spec_const != Some(Lowering::Native) && constants::are_read(&module) {
            return Err(ImageError::NeedsNativeConstants);
        }
        let constants = match options.spec_const {
            Some(lowering) => constants::lower(&mut module, lowering)?,
            None => Constants::default(),
        };
        let reads_constants = !constants.is_empty();

        let scope_warnings = if reads_constants && is_spirv { image_scope_warnings(&module) } else { Vec::new() };
        // A default image would have its own copy of a variable with `device_image_scope`, and the runtime would not
        // know which copy the host means.
        let allows_default_image = !is_spirv || !module.symbols().into_iter().any(is_image_scoped);

        let DescribedImage { image, mut functions } = self.make_image(module, Some(&constants))?;
        let mut images = vec![image];
        if reads_constants && allows_default_image && options.generate_device_image_default_spec_consts {
            let mut module = self.link_parts(&context)?;
            constants::fold_defaults(&mut module)?;
            let default_image = self.make_image(module, None)?;
            images.push(default_image.image);
            functions = default_image.functions;
        }

        let mut compiled = Compiled {
            functions,
            warnings: [context.take_warnings(), scope_warnings].concat(),
            remarks: context.take_remarks(),
            ..Compiled::default()
        };
        if is_spirv {
            record_undefined_symbols(&mut compiled, &images[0], options);
        }
        compiled.code = Code::SyclImages(images);
        Ok(compiled)
    }

    /// Links the parts into one module, and sets the linkage of its symbols.
    fn link_parts<'c>(&self, context: &'c Context) -> llvm::Result<Module<'c>> {
        // Specialization constants are numbered by the order of the module's functions. Linking into the first part,
        // and not into an empty module, keeps that part's order.
        let mut module = context.load(self.parts[0])?;
        let mut linker = llvm::Linker::new(&mut module);
        for part in &self.parts[1..] {
            linker.add(context.load(part)?)?;
        }
        drop(linker);
        bind::apply(&mut module, &self.task.bindings);
        Ok(module)
    }

    /// Makes an image of `module`. `constants` are its specialization constants, or `None` for the default image.
    fn make_image(&self, mut module: Module, constants: Option<&Constants>) -> llvm::Result<DescribedImage> {
        module.verify()?;
        let entry_points = self.task.entry_points.clone();
        let properties = properties::compute(&module, &entry_points, constants, &self.task.settings.post_link);
        let functions = calls::describe_functions(&module);

        let code = trace::stage("generate code", || self.optimize_and_emit(&mut module))?;
        Ok(DescribedImage { image: Image { code: code.into(), entry_points, properties }, functions })
    }

    /// Runs the optimization pipeline, if there is one, and returns `module` in the job's output format.
    fn optimize_and_emit(&self, module: &mut Module) -> llvm::Result<Vec<u8>> {
        let Settings { machine, pipeline, .. } = self.settings;
        if !pipeline.is_empty() {
            let needs_guards = model::needs_optimizer_guards(module);
            spirv::with_machine(machine, |machine| machine.optimize(module, pipeline, needs_guards))?;
        }

        match self.task.settings.format {
            OutputFormat::Text => Ok(module.to_text()),
            OutputFormat::Bitcode => Ok(module.to_bitcode()),
            OutputFormat::Assembly => spirv::emit(machine, module, FileType::Assembly),
            OutputFormat::Spirv => spirv::emit(machine, module, FileType::Object),
        }
    }
}

/// Returns a warning for each variable with `device_image_scope` that a function of `module` may write.
///
/// To the runtime, each set of values of the specialization constants is another device image, with its own instance of
/// these variables. The split into images has already refused the programs in which the host or another kernel could
/// miss a write.
fn image_scope_warnings(module: &Module) -> Vec<String> {
    let mut warnings = Vec::new();
    for variable in module.symbols().into_iter().filter(|&value| is_image_scoped(value)) {
        let uses = uses::find_uses(variable);
        if uses.iter().any(|found| found.user.is_function() && found.kind != UseKind::NonEscaping) {
            warnings.push(format!(
                "`{}` has device_image_scope, and its kernels read specialization constants, so it has one instance \
                 for each set of their values: drop device_image_scope if it must keep its contents when they change",
                demangle(&variable.name())
            ));
        }
    }
    warnings
}

/// Records the undefined symbols of the SPIR-V `image` in `compiled`. A builtin function becomes a warning. Any other
/// symbol becomes an import that the link must check, unless the options let images import from each other.
///
/// The backend silently imports each function that it does not know. Without this step, the program would fail only at
/// run time.
fn record_undefined_symbols(compiled: &mut Compiled, image: &Image, options: &PostLink) {
    for symbol in spirv::summarize(&image.code).symbols {
        if symbol.binding != Binding::Undefined {
            continue;
        }

        if is_builtin(&symbol.name) && symbol.kind == SymbolKind::Function {
            let name = demangle(&symbol.name);
            let warning = format!("LLVM's SPIR-V backend does not know `{name}`, so the runtime has to supply it");
            compiled.warnings.push(warning);
        } else if !options.allow_device_image_dependencies {
            compiled.imports.push(symbol.name);
        }
    }
}
