//! The text of the registration module, and the parts of it that all models share.

use super::Host;
use crate::formats::entries::Section;
use crate::formats::host::{OFFLOAD_SECTION, RELOCATABLE_SECTION};
use std::collections::BTreeSet;
use std::ops::Range;

/// Before ordinary constructors, which may launch kernels.
const CONSTRUCTOR_PRIORITY: u32 = 101;

/// Bytes that are too many to pass through text. The module declares `name`, to be replaced by them.
pub struct Blob<'a> {
    pub name: String,
    pub bytes: &'a [u8],
    pub section: &'static str,
    pub alignment: u32,
}

pub struct Ir<'a> {
    text: String,
    declarations: BTreeSet<String>,
    constructors: Vec<String>,
    destructors: Vec<String>,
    constant_count: usize,
    used: BTreeSet<String>,
    blobs: Vec<Blob<'a>>,
    is_coff: bool,
    suffix: &'a str,
}

/// `text` as an IR string or name, whatever it holds.
pub fn quote(text: impl AsRef<[u8]>) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_graphic() && !b"\"\\".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("\\{byte:02X}")
        }
    };
    format!("\"{}\"", text.as_ref().iter().copied().map(escape).collect::<String>())
}

impl<'a> Ir<'a> {
    pub fn new(host: &Host<'a>) -> Self {
        let mut ir = Self {
            text: format!("target triple = {}\n", quote(host.triple)),
            declarations: BTreeSet::from(["declare i32 @atexit(ptr)".to_owned()]),
            constructors: Vec::new(),
            destructors: Vec::new(),
            constant_count: 0,
            used: BTreeSet::new(),
            blobs: Vec::new(),
            is_coff: host.triple.contains("windows"),
            suffix: host.suffix.unwrap_or_default(),
        };
        if host.collects_garbage && !ir.is_coff {
            ir.keep_entries(host);
        }
        ir
    }

    /// lld does not count a section's bounds as a use of it, so refer to a record in each object.
    fn keep_entries(&mut self, host: &Host) {
        let symbols: BTreeSet<&String> =
            host.records.iter().filter_map(|record| record.entry.symbol.as_ref()).collect();
        let pointers: Vec<String> =
            symbols.into_iter().map(|symbol| format!("ptr {}", self.external(symbol))).collect();
        self.add(&format!("@entries.kept = internal constant [{} x ptr] [{}]", pointers.len(), pointers.join(", ")));
        self.used.insert("@entries.kept".to_owned());
    }

    pub fn add(&mut self, lines: &str) {
        self.text += lines;
        self.text.push('\n');
    }

    pub fn declare(&mut self, declaration: &str) {
        self.declarations.insert(format!("declare {declaration}"));
    }

    /// Refers to a variable of the host program.
    pub fn external(&mut self, symbol: &str) -> String {
        let name = format!("@{}", quote(symbol));
        self.declarations
            .insert(format!("{name} = {} global i8", if self.is_coff { "external" } else { "extern_weak" }));
        name
    }

    /// Makes the host linker take the archive member that defines `symbol`.
    pub fn take_member_with(&mut self, symbol: &str) {
        let pointer = self.constant(&format!("ptr @{}", quote(symbol)));
        self.declarations.insert(format!("@{} = external global i8", quote(symbol)));
        self.used.insert(pointer);
    }

