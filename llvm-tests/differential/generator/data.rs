//! Features with variables, constants and pointers to them.

use super::writer::{Writer, strings};
use crate::support::platform::Platform;

pub const VARIABLES: usize = 4;

/// Defines the variables that every program has. Each file gets at least one, so the archive's member must be extracted.
pub fn variables(writer: &mut Writer) -> Vec<String> {
    let mut uses = Vec::new();
    for number in 0..VARIABLES {
        let start = if writer.random.bool() { writer.number() } else { 0 };
        writer.define_in(number % writer.files.len(), &format!("unsigned variable{number}"), &format!("= {start};"));
        uses.push(format!("x += variable{number} += x;"));
    }
    writer.variable_addresses.push("&variable0".into());
    uses
}

/// Gives every file its own static variable, table and function, under the same names.
pub fn file_statics(writer: &mut Writer) -> Vec<String> {
    for file in 0..writer.files.len() {
        let start = writer.number();
        let inlining = writer.inlining();
        writer.add(
            file,
            &format!(
                "static D unsigned file_count = {start};
                static D const unsigned file_table[] = {{{start}, 7, 11, 13}};
                namespace {{ {inlining} D unsigned file_step(unsigned x) {{ static unsigned calls; return x * {start} + ++calls; }} }}"
            ),
        );
    }
    writer.variable_addresses.extend(strings(["&file_count", "file_table"]));
    writer.function_addresses.push("file_step".into());
    strings(["x += file_count += x;", "x += file_step(x);", "x += file_table[x & 3];"])
}

/// Adds a global constant table of a random size, and one that is a function's static.
pub fn constant_tables(writer: &mut Writer) -> Vec<String> {
    let length = writer.pick(&[4, 64, 1024]);
    let values: Vec<String> = (0..length).map(|_| writer.number().to_string()).collect();
    writer.define(&format!("const unsigned table[{length}]"), &format!("= {{{}}};", values.join(", ")));
    writer.define_function(
        "const unsigned *local_table()",
        "{ static const unsigned primes[] = {2, 3, 5, 7}; return primes; }",
    );
    writer.variable_addresses.extend(strings(["table", "local_table()"]));
    vec![format!("x += table[x % {length}] + table[1];"), "x += local_table()[x & 3];".into()]
}

/// Adds variables whose initializers point to other variables.
pub fn pointers(writer: &mut Writer) -> Vec<String> {
    let first = writer.variable();
    let second = writer.variable();
    let third = writer.variable();
    writer.define("unsigned *pointer", &format!("= &{first};"));
    writer.define("unsigned *const choices[2]", &format!("= {{&{second}, &{third}}};"));
    writer.declare("struct Link { Link *next; unsigned value; };");
    writer.define("Link ring0", "= {&ring1, 1};");
    // LLVM cannot write PTX for initializers that name one another.
    writer.define("Link ring1", if writer.is_nvptx() { "= {nullptr, 2};" } else { "= {&ring0, 2};" });
    writer.variable_addresses.push("ring0.next".into());
    strings([
        "x += *pointer += x;",
        "pointer = choices[x & 1];",
        "ring1.next = &ring0; x += ring0.next->next->value += ring1.value++;",
    ])
}

/// Passes either of two arrays to one function. A slice may see only the callers that pass one of the arrays, and
/// specialize the callee for it.
pub fn pointer_arguments(writer: &mut Writer) -> Vec<String> {
    // For AMD, `openmp-opt` deletes a call even in `clang-linker-wrapper`, where it sees both arrays.
    if writer.platform == Platform::OpenMpAmd {
        return Vec::new();
    }

    let body = writer.pick(&[
        "{ cells[1] = x; cells[0] += x; }",
        "{ cells[x & 3] += x; cells[0] ^= cells[2] + 1; }",
        "{ for (unsigned i = 0; i <= (x & 3); i++) cells[i] += x; }",
    ]);
    // Clang and `clang-linker-wrapper` go wrong too where they see only one array's callers. So no caller is in the
    // callee's file.
    let files = writer.random.choose_multiple(0..writer.files.len(), 2);
    let (callee_file, caller_file) = (files[0], files[1]);
    writer.define_in(callee_file, "NOINLINE void update(unsigned *cells, unsigned x)", body);
    writer.define_in(callee_file, "NOINLINE unsigned total(const unsigned *cells)", "{ return cells[0] + cells[1]; }");
    let read = writer.pick(&["*", "total"]);
    let mut uses = Vec::new();
    for array in ["left_cells", "right_cells"] {
        writer.define(&format!("unsigned {array}[4]"), ";");
        let body = format!("{{ update({array}, x); return {read}({array}); }}");
        writer.define_in(caller_file, &format!("unsigned update_{array}(unsigned x)"), &body);
        uses.push(format!("x += update_{array}(x);"));
    }
    uses
}

/// Adds string literals whose addresses escape. One function holds a literal, so all of its callers get one address.
pub fn string_literals(writer: &mut Writer) -> Vec<String> {
    writer.define_function("const char *colours()", r#"{ return "red\0green\0blue"; }"#);
    writer.define("const char *cursor", ";");
    writer.define("const char *const words[2]", r#"= {"north", "south"};"#);
    writer.variable_addresses.extend(strings(["(colours() + 4)", "words[1]"]));
    strings([
        "if (cursor) x += cursor - colours() + *cursor; cursor = colours() + (x & 7);",
        r#"x += "a literal"[x & 7] + words[x & 1][x & 3];"#,
    ])
}
