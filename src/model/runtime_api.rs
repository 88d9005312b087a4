//! What CUDA and HIP share. Each runtime takes one call for the fat binary, and one for each offload entry.

use super::ir::Ir;
use super::{FileScope, Host, Model, Package, Record, UnstablePart, cuda};
use crate::error::{Error, Result};
use crate::formats::entries::{Field, Layout, MANAGED, SURFACE, Scalar, Section, TEXTURE};
use crate::names::demangle;
use std::collections::BTreeSet;

/// clang ends the name of a static kernel or variable with one of these and a hash of its file.
const FILE_HASH_MARKS: [&str; 4] = [".intern.", "__intern__", ".static.", "__static__"];
/// Each file of HIP defines a variable whose name is this and that hash.
const FILE_MARKER: &str = "__hip_cuid_";
/// A shorter number after one of those marks is part of a name that the user chose.
const SHORTEST_FILE_HASH: usize = 10;
/// Only these first digits of the hash are ever changed. In an ELF string table, the last digits of one name may also
/// serve as the whole of another, such as `add`.
const CHANGEABLE_DIGITS: usize = 6;

/// LLVM 19's record does not give a managed variable's alignment. No allocator promises more than this.
const ASSUMED_MANAGED_ALIGNMENT: u32 = 256;

/// The names of its functions start with two underscores and the model's name.
pub struct RuntimeApi {
    pub model: Model,
    pub package_section: &'static str,
    pub package_alignment: u32,
    pub descriptor_section: &'static str,
    pub descriptor_magic: u32,
    pub managed_call: VariableCall,
    /// The host's pointer to a managed variable has the variable's name, so it can be reached without a record.
    pub names_managed_pointers: bool,
    /// Takes the handle, after all entries.
    pub closing_call: Option<&'static str>,
}

/// The call that registers one class of variable.
#[derive(Clone, Copy)]
pub struct VariableCall {
    pub signature: &'static str,
    /// Those after the handle.
    pub arguments: &'static str,
}

const PLAIN_CALL: VariableCall = VariableCall {
    signature: "RegisterVar(ptr, ptr, ptr, ptr, i32, i64, i32, i32)",
    arguments: "ptr %address, ptr %name, ptr %name, i32 %extern, i64 %size, i32 %constant, i32 0",
};
const SURFACE_CALL: VariableCall = VariableCall {
    signature: "RegisterSurface(ptr, ptr, ptr, ptr, i32, i32)",
    arguments: "ptr %address, ptr %name, ptr %name, i32 %data, i32 %extern",
};
const TEXTURE_CALL: VariableCall = VariableCall {
    signature: "RegisterTexture(ptr, ptr, ptr, ptr, i32, i32, i32)",
    arguments: "ptr %address, ptr %name, ptr %name, i32 %data, i32 %normalized, i32 %extern",
};

/// Whether `variable` is the array by which clang keeps the kernels and variables that only host code uses.
pub fn lists_what_the_host_uses(variable: &str) -> bool {
    variable == "__clang_gpu_used_external"
}

pub fn without_file_hash(symbol: &str) -> &str {
    FILE_HASH_MARKS.iter().find_map(|mark| symbol.split_once(mark)).map_or(symbol, |(name, _)| name)
}

/// The hash is one number. Where clang was given no ID for the file, it is two: the inode, and a hash of the macros.
pub fn unstable_parts(symbol: &str) -> Vec<UnstablePart<'_>> {
    let start = FILE_HASH_MARKS.iter().chain([&FILE_MARKER]).find_map(|mark| Some(symbol.rfind(mark)? + mark.len()));
    let number_at = |at: usize| {
        let end = symbol.len() - symbol[at..].trim_start_matches(|c: char| c.is_ascii_hexdigit()).len();
        (end > at).then_some(UnstablePart { subject: &symbol[start?..end], place: at..end, lasting: "" })
    };
    let Some(first) = start.and_then(number_at) else { return Vec::new() };
    let second = symbol[first.place.end..].starts_with('_').then(|| number_at(first.place.end + 1)).flatten();
    [first].into_iter().chain(second).collect()
}