    /// Adds a constant of the given type and value, and returns its name.
    pub fn constant(&mut self, typed_value: &str) -> String {
        self.constant_count += 1;
        let name = format!("@constant.{}", self.constant_count);
        self.add(&format!("{name} = private constant {typed_value}, align 8"));
        name
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> String {
        self.constant(&format!("[{} x i8] c{}", bytes.len(), quote(bytes)))
    }

    pub fn c_string(&mut self, text: &str) -> String {
        self.bytes(format!("{text}\0").as_bytes())
    }

    /// Adds a linked image in its container, and returns where the image starts and ends.
    pub fn contained_image(&mut self, host: &Host, (container, image): &'a (Vec<u8>, Range<usize>)) -> [String; 2] {
        let blob = self.blob(container, if host.suffix.is_some() { RELOCATABLE_SECTION } else { OFFLOAD_SECTION }, 8);
        [image.start, image.end].map(|offset| format!("getelementptr (i8, ptr {blob}, i64 {offset})"))
    }

    pub fn blob(&mut self, bytes: &'a [u8], section: &'static str, alignment: u32) -> String {
        let name = format!("image.{}", self.blobs.len());
        self.add(&format!("@{name} = external constant i8 ; {} bytes in section {section}", bytes.len()));
        self.blobs.push(Blob { name: name.clone(), bytes, section, alignment });
        format!("@{name}")
    }

    /// The start and the end of all the records in `section`.
    pub fn bounds(&mut self, section: Section) -> (String, String) {
        let section = format!("{}{}", section.name(), self.suffix);
        let (start, stop) = (format!("@__start_{section}"), format!("@__stop_{section}"));
        let lines = if self.is_coff {
            // The linker sorts the records, in `$OE`, between these.
            [(&start, "OA"), (&stop, "OZ")]
                .map(|(name, order)| {
                    format!(
                        "{name} = internal constant [0 x i8] zeroinitializer, section \"{section}${order}\", align 8"
                    )
                })
                .join("\n")
        } else {
            // The linker defines the bounds only of a section that exists.
            self.used.insert(format!("@{section}.first"));
            format!(
                "{start} = external hidden global [0 x i8]\n{stop} = external hidden global [0 x i8]\n\
                 @{section}.first = internal global [0 x i8] zeroinitializer, section \"{section}\", align 8"
            )
        };
        self.declarations.insert(lines);
        (start, stop)
    }

    /// `register` ends in a block with no terminator. The runtime's own exit handlers must run after
    /// `unregister`, so it goes to `atexit` last, and is no destructor.
    pub fn add_constructor(&mut self, model: &str, register: &str, unregister: &str) {
        self.define_registration(model, register, unregister);
        self.call_at_start(&format!("@{model}.register"));
    }

    /// The same, with nothing yet to call it.
    pub fn define_registration(&mut self, model: &str, register: &str, unregister: &str) {
        self.add(&format!(
            "define internal void @{model}.register() uwtable section \".text.startup\" {{\n{register}\n  \
             call i32 @atexit(ptr @{model}.unregister)\n  ret void\n}}\n\
             define internal void @{model}.unregister() uwtable section \".text.startup\" {{\n{unregister}\n  ret void\n}}"
        ));
    }

    pub fn call_at_start(&mut self, function: &str) {
        self.constructors
            .push(format!("{{ i32, ptr, ptr }} {{ i32 {CONSTRUCTOR_PRIORITY}, ptr {function}, ptr null }}"));
    }

    /// Calls `register` before all other constructors, and `unregister` after all other destructors.
    pub fn add_outermost_calls(&mut self, [register, unregister]: [&str; 2], descriptor: &str) {
        let mut define = |callee: &str| {
            let name = format!("{descriptor}.{callee}");
            self.declare(&format!("void @{callee}(ptr)"));
            self.add(&format!("define internal void {name}() uwtable section \".text.startup\" {{\n  call void @{callee}(ptr {descriptor})\n  ret void\n}}"));
            format!("{{ i32, ptr, ptr }} {{ i32 1, ptr {name}, ptr null }}")
        };
        let (constructor, destructor) = (define(register), define(unregister));
        self.constructors.push(constructor);
        self.destructors.push(destructor);
    }

    pub fn finish(mut self) -> (String, Vec<Blob<'a>>) {
        for (list, items) in [("ctors", self.constructors.clone()), ("dtors", self.destructors.clone())] {
            if !items.is_empty() {
                self.add(&format!(
                    "@llvm.global_{list} = appending global [{} x {{ i32, ptr, ptr }}] [{}]",
                    items.len(),
                    items.join(", ")
                ));
            }
        }
        if !self.used.is_empty() {
            let used: Vec<String> = self.used.iter().map(|name| format!("ptr {name}")).collect();
            self.add(&format!(
                "@llvm.used = appending global [{} x ptr] [{}], section \"llvm.metadata\"",
                used.len(),
                used.join(", ")
            ));
        }
        let declarations: String = self.declarations.iter().map(|declaration| format!("{declaration}\n")).collect();
        (self.text + &declarations, self.blobs)
    }
}
