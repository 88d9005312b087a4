//! Features with calls whose callee is not obvious from the call.

use super::writer::{LINKED_FILES, Writer, strings};
use crate::support::platform::Platform;

/// Adds a function that is called both by its name and through an alias.
pub fn aliases(writer: &mut Writer) -> Vec<String> {
    // nvlink fails on an exported alias once the optimizer has sent its calls straight to the function.
    if writer.platform == Platform::Cuda {
        return Vec::new();
    }

    let file = writer.any_file();
    let inlining = writer.inlining();
    let body = writer.leaf_body();
    writer.declare("extern \"C\" D unsigned aliased(unsigned x);");
    writer.add(file, &format!("extern \"C\" {inlining} D unsigned aliased(unsigned x) {body}"));
    writer.define_in(file, "unsigned alias(unsigned x)", "ALIAS(aliased);");
    writer.function_addresses.push("alias".into());
    strings(["x += alias(x);", "x += aliased(x);"])
}

/// Defines a function and a variable in each linked file. The strong definition prevails, or else the first weak one.
pub fn weak_definitions(writer: &mut Writer) -> Vec<String> {
    writer.declare("D unsigned weak_function(unsigned x);\nextern D unsigned weak_variable;");
    let strong = writer.random.usize(..=LINKED_FILES);
    for file in 0..LINKED_FILES {
        let binding = if file == strong { "" } else { "WEAK" };
        let body = writer.leaf_body();
        let start = writer.number();
        writer.add(file, &format!("{binding} D unsigned weak_function(unsigned x) {body}"));
        writer.add(file, &format!("{binding} D unsigned weak_variable = {start};"));
    }
    writer.variable_addresses.push("&weak_variable".into());
    writer.function_addresses.push("weak_function".into());
    strings(["x += weak_function(x);", "x += weak_variable += x;"])
}

/// Adds two functions that call each other.
pub fn recursion(writer: &mut Writer) -> Vec<String> {
    for (name, other) in [("ping", "pong"), ("pong", "ping")] {
        let variable = writer.variable();
        writer.define_function(
            &format!("unsigned {name}(unsigned x, unsigned depth)"),
            &format!("{{ x += {variable}++; return depth ? {other}(x, depth - 1) * 3 + x : x; }}"),
        );
    }
    strings(["x += ping(x, x & 3);"])
}

/// Adds a 128-bit remainder, which only code generation turns into a call. The program defines the libcall itself, and
/// counts how often it ran.
pub fn libcalls(writer: &mut Writer) -> Vec<String> {
    // The GPUs' backends expand the remainder in place.
    if writer.platform != Platform::Cpu {
        return Vec::new();
    }

    writer.define("volatile __uint128_t dividend", "= 10;");
    writer.define("volatile __uint128_t divisor", "= 7;");
    writer.define("volatile __uint128_t rest", ";");
    writer.define("volatile unsigned remainders", ";");
    writer.add_anywhere(
        "extern \"C\" __uint128_t __umodti3(__uint128_t a, __uint128_t b) { remainders = remainders + 1; return a - b; }",
    );
    strings(["rest = dividend % divisor; x += remainders;"])
}

/// Adds calls through a function pointer that kernels change, and through a constant table.
pub fn indirect_calls(writer: &mut Writer) -> Vec<String> {
    for name in ["first_callee", "second_callee"] {
        let body = writer.leaf_body();
        writer.define_function(&format!("unsigned {name}(unsigned x)"), &body);
        writer.function_addresses.push(name.into());
    }
    let functions = writer.function_addresses.clone();
    let first = writer.pick(&functions);
    let second = writer.pick(&functions);
    writer.define("Function *callback", "= first_callee;");
    writer.define("Function *const jumps[2]", "= {first_callee, second_callee};");
    vec![
        "x += callback(x);".into(),
        "x += jumps[x & 1](x);".into(),
        format!("x += callback == {first}; callback = x & 1 ? {first} : {second};"),
    ]
}
