//! Registration with the CUDA or HIP runtime: one call for the fat binary, and one for each offload entry.

use super::Host;
use super::ir::Ir;
use super::package::Package;
use crate::error::{Error, Result};
use crate::formats::bundle;
use crate::formats::container::Model;
use crate::formats::entries::{Layout, MANAGED, SURFACE, Section, TEXTURE};
use crate::names::demangle;
use std::collections::BTreeSet;

/// LLVM 19's record does not give a managed variable's alignment. No allocator promises more than this.
const ASSUMED_MANAGED_ALIGNMENT: u32 = 256;

const MANAGED_CALL: &str = "RegisterManagedVar(ptr, ptr, ptr, ptr, i64, i32)";

/// For each class of variable: its function's signature, and the arguments after the handle.
const VARIABLE_CALLS: [(u32, &str, &str); 4] = [
    (
        0,
        "RegisterVar(ptr, ptr, ptr, ptr, i32, i64, i32, i32)",
        "ptr %address, ptr %name, ptr %name, i32 %extern, i64 %size, i32 %constant, i32 0",
    ),
    (MANAGED, MANAGED_CALL, "ptr %auxiliary, ptr %address, ptr %name, i64 %size, i32 %data"),
    (
        SURFACE,
        "RegisterSurface(ptr, ptr, ptr, ptr, i32, i32)",
        "ptr %address, ptr %name, ptr %name, i32 %data, i32 %extern",
    ),
    (
        TEXTURE,
        "RegisterTexture(ptr, ptr, ptr, ptr, i32, i32, i32)",
        "ptr %address, ptr %name, ptr %name, i32 %data, i32 %normalized, i32 %extern",
    ),
];

/// CUDA declares this one with other arguments than HIP.
const CUDA_MANAGED_CALL: (u32, &str, &str) = (
    MANAGED,
    "RegisterManagedVar(ptr, ptr, ptr, ptr, i32, i64, i32, i32)",
    "ptr %auxiliary, ptr %name, ptr %name, i32 %extern, i64 %size, i32 %constant, i32 0",
);

pub fn write<'a>(ir: &mut Ir<'a>, host: &Host, package: &'a Package) -> Result<()> {
    let (model, x) = (package.model, package.model.name());
    let (section, alignment, descriptor_section, magic) = match model {
        Model::Cuda => (".nv_fatbin", 16, ".nvFatBinSegment", 0x4662_43B1),
        _ => (".hip_fatbin", bundle::PAYLOAD_ALIGNMENT as u32, ".hipFatBinSegment", 0x4849_5046),
    };
    let fat_binary = ir.blob(&package.pieces[0].0, section, alignment);
    ir.add(&format!(
        "@{x}.descriptor = internal constant {{ i32, i32, ptr, ptr }} {{ i32 {magic}, i32 1, ptr {fat_binary}, ptr null }}, \
         section \"{descriptor_section}\", align 8\n@{x}.handle = internal global ptr null"
    ));
    ir.declare(&format!("ptr @__{x}RegisterFatBinary(ptr)"));
    ir.declare(&format!("void @__{x}UnregisterFatBinary(ptr)"));

    let mut register = format!(
        "  %handle = call ptr @__{x}RegisterFatBinary(ptr @{x}.descriptor)\n  store ptr %handle, ptr @{x}.handle"
    );
    for (number, layout) in host.layouts(model).into_iter().enumerate() {
        let (start, stop) = ir.bounds(layout.section);
        write_walk(ir, host, model, layout, &format!("{x}.walk.{number}"));
        register += &format!("\n  call void @{x}.walk.{number}(ptr %handle, ptr {start}, ptr {stop})");
    }
    register += &narrow_managed_calls(ir, host, model)?;
    if model == Model::Cuda {
        ir.declare("void @__cudaRegisterFatBinaryEnd(ptr)");
        register += "\n  call void @__cudaRegisterFatBinaryEnd(ptr %handle)";
    }
    ir.add_constructor(
        x,
        &register,
        &format!("  %handle = load ptr, ptr @{x}.handle\n  call void @__{x}UnregisterFatBinary(ptr %handle)"),
    );
    Ok(())
}