pub fn is_file_marker(symbol: &str) -> bool {
    symbol.starts_with(FILE_MARKER)
}

/// Whether `image` is worth opening for static kernels and variables. Names are plain bytes in bitcode and in ELF.
pub fn may_define_statics(image: &[u8]) -> bool {
    FILE_HASH_MARKS.iter().any(|mark| memchr::memmem::find(image, mark.as_bytes()).is_some())
}

/// The hash in `symbol`, with the mark before it.
pub fn file_scope(symbol: &str) -> Option<FileScope<'_>> {
    let parts = unstable_parts(symbol);
    let hash = parts.first()?.place.start..parts.last()?.place.end;
    if hash.len() < SHORTEST_FILE_HASH {
        return None;
    }
    let mark = FILE_HASH_MARKS.iter().chain([&FILE_MARKER]).find(|&mark| symbol[..hash.start].ends_with(mark))?;
    Some(FileScope { text: &symbol[hash.start - mark.len()..hash.end], id: mark.len()..mark.len() + CHANGEABLE_DIGITS })
}

impl RuntimeApi {
    pub fn register<'a>(&self, ir: &mut Ir<'a>, host: &Host, package: &'a Package) -> Result<()> {
        let (x, Self { descriptor_section, descriptor_magic, .. }) = (self.model.name(), self);
        let fat_binary = ir.blob(&package.pieces[0].0, self.package_section, self.package_alignment);
        ir.add(&format!(
            "@{x}.descriptor = internal constant {{ i32, i32, ptr, ptr }} \
             {{ i32 {descriptor_magic}, i32 1, ptr {fat_binary}, ptr null }}, \
             section \"{descriptor_section}\", align 8\n@{x}.handle = internal global ptr null"
        ));
        ir.declare(&format!("ptr @__{x}RegisterFatBinary(ptr)"));
        ir.declare(&format!("void @__{x}UnregisterFatBinary(ptr)"));

