//! Features that only the assembler and the final linker can see. `generated.h` has each target's instructions.

use super::writer::{Writer, strings};

/// Adds inline assembly that only computes, and names no symbol.
pub fn computation(writer: &mut Writer) -> Vec<String> {
    writer.define_function("unsigned tripled(unsigned x)", "{ ASM_TRIPLE(x); return x + 1; }");
    strings(["ASM_TRIPLE(x);", "x += tripled(x);"])
}

/// Adds two variables that inline assembly names. C++ names only one of them.
pub fn named_variables(writer: &mut Writer) -> Vec<String> {
    let mut uses = strings(["x += named_by_both += x;"]);
    for name in ["named_by_assembly", "named_by_both"] {
        let file = writer.any_file();
        let start = writer.number();
        let inlining = writer.inlining();
        writer.declare(&format!("extern D unsigned {name};"));
        writer.add(file, &format!("USED D unsigned {name} = {start};"));
        writer.define_in(
            file,
            &format!("{inlining} unsigned *find_{name}()"),
            &format!("{{ unsigned *found; ASM_ADDRESS(found, {name}); return found; }}"),
        );
        uses.push(format!("x += *find_{name}() += x;"));
    }
    uses
}

/// Adds a function whose inline assembly defines a variable. The function is not inlined and has no argument to be
/// specialized for, so that variable must exist once.
pub fn hidden_state(writer: &mut Writer) -> Vec<String> {
    let start = writer.number();
    writer.define_single_function(
        "NOINLINE unsigned *find_state()",
        &format!("{{ unsigned *found; ASM_STATE(found, {start}); return found; }}"),
    );
    strings(["x += *find_state() += x;"])
}

/// Adds entries to a named section, which only the section's bounds lead to. The entries of one file keep their order,
/// whatever they hold.
pub fn named_sections(writer: &mut Writer) -> Vec<String> {
    // PTX has no sections.
    if writer.is_nvptx() {
        return Vec::new();
    }

    writer.declare(
        "struct Entry { unsigned *variable; Function *function; unsigned long number; };
        extern D Entry __start_entries[], __stop_entries[];",
    );
    let body = writer.leaf_body();
    writer.define_function("unsigned registered(unsigned x)", &body);
    let file = writer.any_file();
    for number in 1..=4 {
        let variable = format!("&{}", writer.variable());
        let variable = writer.pick(&["nullptr", &variable]);
        let function = writer.pick(&["nullptr", "registered"]);
        let attributes = "USED __attribute__((section(\"entries\"), aligned(8)))";
        writer.add(file, &format!("{attributes} static D Entry entry{number} = {{{variable}, {function}, {number}}};"));
    }
    strings([
        "for (Entry *entry = __start_entries; entry != __stop_entries; entry++) x = x * 7 + entry->number++;",
        "if (__start_entries[1].variable) x += *__start_entries[1].variable;",
    ])
}