/// Writes the function that registers each record between two pointers.
fn write_walk(ir: &mut Ir, host: &Host, model: Model, layout: Layout, function: &str) {
    let x = model.name();
    let fields: &[(&str, &str, u32)] = if layout.wide {
        &[
            ("model", "i16", 10),
            ("flags", "i32", 12),
            ("address", "ptr", 16),
            ("name", "ptr", 24),
            ("size", "i64", 32),
            ("data", "i32", 40),
            ("auxiliary", "ptr", 48),
        ]
    } else {
        &[("address", "ptr", 0), ("name", "ptr", 8), ("size", "i64", 16), ("flags", "i32", 24), ("data", "i32", 28)]
    };
    let mut reads = String::new();
    for (name, kind, offset) in fields {
        reads += &format!(
            "  %{name}.at = getelementptr i8, ptr %record, i64 {offset}\n  %{name} = load {kind}, ptr %{name}.at, align 1\n"
        );
    }
    for (name, bit) in [("extern", 3), ("constant", 4), ("normalized", 5)] {
        reads += &format!("  %{name}.low = lshr i32 %flags, {bit}\n  %{name} = and i32 %{name}.low, 1\n");
    }
    // A linker may pad between the records of two objects, and the shared section holds other models' too.
    let is_ours = match layout.section {
        Section::Shared => format!("icmp eq i16 %model, {}", model.number(22)),
        Section::Own(_) => "icmp ne ptr %name, null".to_owned(),
    };

    // CUDA 12 no longer exports the calls for surfaces and textures, so name none that is not needed.
    let is_present = |class| host.entries_of(model).any(|(_, entry)| entry.layout == layout && entry.is(class));
    let (mut cases, mut blocks) = (String::new(), String::new());
    for call in VARIABLE_CALLS
        .into_iter()
        .filter(|&(class, ..)| class == 0 || is_present(class) && (class != MANAGED || layout.wide))
    {
        let (class, signature, arguments) =
            if (model, call.0) == (Model::Cuda, MANAGED) { CUDA_MANAGED_CALL } else { call };
        ir.declare(&format!("void @__{x}{signature}"));
        let callee = signature.split('(').next().unwrap_or_default();
        cases += &format!(" i32 {class}, label %class{class}");
        blocks += &format!("class{class}:\n  call void @__{x}{callee}(ptr %handle, {arguments})\n  br label %next\n");
    }
    ir.declare(&format!("i32 @__{x}RegisterFunction(ptr, ptr, ptr, ptr, i32, ptr, ptr, ptr, ptr, ptr)"));
    let record_size = layout.record_size();
    ir.add(&format!(
        "define internal void @{function}(ptr %handle, ptr %start, ptr %stop) uwtable section \".text.startup\" {{
entry:
  br label %test
test:
  %record = phi ptr [ %start, %entry ], [ %following, %next ]
  %more = icmp ult ptr %record, %stop
  br i1 %more, label %read, label %done
read:
{reads}  %is.ours = {is_ours}
  br i1 %is.ours, label %ours, label %next
ours:
  %is.kernel = icmp eq i64 %size, 0
  br i1 %is.kernel, label %kernel, label %variable
kernel:
  call i32 @__{x}RegisterFunction(ptr %handle, ptr %address, ptr %name, ptr %name, i32 -1, ptr null, ptr null, ptr null, ptr null, ptr null)
  br label %next
variable:
  %class = and i32 %flags, 7
  switch i32 %class, label %next [{cases} ]
{blocks}next:
  %following = getelementptr i8, ptr %record, i64 {record_size}
  br label %test
done:
  ret void
}}"
    ));
}

/// LLVM 19's record of a managed variable lacks the pointer that the runtime fills in. That pointer has the
/// variable's name, so it can be reached unless the variable is static.
fn narrow_managed_calls(ir: &mut Ir, host: &Host, model: Model) -> Result<String> {
    let mut calls = String::new();
    let mut seen = BTreeSet::new();
    for (object, entry) in
        host.entries_of(model).filter(|(_, entry)| entry.is(MANAGED) && !entry.layout.wide && seen.insert(&entry.name))
    {
        let symbols = [entry.name.clone(), format!("{}.managed", entry.name)];
        let defined = &object.symbols()?.defined;
        if model != Model::Hip || !symbols.iter().all(|symbol| defined.contains(symbol)) {
            let name = demangle(entry.name.split(".static.").next().unwrap_or_default());
            let cause = format!(
                "the managed variable `{name}` cannot be registered, since clang 19 leaves its host pointer out of reach: remove `static`, or compile with clang 22"
            );
            return Err(Error::input(&object.name, cause));
        }
        let [pointer, value] = symbols.map(|symbol| ir.external(&symbol));
        let name = ir.c_string(&entry.name);
        ir.declare(&format!("void @__hip{MANAGED_CALL}"));
        calls += &format!(
            "\n  call void @__hipRegisterManagedVar(ptr %handle, ptr {pointer}, ptr {value}, ptr {name}, i64 {}, i32 {ASSUMED_MANAGED_ALIGNMENT})",
            entry.size
        );
    }
    Ok(calls)
}
