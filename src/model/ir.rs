//! Builds the textual IR of the registration module: the host code that hands device images to their runtimes.
//!
//! This file has the code that all programming models (OpenMP, CUDA, HIP and SYCL) share. A method that adds a global
//! returns its name with the `@`, ready to be used as an operand. An *offload entry* is the record by which a host
//! object names a kernel or a device variable.
//!
//! Each function definition must have the attribute group `#0`, which protects its code as the module's flags claim.

use super::Host;
use super::package::WrappedImage;
use crate::formats::entries::EntrySection;
use crate::formats::host::{OFFLOAD_SECTION, RELOCATABLE_SECTION};
use std::collections::BTreeSet;

/// The priority of a constructor that runs before ordinary constructors, which may launch kernels.
const CONSTRUCTOR_PRIORITY: u32 = 101;
/// The priority that runs a constructor before all other constructors, and a destructor after all other destructors.
const OUTERMOST_PRIORITY: u32 = 1;

/// A finished registration module.
pub struct RegistrationModule<'a> {
    pub text: String,
    /// The images, which `text` only declares.
    pub blobs: Vec<Blob<'a>>,
}

/// Data that is too large to write as IR text. The text only declares the global `name`. After the text is parsed, that
/// declaration is replaced by a definition that holds `bytes`.
pub struct Blob<'a> {
    pub name: String,
    pub bytes: &'a [u8],
    pub section: &'static str,
    pub alignment: u32,
}

/// Two constants of type `ptr` that delimit some memory. `end` points just past it.
pub struct Bounds {
    pub start: String,
    pub end: String,
}

/// A registration module that is being written.
pub struct IrWriter<'a> {
    text: String,
    /// Lines that several callers may ask for, and that the module may have only once.
    declarations: BTreeSet<String>,
    /// The elements of `llvm.global_ctors`.
    constructors: Vec<String>,
    /// The elements of `llvm.global_dtors`.
    destructors: Vec<String>,
    /// How many private constants have been added. The count gives each a name of its own.
    constant_count: usize,
    /// The globals in `llvm.used`.
    used: BTreeSet<String>,
    blobs: Vec<Blob<'a>>,
    is_coff: bool,
    section_suffix: String,
}

/// Returns `text` in quotes, escaped so that it is a valid IR string or name whatever it holds.
pub fn quote(text: impl AsRef<[u8]>) -> String {
    let mut quoted = String::from('"');
    for &byte in text.as_ref() {
        if byte.is_ascii_graphic() && byte != b'"' && byte != b'\\' {
            quoted.push(char::from(byte));
        } else {
            quoted += &format!("\\{byte:02X}");
        }
    }
    quoted.push('"');
    quoted
}

/// Returns an element of `llvm.global_ctors` or `llvm.global_dtors`.
fn structor(priority: u32, function: &str) -> String {
    format!("{{ i32, ptr, ptr }} {{ i32 {priority}, ptr {function}, ptr null }}")
}

impl<'a> IrWriter<'a> {
    pub fn new(host: &Host) -> Self {
        let mut ir = Self {
            text: format!("target triple = {}\n", quote(host.triple)),
            declarations: BTreeSet::from(["declare i32 @atexit(ptr)".to_owned()]),
            constructors: Vec::new(),
            destructors: Vec::new(),
            constant_count: 0,
            used: BTreeSet::new(),
            blobs: Vec::new(),
            is_coff: host.is_coff(),
            section_suffix: host.section_suffix.unwrap_or_default().to_owned(),
        };
        ir.add_protections(host);
        if host.gc_sections && !ir.is_coff {
            ir.retain_offload_entries(host);
        }
        ir
    }

    /// Defines the attribute group `#0` and the module flags, with the control-flow protections of the `host`.
    fn add_protections(&mut self, host: &Host) {
        let mut attributes = vec!["uwtable"];
        let mut flags = Vec::new();
        for (index, protection) in host.protections.iter().enumerate() {
            attributes.push(protection.function_attribute);
            // The first operand is the behavior `Min`, which clang gives these flags too.
            self.add(&format!("!{index} = !{{i32 8, !{}, i32 1}}", quote(protection.module_flag)));
            flags.push(format!("!{index}"));
        }
        self.add(&format!("attributes #0 = {{ {} }}", attributes.join(" ").trim_end()));
        if !flags.is_empty() {
            self.add(&format!("!llvm.module.flags = !{{{}}}", flags.join(", ")));
        }
    }