        let mut register = format!(
            "  %handle = call ptr @__{x}RegisterFatBinary(ptr @{x}.descriptor)\n  store ptr %handle, ptr @{x}.handle"
        );
        for (number, layout) in host.layouts(self.model).into_iter().enumerate() {
            let (start, stop) = ir.bounds(layout.section);
            self.write_walk(ir, host, layout, &format!("{x}.walk.{number}"));
            register += &format!("\n  call void @{x}.walk.{number}(ptr %handle, ptr {start}, ptr {stop})");
        }
        register += &self.narrow_managed_calls(ir, host)?;
        let awaiting = (!package.awaited_modules.is_empty()).then(|| cuda::await_modules(ir, &package.awaited_modules));
        register.extend(awaiting.iter().map(|(calls, _)| calls.as_str()));
        if let Some(closing_call) = self.closing_call {
            ir.declare(&format!("void @__{x}{closing_call}(ptr)"));
            register += &format!("\n  call void @__{x}{closing_call}(ptr %handle)");
        }
        let unregister =
            format!("  %handle = load ptr, ptr @{x}.handle\n  call void @__{x}UnregisterFatBinary(ptr %handle)");
        ir.define_registration(x, &register, &unregister);
        ir.call_at_start(awaiting.map_or(&format!("@{x}.register"), |(_, constructor)| constructor));
        Ok(())
    }

    /// By class. CUDA 12 no longer exports the calls for surfaces and textures, so none is named that is not needed.
    fn variable_calls(&self, host: &Host, layout: Layout) -> Vec<(u32, VariableCall)> {
        let is_present =
            |class| host.records_of(self.model).any(|record| record.entry.layout == layout && record.entry.is(class));
        let special = [(MANAGED, self.managed_call), (SURFACE, SURFACE_CALL), (TEXTURE, TEXTURE_CALL)];
        let needed = special.into_iter().filter(|&(class, _)| is_present(class) && (class != MANAGED || layout.wide));
        std::iter::once((0, PLAIN_CALL)).chain(needed).collect()
    }

    /// Writes the function that registers each record between two pointers.
    fn write_walk(&self, ir: &mut Ir, host: &Host, layout: Layout, function: &str) {
        let (x, reads, record_size) = (self.model.name(), read_record(layout), layout.record_size());
        // A linker may pad between the records of two objects, and the shared section holds other models' too.
        let is_ours = match layout.section {
            Section::Shared => format!("icmp eq i16 %model, {}", self.model.number()),
            Section::Own(_) => "icmp ne ptr %name, null".to_owned(),
        };
        let (mut cases, mut blocks) = (String::new(), String::new());
        for (class, VariableCall { signature, arguments }) in self.variable_calls(host, layout) {
            ir.declare(&format!("void @__{x}{signature}"));
            let callee = signature.split('(').next().unwrap_or_default();
            cases += &format!(" i32 {class}, label %class{class}");
            blocks +=
                &format!("class{class}:\n  call void @__{x}{callee}(ptr %handle, {arguments})\n  br label %next\n");
        }
        ir.declare(&format!("i32 @__{x}RegisterFunction(ptr, ptr, ptr, ptr, i32, ptr, ptr, ptr, ptr, ptr)"));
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

    /// A narrow record of a managed variable lacks the pointer that the runtime fills in. Where that has the
    /// variable's name, it can be reached unless the variable is static.
    fn narrow_managed_calls(&self, ir: &mut Ir, host: &Host) -> Result<String> {
        let (x, mut calls, mut seen) = (self.model.name(), String::new(), BTreeSet::new());
        for Record { entry, file, defined } in host.records_of(self.model) {
            if !entry.is(MANAGED) || entry.layout.wide || !seen.insert(&entry.name) {
                continue;
            }
            let symbols = [entry.name.clone(), format!("{}.managed", entry.name)];
            if !self.names_managed_pointers || !symbols.iter().all(|symbol| defined.contains(symbol)) {
                let name = demangle(entry.name.split(".static.").next().unwrap_or_default());
                let cause = format!(
                    "the managed variable `{name}` cannot be registered, since clang 19 leaves its host pointer out \
                     of reach: remove `static`, or compile with clang 22"
                );
                return Err(Error::input(file, cause));
            }
            let [pointer, value] = symbols.map(|symbol| ir.external(&symbol));
            let (name, size) = (ir.c_string(&entry.name), entry.size);
            ir.declare(&format!("void @__{x}{}", self.managed_call.signature));
            calls += &format!(
                "\n  call void @__{x}RegisterManagedVar(ptr %handle, ptr {pointer}, ptr {value}, ptr {name}, \
                 i64 {size}, i32 {ASSUMED_MANAGED_ALIGNMENT})"
            );
        }
        Ok(calls)
    }
}

/// Instructions that load the fields of `%record`, and then its flags one by one.
fn read_record(layout: Layout) -> String {
    let mut reads = String::new();
    for &(field, scalar) in layout.fields() {
        let (name, scalar) = match field {
            Field::Reserved | Field::Version => continue,
            Field::Model => ("model", scalar),
            Field::Flags => ("flags", scalar),
            Field::Address => ("address", scalar),
            Field::Name => ("name", scalar),
            Field::Size => ("size", scalar),
            // The runtime takes only its low half.
            Field::Data => ("data", Scalar::Integer { bits: 32 }),
            Field::Auxiliary => ("auxiliary", scalar),
        };
        let offset = layout.offset(field).expect("the layout has its own fields");
        reads += &format!("  %{name}.at = getelementptr i8, ptr %record, i64 {offset}\n");
        reads += &format!("  %{name} = load {scalar}, ptr %{name}.at, align 1\n");
    }
    for (name, bit) in [("extern", 3), ("constant", 4), ("normalized", 5)] {
        reads += &format!("  %{name}.low = lshr i32 %flags, {bit}\n  %{name} = and i32 %{name}.low, 1\n");
    }
    reads
}
