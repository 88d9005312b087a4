//! Writes the IR that registers a fat binary with the runtime of CUDA or HIP.
//!
//! Both runtimes take one call for the fat binary, which returns a handle, and then one call for each *offload entry*:
//! the record by which a host object pairs a kernel or variable with its device name. The host linker gathers the
//! entries in a section, so the generated code loops over that section when the program starts.

use crate::error::{Error, Result};
use crate::formats::entries::{EntrySection, Field, Layout, MANAGED, SURFACE, Scalar, TEXTURE};
use crate::model::ir::{Bounds, IrWriter};
use crate::model::{Host, HostEntry, Model, cuda, dropped_kernels};
use crate::names::demangle;
use std::collections::BTreeSet;

/// The alignment in bytes to ask for when a managed variable's entry gives none, as in LLVM 19. No allocator guarantees
/// more than this.
const ASSUMED_MANAGED_ALIGNMENT: u32 = 256;

/// The class of an ordinary device variable. The low three bits of an entry's flags hold the class, which is this,
/// [`MANAGED`], [`SURFACE`] or [`TEXTURE`].
const PLAIN: u32 = 0;

/// Describes the registration functions of one runtime.
///
/// The name of each function starts with two underscores and the name of the programming model, as in
/// `__hipRegisterVar`. The fields leave that prefix out.
pub struct RuntimeApi {
    pub model: Model,
    pub fat_binary_section: &'static str,
    pub fat_binary_alignment: u32,
    /// The section of the descriptor, which is the small record that points to the fat binary.
    pub descriptor_section: &'static str,
    /// The first field of the descriptor, by which the runtime recognizes it.
    pub descriptor_magic: u32,
    /// The call that registers a `__managed__` variable.
    pub managed_call: VariableCall,
    /// Whether the host's pointer to a managed variable is a symbol with the variable's name. If so, a managed variable
    /// can be registered even though its entry, as in LLVM 19, lacks the pointer. If not, such an entry is an error.
    pub names_managed_pointers: bool,
    /// The function to call with the handle, after all entries are registered.
    pub closing_call: Option<&'static str>,
}

/// The call that registers one class of variable.
#[derive(Clone, Copy)]
pub struct VariableCall {
    /// The function's name and parameter types.
    pub signature: &'static str,
    /// The arguments that follow the handle, in terms of the values that [`load_entry`] defines.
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

impl RuntimeApi {
    /// Adds `fat_binary` to the module, with a constructor that registers it and all the model's offload entries.
    ///
    /// `nvcc_modules` are the module IDs of the `nvcc -dc` objects whose code is in the fat binary. If there are any,
    /// registration waits until the constructors of those objects have run.
    pub fn register<'a>(
        &self,
        ir: &mut IrWriter<'a>,
        host: &Host,
        fat_binary: &'a [u8],
        nvcc_modules: &BTreeSet<String>,
    ) -> Result<()> {
        let model = self.model.name();
        let Self { descriptor_section, descriptor_magic, .. } = self;

        // The fields of the descriptor are the magic number, the version 1, the fat binary, and an unused pointer.
        let blob = ir.add_blob(fat_binary, self.fat_binary_section, self.fat_binary_alignment);
        ir.add(&format!(
            "@{model}.descriptor = internal constant {{ i32, i32, ptr, ptr }} \
             {{ i32 {descriptor_magic}, i32 1, ptr {blob}, ptr null }}, \
             section \"{descriptor_section}\", align 8\n@{model}.handle = internal global ptr null"
        ));
        ir.declare_function(&format!("ptr @__{model}RegisterFatBinary(ptr)"));
        ir.declare_function(&format!("void @__{model}UnregisterFatBinary(ptr)"));

        let mut register = format!(
            "  %handle = call ptr @__{model}RegisterFatBinary(ptr @{model}.descriptor)\n  \
             store ptr %handle, ptr @{model}.handle"
        );
        let is_dropped = dropped_kernels::define_test(ir, host, self.model);
        for (index, layout) in host.layouts(self.model).into_iter().enumerate() {
            let Bounds { start, end } = ir.section_bounds(layout.section);
            let function = format!("{model}.walk.{index}");
            self.define_entry_loop(ir, host, layout, &function, is_dropped.as_deref());
            register += &format!("\n  call void @{function}(ptr %handle, ptr {start}, ptr {end})");
        }
        register += &self.register_managed_by_name(ir, host)?;
        if !nvcc_modules.is_empty() {
            register += &cuda::define_nvcc_registration(ir, nvcc_modules);
        }
        if let Some(closing_call) = self.closing_call {
            ir.declare_function(&format!("void @__{model}{closing_call}(ptr)"));
            register += &format!("\n  call void @__{model}{closing_call}(ptr %handle)");
        }

        let unregister = format!(
            "  %handle = load ptr, ptr @{model}.handle\n  call void @__{model}UnregisterFatBinary(ptr %handle)"
        );
        let register_function = ir.define_registration(model, &register, &unregister);
        ir.add_constructor(if nvcc_modules.is_empty() { &register_function } else { cuda::COUNTDOWN_FUNCTION });
        Ok(())
    }

