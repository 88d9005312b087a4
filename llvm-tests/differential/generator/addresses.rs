//! Features in which one kernel stores an address and another compares it. Earlier features provide the addresses.

use super::writer::Writer;

/// Compares the addresses of up to three variables between kernels.
pub fn compared_variables(writer: &mut Writer) -> Vec<String> {
    let addresses = writer.random.choose_multiple(writer.variable_addresses.clone(), 3);
    compare(writer, "seen_variable", addresses)
}

/// Compares the addresses of up to two functions between kernels.
pub fn compared_functions(writer: &mut Writer) -> Vec<String> {
    let body = writer.leaf_body();
    writer.define_function("unsigned compared(unsigned x)", &body);
    writer.function_addresses.push("compared".into());
    let addresses = writer.random.choose_multiple(writer.function_addresses.clone(), 2);
    compare(writer, "seen_function", addresses)
}

/// Returns a statement for each address, which compares it with the one that the last kernel stored, and stores it.
fn compare(writer: &mut Writer, prefix: &str, addresses: Vec<String>) -> Vec<String> {
    let mut uses = Vec::new();
    for (number, address) in addresses.iter().enumerate() {
        let seen = format!("{prefix}{number}");
        let address = format!("(const void *){address}");
        writer.define(&format!("const void *{seen}"), ";");
        uses.push(format!("x += {seen} == {address}; {seen} = {address};"));
    }
    uses
}

/// Adds a function whose address escapes only as a value that a lambda or a parallel region captures or is passed.
pub fn captured_functions(writer: &mut Writer) -> Vec<String> {
    let body = writer.leaf_body();
    let inlining = writer.inlining();
    writer.define_single_function(&format!("{inlining} unsigned captured(unsigned x)"), &body);
    writer.define("Function *slot", ";");
    let choices = if writer.is_openmp() { 4 } else { 2 };
    let capture = match writer.random.u32(..choices) {
        0 => "[function]() NOINLINE { slot = function; }();",
        1 => "[](long number) NOINLINE { slot = (Function *)number; }((long)function);",
        _ => "PRAGMA(omp parallel firstprivate(function) num_threads(1)) slot = function;",
    };
    vec![format!("{{ Function *function = captured; {capture} }}"), "x += slot == captured;".into()]
}
