//! Makes the images of a SYCL target: the post-link step on one slice, and then SPIR-V.

use super::{Compiled, Job, Plan};
use crate::bitcode::sycl::constants::{self, Constants};
use crate::bitcode::sycl::{is_builtin, is_image_scoped, properties};
use crate::bitcode::{bind, calls, version};
use crate::error::{Error, Result};
use crate::formats::container::Model;
use crate::formats::properties::PropertySet;
use crate::inputs::Need;
use crate::llvm::{Context, FileType, Module};
use crate::names::demangle;
use crate::options::Emit;
use crate::options::sycl::{Lowering, PostLink};
use crate::session::{Session, SessionOptions};
use crate::symbols::{Binding, Kind};
use crate::target::{Family, spirv};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct SyclImage {
    pub code: Bytes,
    pub entry_points: Vec<String>,
    pub properties: Vec<PropertySet>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
enum Form {
    Text,
    Bitcode,
    Assembly,
    Spirv,
}

#[derive(Serialize)]
pub struct Settings {
    pub post_link: PostLink,
    form: Form,
}

impl Settings {
    pub(super) fn new(Job { target, options, .. }: &Job) -> Result<Self> {
        let post_link = match options.emit {
            Emit::SyclTable => options.sycl.as_given(),
            _ => options.sycl.completed(&target.triple, options.slice),
        };
        let post_link = post_link.map_err(Error::Usage)?;
        let form = match options.emit {
            Emit::SyclTable if post_link.as_text => Form::Text,
            Emit::Ll => Form::Text,
            Emit::Bc | Emit::SyclTable => Form::Bitcode,
            Emit::Ptx | Emit::Asm => Form::Assembly,
            Emit::Obj | Emit::Image => Form::Spirv,
        };
        Ok(Self { post_link, form })
    }

    pub fn extension(&self) -> &'static str {
        match self.form {
            Form::Text => "ll",
            Form::Bitcode => "bc",
            Form::Assembly => "spvasm",
            Form::Spirv => "spv",
        }
    }
}

/// Refuses SYCL for other targets, other models for SPIR-V, and what needs Intel's own backend.
pub(super) fn check(Job { target, options, inputs, .. }: &Job) -> Result<()> {
    let (is_spirv, is_table) = (target.family() == Family::Spirv, options.emit == Emit::SyclTable);
    let stays_ir = matches!(options.emit, Emit::SyclTable | Emit::Ll | Emit::Bc);
    for input in inputs.iter().filter(|input| input.need == Need::Always) {
        let triple = &input.target.triple;
        let fault = match input.model {
            Model::Sycl if !is_spirv => format!(
                "it has SYCL code for {triple}, which needs Intel's own backend: build with -fsycl-targets=spir64"
            ),
            _ if !is_spirv && is_table => {
                format!("--emit sycl-table needs SYCL code for spir64 or spirv64, and this is for {triple}")
            }
            _ if !is_spirv => continue,
            Model::OpenMp | Model::Cuda | Model::Hip => {
                format!("it has {} code for {triple}, and offlink links only SYCL for SPIR-V", input.model.name())
            }
            _ if spirv::is_ahead_of_time(target) && !stays_ir => {
                let target = format!("{triple} {}", target.processor());
                format!(
                    "it has SYCL code for the ahead-of-time target {}, which needs Intel's own backend: build for plain spir64 or spirv64",
                    target.trim_end()
                )
            }
            _ if !crate::bitcode::is_bitcode(&input.image) => format!("its SYCL code for {triple} is not LLVM bitcode"),
            _ => {
                version::check_sycl(&input.name, &input.image)?;
                continue;
            }
        };
        return Err(Error::input(&input.name, fault));
    }
    Ok(())
}

/// Enables the SPIR-V extensions that DPC++'s code needs, unless the user has chosen others.
pub(super) fn llvm_option(jobs: &[Job], session: &SessionOptions) -> Option<String> {
    let job = jobs
        .iter()
        .find(|job| job.target.family() == Family::Spirv && job.options.sycl.is_dpcpp(&job.target.triple))?;
    spirv::extension_option(&job.options.sycl)
        .filter(|_| !session.llvm_options.iter().any(|option| option.contains("spirv-ext")))
}