    /// Keeps the offload entries from being garbage-collected, by referring to one in each object.
    ///
    /// lld does not count a reference to the bounds of a section as a use of that section.
    fn retain_offload_entries(&mut self, host: &Host) {
        let symbols: BTreeSet<&String> =
            host.entries.iter().filter_map(|host_entry| host_entry.entry.symbol.as_ref()).collect();
        let mut pointers = Vec::new();
        for symbol in symbols {
            pointers.push(format!("ptr {}", self.declare_host_variable(symbol)));
        }

        self.add(&format!("@entries.kept = internal constant [{} x ptr] [{}]", pointers.len(), pointers.join(", ")));
        self.used.insert("@entries.kept".to_owned());
    }

    /// Appends `lines` of IR to the module.
    pub fn add(&mut self, lines: &str) {
        self.text += lines;
        self.text.push('\n');
    }

    /// Declares a function, given as in `void @f(ptr)`. Declaring it again has no effect.
    pub fn declare_function(&mut self, declaration: &str) {
        self.declarations.insert(format!("declare {declaration}"));
    }

    /// Declares the variable `symbol` of the host program, and returns its name.
    pub fn declare_host_variable(&mut self, symbol: &str) -> String {
        let name = format!("@{}", quote(symbol));
        let linkage = if self.is_coff { "external" } else { "extern_weak" };
        self.declarations.insert(format!("{name} = {linkage} global i8"));
        name
    }

    /// Makes the host linker extract the archive member that defines `symbol`.
    pub fn force_extraction(&mut self, symbol: &str) {
        let pointer = self.add_constant(&format!("ptr @{}", quote(symbol)));
        self.declarations.insert(format!("@{} = external global i8", quote(symbol)));
        self.used.insert(pointer);
    }

    /// Adds a private constant, given as in `i32 7`, and returns its name.
    pub fn add_constant(&mut self, typed_value: &str) -> String {
        self.constant_count += 1;
        let name = format!("@constant.{}", self.constant_count);
        self.add(&format!("{name} = private constant {typed_value}, align 8"));
        name
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) -> String {
        self.add_constant(&format!("[{} x i8] c{}", bytes.len(), quote(bytes)))
    }

    pub fn add_c_string(&mut self, text: &str) -> String {
        self.add_bytes(format!("{text}\0").as_bytes())
    }

    /// Adds an offload container of linked images, and returns its name.
    pub fn add_container(&mut self, host: &Host, container: &'a [u8]) -> String {
        // Only a `-r` link has a suffix. Its images go into another section, so that a later link does not take them
        // for device code that is still to be linked.
        let section = if host.section_suffix.is_some() { RELOCATABLE_SECTION } else { OFFLOAD_SECTION };
        self.add_blob(container, section, 8)
    }

    /// Adds an image in its offload container, and returns the bounds of the image inside the container.
    pub fn add_wrapped_image(&mut self, host: &Host, wrapped: &'a WrappedImage) -> Bounds {
        let blob = self.add_container(host, &wrapped.container);
        Bounds {
            start: format!("getelementptr (i8, ptr {blob}, i64 {})", wrapped.image.start),
            end: format!("getelementptr (i8, ptr {blob}, i64 {})", wrapped.image.end),
        }
    }

    /// Adds `bytes` as a [`Blob`], and returns its name.
    pub fn add_blob(&mut self, bytes: &'a [u8], section: &'static str, alignment: u32) -> String {
        let name = format!("image.{}", self.blobs.len());
        self.add(&format!("@{name} = external constant i8 ; {} bytes in section {section}", bytes.len()));
        self.blobs.push(Blob { name: name.clone(), bytes, section, alignment });
        format!("@{name}")
    }

