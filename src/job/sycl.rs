//! Runs the job of a SYCL image: the post-link step, and then SPIR-V.

use super::{Code, Compiled, JobContext, SyclImageTask};
use crate::bitcode::uses::{self, Usage};
use crate::bitcode::{bind, calls};
use crate::error::{Error, Result};
use crate::llvm::{self, Context, FileType, Module};
use crate::model;
use crate::model::sycl::constants::{self, Constants};
use crate::model::sycl::post_link::{Lowering, PostLink};
use crate::model::sycl::{
    Image, ImageError, OutputFormat, Settings, is_builtin, is_image_scoped, properties, property_sets,
};
use crate::names::demangle;
use crate::symbols::{Binding, SymbolKind};
use crate::target::spirv;
use crate::trace;

/// All that decides an image, but its parts.
struct Job<'a> {
    settings: &'a super::Settings,
    task: &'a SyclImageTask,
}

pub fn compile(
    common: &super::Settings,
    task: &SyclImageTask,
    parts: &[&[u8]],
    job_context: &JobContext,
) -> Result<Compiled> {
    let settings = &task.settings;
    let job = &Job { settings: common, task };
    let compiled = make_images(job, settings, parts).map_err(|fault| Error::compile(job_context.label, fault))?;
    for (image, stage) in compiled.sycl_images().iter().zip(["", "default."]) {
        job_context.keep(&format!("{stage}{}", settings.extension()), || image.code.to_vec())?;
        job_context.keep(&format!("{stage}prop"), || property_sets::to_text(&image.properties).into())?;
    }
    Ok(compiled)
}

fn make_images(job: &Job, settings: &Settings, parts: &[&[u8]]) -> Result<Compiled, ImageError> {
    let (options, is_spirv) = (&settings.post_link, settings.format == OutputFormat::Spirv);
    let context = Context::with_remarks(&job.settings.remarks);
    spirv::number_sync_scopes(&context)?;
    let mut module = trace::stage("join parts", || join(job, &context, parts))?;
    if is_spirv && options.spec_const != Some(Lowering::Native) && constants::are_read(&module) {
        return Err(ImageError::NeedsNativeConstants);
    }
    let constants = match options.spec_const {
        Some(lowering) => constants::lower(&mut module, lowering)?,
        None => Constants::default(),
    };
    let reads_constants = !constants.is_empty();
    let endangered = if reads_constants && is_spirv { warn_of_scoped_variables(&module) } else { Vec::new() };

    // The twin would be a second image with the variable, and the runtime would not know which the host means.
    let may_have_twin = !is_spirv || !module.symbols().into_iter().any(is_image_scoped);

    let mut compiled = Compiled::default();
    let mut images = vec![make_image(&mut compiled, job, module, Some(&constants))?];
    if reads_constants && may_have_twin && options.generate_device_image_default_spec_consts {
        let mut twin = join(job, &context, parts)?;
        constants::fold_defaults(&mut twin)?;
        images.push(make_image(&mut compiled, job, twin, None)?);
    }
    compiled.warnings = [context.take_warnings(), endangered].concat();
    compiled.remarks = context.take_remarks();
    if is_spirv {
        check_imports(&mut compiled, &images[0], options);
    }
    compiled.code = Code::SyclImages(images);
    Ok(compiled)
}

/// Linking into the first part keeps its order, by which constants are numbered.
fn join<'c>(job: &Job, context: &'c Context, parts: &[&[u8]]) -> llvm::Result<Module<'c>> {
    let mut module = context.load(parts[0])?;
    for part in &parts[1..] {
        module.link(context.load(part)?)?;
    }
    bind::bind(&mut module, &job.task.bindings);
    Ok(module)
}

/// Makes the image of `module`, and records its functions in `compiled`.
fn make_image(
    compiled: &mut Compiled,
    job: &Job,
    mut module: Module,
    constants: Option<&Constants>,
) -> llvm::Result<Image> {
    let settings = &job.task.settings;
    module.verify()?;
    let properties = properties::compute(&module, &job.task.entry_points, constants, &settings.post_link);
    compiled.functions = calls::functions(&module);
    let code = trace::stage("generate code", || emit(job, settings.format, &mut module))?;
    Ok(Image { code: code.into(), entry_points: job.task.entry_points.clone(), properties })
}

/// Each set of values of the constants is another device image to the runtime, with its own instance of these
/// variables. Splitting has already refused the programs in which the host or another kernel could miss a write.
fn warn_of_scoped_variables(module: &Module) -> Vec<String> {
    let mut warnings = Vec::new();
    for variable in module.symbols().into_iter().filter(|&value| is_image_scoped(value)) {
        let users = uses::users_of(variable);
        if users.iter().any(|&(user, usage)| user.is_function() && usage != Usage::NonEscaping) {
            warnings.push(format!(
                "`{}` has device_image_scope, and its kernels read specialization constants, so it has one instance \
                 for each set of their values: drop device_image_scope if it must keep its contents when they change",
                demangle(&variable.name())
            ));
        }
    }
    warnings
}

fn emit(job: &Job, form: OutputFormat, module: &mut Module) -> llvm::Result<Vec<u8>> {
    let (machine, pipeline) = (&job.settings.machine, &job.settings.pipeline);
    if !pipeline.is_empty() {
        let needs_guards = model::needs_optimizer_guards(module);
        spirv::with_machine(machine, |machine| machine.optimize(module, pipeline, needs_guards))?;
    }
    let file_type = match form {
        OutputFormat::Text => return Ok(module.to_text()),
        OutputFormat::Bitcode => return Ok(module.to_bitcode()),
        OutputFormat::Assembly => FileType::Assembly,
        OutputFormat::Spirv => FileType::Object,
    };
    spirv::emit(machine, module, file_type)
}

/// The backend makes an import of every call that it does not know, and the program would fail only when it runs.
fn check_imports(compiled: &mut Compiled, image: &Image, options: &PostLink) {
    let symbols = spirv::summarize(&image.code).symbols;
    for symbol in symbols.into_iter().filter(|symbol| symbol.binding == Binding::Undefined) {
        let name = demangle(&symbol.name);
        if is_builtin(&symbol.name) && symbol.kind == SymbolKind::Function {
            compiled
                .warnings
                .push(format!("LLVM's SPIR-V backend does not know `{name}`, so the runtime has to supply it"));
        } else if !options.allow_device_image_dependencies {
            compiled.imports.push(symbol.name);
        }
    }
}