pub(super) fn compile(
    session: &Session,
    plan: &Plan,
    settings: &Settings,
    number: usize,
    parts: &[Bytes],
) -> Result<Compiled, String> {
    let (slice, options) = (&plan.slices[number], &settings.post_link);
    let context = Context::with_remarks(&plan.settings.remarks);
    spirv::number_sync_scopes(&context)?;
    let join = || {
        // Linking into the first part keeps its order, by which constants are numbered.
        let mut module = context.load(&parts[0])?;
        parts[1..].iter().try_for_each(|part| module.link(context.load(part)?))?;
        bind::bind(&mut module, &slice.bindings);
        Ok::<_, String>(module)
    };
    let mut compiled = Compiled::default();
    let mut finish = |mut module: Module, constants: Option<&Constants>| {
        module.verify()?;
        let properties = properties::of(&module, &slice.entry_points, constants, options);
        compiled.functions = calls::functions(&module);
        let code = session.trace.stage("generate code", || emit(plan, settings.form, &mut module))?;
        compiled.sycl_images.push(SyclImage {
            code: code.into(),
            entry_points: slice.entry_points.clone(),
            properties,
        });
        Ok::<_, String>(())
    };
    let mut module = session.trace.stage("join parts", join)?;
    if settings.form == Form::Spirv && options.spec_const != Some(Lowering::Native) && constants::are_read(&module) {
        return Err(
            "it reads a specialization constant, and in SPIR-V that needs the post-link option -spec-const=native"
                .into(),
        );
    }
    let constants =
        options.spec_const.map(|lowering| constants::lower(&mut module, lowering)).transpose()?.unwrap_or_default();
    let reads_constants = !constants.descriptors.is_empty();
    let endangered = (reads_constants && settings.form == Form::Spirv).then(|| warn_of_scoped_variables(&module));
    finish(module, Some(&constants))?;
    if reads_constants && options.generate_device_image_default_spec_consts {
        let mut twin = join()?;
        constants::fold_defaults(&mut twin)?;
        finish(twin, None)?;
    }
    (compiled.warnings, compiled.remarks) = (context.take_warnings(), context.take_remarks());
    compiled.warnings.extend(endangered.into_iter().flatten());
    if settings.form == Form::Spirv {
        check_imports(&mut compiled, options);
    }
    Ok(compiled)
}

/// Setting a constant makes the runtime build the image anew, with another copy of these variables.
fn warn_of_scoped_variables(module: &Module) -> Vec<String> {
    let scoped = module.symbols().into_iter().filter(|&value| is_image_scoped(value) && value.is_used());
    let warning = |name: String| {
        format!(
            "`{name}` has device_image_scope in an image with specialization constants, so kernels may not see what \
             the host writes to it: split by kernel, or drop that property"
        )
    };
    scoped.map(|variable| warning(demangle(&variable.name()))).collect()
}

fn emit(plan: &Plan, form: Form, module: &mut Module) -> Result<Vec<u8>, String> {
    let (machine, pipeline) = (&plan.settings.machine, &plan.settings.pipeline);
    if !pipeline.is_empty() {
        spirv::with_machine(machine, |machine| machine.optimize(module, pipeline))?;
    }
    let file_type = match form {
        Form::Text => return Ok(module.to_text()),
        Form::Bitcode => return Ok(module.to_bitcode()),
        Form::Assembly => FileType::Assembly,
        Form::Spirv => FileType::Object,
    };
    spirv::emit(machine, module, file_type)
}

/// The backend makes an import of every call that it does not know, and the program would fail only when it runs.
fn check_imports(compiled: &mut Compiled, options: &PostLink) {
    let symbols = crate::formats::spirv::summarize(&compiled.sycl_images[0].code).symbols;
    for symbol in symbols.into_iter().filter(|symbol| symbol.binding == Binding::Undefined) {
        let name = demangle(&symbol.name);
        if is_builtin(&symbol.name) && symbol.kind == Kind::Function {
            compiled
                .warnings
                .push(format!("LLVM's SPIR-V backend does not know `{name}`, so the runtime has to supply it"));
        } else if !options.allow_device_image_dependencies {
            compiled.imports.push(symbol.name);
        }
    }
}
