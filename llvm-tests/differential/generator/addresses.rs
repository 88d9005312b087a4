//! Addresses that one kernel leaves and another compares. Earlier features offer them.

use super::writer::Writer;

pub fn compared_variables(writer: &mut Writer) -> Vec<String> {
    let addresses = writer.random.choose_multiple(writer.variable_addresses.clone(), 3);
    compare(writer, "seen_variable", addresses)
}

pub fn compared_functions(writer: &mut Writer) -> Vec<String> {
    let body = writer.leaf_body();
    writer.define_function("unsigned compared(unsigned x)", &body);
    writer.function_addresses.push("compared".into());
    let addresses = writer.random.choose_multiple(writer.function_addresses.clone(), 2);
    compare(writer, "seen_function", addresses)
}

fn compare(writer: &mut Writer, prefix: &str, addresses: Vec<String>) -> Vec<String> {
    let mut uses = Vec::new();
    for (number, address) in addresses.iter().enumerate() {
        let (seen, address) = (format!("{prefix}{number}"), format!("(const void *){address}"));
        writer.define(&format!("const void *{seen}"), ";");
        uses.push(format!("x += {seen} == {address}; {seen} = {address};"));
    }
    uses
}

/// The address gets out only as a value that something captures or passes on.
pub fn captured_functions(writer: &mut Writer) -> Vec<String> {
    let body = writer.leaf_body();
    let inlining = writer.inlining();
    writer.define_single_function(&format!("{inlining} unsigned captured(unsigned x)"), &body);
    writer.define("Function *slot", ";");
    let capture = match writer.random.u32(..if writer.is_openmp() { 4 } else { 2 }) {
        0 => "[function]() NOINLINE { slot = function; }();",
        1 => "[](long number) NOINLINE { slot = (Function *)number; }((long)function);",
        _ => "PRAGMA(omp parallel firstprivate(function) num_threads(1)) slot = function;",
    };
    vec![format!("{{ Function *function = captured; {capture} }}"), "x += slot == captured;".into()]
}