    /// Returns each class of variable that the entries with `layout` need registered, with the call for that class.
    ///
    /// CUDA 12 no longer exports the calls for surfaces and textures, so a call that no entry needs is left out.
    fn variable_calls(&self, host: &Host, layout: Layout) -> Vec<(u32, VariableCall)> {
        let is_present = |class| {
            host.entries_of(self.model)
                .any(|HostEntry { entry, .. }| entry.layout == layout && entry.is_variable_of_class(class))
        };

        let mut calls = vec![(PLAIN, PLAIN_CALL)];
        // Only the wide entries of LLVM 20 and later hold a managed variable's host pointer. For the narrow ones, see
        // `register_managed_by_name`.
        if layout.wide && is_present(MANAGED) {
            calls.push((MANAGED, self.managed_call));
        }
        if is_present(SURFACE) {
            calls.push((SURFACE, SURFACE_CALL));
        }
        if is_present(TEXTURE) {
            calls.push((TEXTURE, TEXTURE_CALL));
        }
        calls
    }

    /// Defines `function`, which takes a handle and two pointers, and registers each entry between the pointers.
    ///
    /// An entry whose size is 0 is a kernel. Any other is a variable, whose class is `flags & 7`. `is_dropped` is the
    /// function that recognizes the kernels to skip, if there are any.
    fn define_entry_loop(
        &self,
        ir: &mut IrWriter,
        host: &Host,
        layout: Layout,
        function: &str,
        is_dropped: Option<&str>,
    ) {
        let test_name = dropped_kernels::call_test(is_dropped);
        let model = self.model.name();
        let loads = load_entry(layout);
        let entry_size = layout.record_size();
        // The loop must skip two kinds of record. One is the zeros with which a linker may pad between the entries of
        // two objects. The other is the entries of other programming models, in the section that all models share.
        let is_ours = match layout.section {
            EntrySection::Shared => format!("icmp eq i16 %model, {}", self.model.number()),
            EntrySection::PerModel(_) => "icmp ne ptr %name, null".to_owned(),
        };

        let mut cases = String::new();
        let mut blocks = String::new();
        for (class, VariableCall { signature, arguments }) in self.variable_calls(host, layout) {
            ir.declare_function(&format!("void @__{model}{signature}"));
            let callee = signature.split('(').next().unwrap_or_default();
            cases += &format!(" i32 {class}, label %class{class}");
            blocks +=
                &format!("class{class}:\n  call void @__{model}{callee}(ptr %handle, {arguments})\n  br label %next\n");
        }

        ir.declare_function(&format!(
            "i32 @__{model}RegisterFunction(ptr, ptr, ptr, ptr, i32, ptr, ptr, ptr, ptr, ptr)"
        ));
        ir.add(&format!(
            "define internal void @{function}(ptr %handle, ptr %start, ptr %stop) #0 section \".text.startup\" {{
entry:
  br label %test
test:
  %record = phi ptr [ %start, %entry ], [ %following, %next ]
  %more = icmp ult ptr %record, %stop
  br i1 %more, label %read, label %done
read:
{loads}  %is.ours = {is_ours}
  br i1 %is.ours, label %ours, label %next
ours:
  %is.kernel = icmp eq i64 %size, 0
  br i1 %is.kernel, label %kernel, label %variable
kernel:
  {test_name}
  br i1 %is.dropped, label %next, label %kept
kept:
  call i32 @__{model}RegisterFunction(ptr %handle, ptr %address, ptr %name, ptr %name, i32 -1, ptr null, ptr null, ptr null, ptr null, ptr null)
  br label %next
variable:
  %class = and i32 %flags, 7
  switch i32 %class, label %next [{cases} ]
{blocks}next:
  %following = getelementptr i8, ptr %record, i64 {entry_size}
  br label %test
done:
  ret void
}}"
        ));
    }

    /// Returns the instructions that register the managed variables whose entries have LLVM 19's narrow layout.
    ///
    /// Such an entry lacks the host pointer that the runtime fills in. If that pointer is a global symbol with the
    /// variable's name, the registration module can refer to the pointer directly. The pointer of a static variable is
    /// not global. Any other case is an error.
    fn register_managed_by_name(&self, ir: &mut IrWriter, host: &Host) -> Result<String> {
        let model = self.model.name();
        let mut calls = String::new();
        let mut seen = BTreeSet::new();
        for HostEntry { entry, file, defined, .. } in host.entries_of(self.model) {
            if !entry.is_variable_of_class(MANAGED) || entry.layout.wide {
                continue;
            }
            if !seen.insert(&entry.name) {
                continue;
            }

            let value_symbol = format!("{}.managed", entry.name);
            if !self.names_managed_pointers || !defined.contains(&entry.name) || !defined.contains(&value_symbol) {
                let name = demangle(entry.name.split(".static.").next().unwrap_or_default());
                let cause = format!(
                    "the managed variable `{name}` cannot be registered, since clang 19 leaves its host pointer out \
                     of reach: remove `static`, or compile with clang 22"
                );
                return Err(Error::input(file, cause));
            }

            let pointer = ir.declare_host_variable(&entry.name);
            let value = ir.declare_host_variable(&value_symbol);
            let name = ir.add_c_string(&entry.name);
            ir.declare_function(&format!("void @__{model}{}", self.managed_call.signature));
            calls += &format!(
                "\n  call void @__{model}RegisterManagedVar(ptr %handle, ptr {pointer}, ptr {value}, ptr {name}, \
                 i64 {}, i32 {ASSUMED_MANAGED_ALIGNMENT})",
                entry.size
            );
        }
        Ok(calls)
    }
}

/// Returns the instructions that load each field of the entry at `%record`, and split its flags into single bits.
fn load_entry(layout: Layout) -> String {
    let mut loads = String::new();
    for &(field, scalar) in layout.fields() {
        let name = match field {
            Field::Reserved | Field::Version => continue,
            Field::Model => "model",
            Field::Flags => "flags",
            Field::Address => "address",
            Field::Name => "name",
            Field::Size => "size",
            Field::Data => "data",
            Field::Auxiliary => "auxiliary",
        };
        // The runtime takes only the low 32 bits of the data field.
        let scalar = if field == Field::Data { Scalar::Integer { bits: 32 } } else { scalar };
        let offset = layout.offset(field).expect("the layout has its own fields");
        loads += &format!("  %{name}.at = getelementptr i8, ptr %record, i64 {offset}\n");
        loads += &format!("  %{name} = load {scalar}, ptr %{name}.at, align 1\n");
    }

    // Bits 0 to 2 of the flags are the variable's class, and these three flags follow.
    for (name, bit) in [("extern", 3), ("constant", 4), ("normalized", 5)] {
        loads += &format!("  %{name}.low = lshr i32 %flags, {bit}\n  %{name} = and i32 %{name}.low, 1\n");
    }
    loads
}