    /// Returns the bounds of all the offload entries that the host linker gathers in `section`.
    pub fn section_bounds(&mut self, section: EntrySection) -> Bounds {
        let section = format!("{}{}", section.name(), self.section_suffix);
        let start = format!("@__start_{section}");
        let end = format!("@__stop_{section}");

        let lines = if self.is_coff {
            // The entries are in `$OE`, which the linker sorts between these two.
            format!(
                "{start} = internal constant [0 x i8] zeroinitializer, section \"{section}$OA\", align 8\n\
                 {end} = internal constant [0 x i8] zeroinitializer, section \"{section}$OZ\", align 8"
            )
        } else {
            // The linker defines the bounds only of a section that exists, so the module adds an empty variable to it.
            self.used.insert(format!("@{section}.first"));
            format!(
                "{start} = external hidden global [0 x i8]\n{end} = external hidden global [0 x i8]\n\
                 @{section}.first = internal global [0 x i8] zeroinitializer, section \"{section}\", align 8"
            )
        };
        self.declarations.insert(lines);
        Bounds { start, end }
    }

    /// Defines `@<model>.register` and `@<model>.unregister` with the given bodies, and returns the name of the first.
    ///
    /// Each body ends in a block with no terminator. The caller must arrange for `register` to be called.
    ///
    /// `unregister` must run before the runtime's own exit handlers. So it is not made a destructor: `register` passes
    /// it to `atexit` as its last step.
    pub fn define_registration(&mut self, model: &str, register: &str, unregister: &str) -> String {
        self.add(&format!(
            "define internal void @{model}.register() #0 section \".text.startup\" {{\n{register}\n  \
             call i32 @atexit(ptr @{model}.unregister)\n  ret void\n}}\n\
             define internal void @{model}.unregister() #0 section \".text.startup\" {{\n{unregister}\n  ret void\n}}"
        ));
        format!("@{model}.register")
    }

    /// Makes `function` a constructor that runs before the program's own.
    pub fn add_constructor(&mut self, function: &str) {
        self.constructors.push(structor(CONSTRUCTOR_PRIORITY, function));
    }

    /// Makes the program call `register(descriptor)` before all other constructors, and `unregister(descriptor)` after
    /// all other destructors. A `size` is passed to both as a second argument.
    pub fn add_outermost_calls(&mut self, register: &str, unregister: &str, descriptor: &str, size: Option<usize>) {
        let constructor = self.define_caller(register, descriptor, size);
        self.constructors.push(structor(OUTERMOST_PRIORITY, &constructor));

        let destructor = self.define_caller(unregister, descriptor, size);
        self.destructors.push(structor(OUTERMOST_PRIORITY, &destructor));
    }

    /// Defines a function that only calls `callee(descriptor)` or `callee(descriptor, size)`, and returns its name.
    fn define_caller(&mut self, callee: &str, descriptor: &str, size: Option<usize>) -> String {
        let name = format!("{descriptor}.{callee}");
        let mut parameters = "ptr".to_owned();
        let mut arguments = format!("ptr {descriptor}");
        if let Some(size) = size {
            parameters += ", i64";
            arguments += &format!(", i64 {size}");
        }

        self.declare_function(&format!("void @{callee}({parameters})"));
        self.add(&format!(
            "define internal void {name}() #0 section \".text.startup\" {{\n  \
             call void @{callee}({arguments})\n  ret void\n}}"
        ));
        name
    }

    /// Adds the lists and the declarations that have been gathered, and returns the module.
    pub fn finish(mut self) -> RegistrationModule<'a> {
        let constructors = std::mem::take(&mut self.constructors);
        self.add_structor_list("llvm.global_ctors", &constructors);
        let destructors = std::mem::take(&mut self.destructors);
        self.add_structor_list("llvm.global_dtors", &destructors);

        if !self.used.is_empty() {
            let used: Vec<String> = self.used.iter().map(|name| format!("ptr {name}")).collect();
            self.add(&format!(
                "@llvm.used = appending global [{} x ptr] [{}], section \"llvm.metadata\"",
                used.len(),
                used.join(", ")
            ));
        }

        for declaration in std::mem::take(&mut self.declarations) {
            self.add(&declaration);
        }
        RegistrationModule { text: self.text, blobs: self.blobs }
    }

    /// Adds `name`, which is the list of constructors or of destructors, unless it would be empty.
    fn add_structor_list(&mut self, name: &str, elements: &[String]) {
        if !elements.is_empty() {
            let count = elements.len();
            self.add(&format!("@{name} = appending global [{count} x {{ i32, ptr, ptr }}] [{}]", elements.join(", ")));
        }
    }
}
