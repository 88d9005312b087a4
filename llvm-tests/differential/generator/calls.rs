//! Calls whose callee is not plain to see.

use super::writer::{NAMED_FILES, Writer, strings};
use crate::support::platform::Platform;

pub fn aliases(writer: &mut Writer) -> Vec<String> {
    // nvlink fails on an exported alias once the optimizer has sent its calls straight to the function.
    if writer.platform == Platform::Cuda {
        return Vec::new();
    }
    let (file, inlining, body) = (writer.any_file(), writer.inlining(), writer.leaf_body());
    writer.declare("extern \"C\" D unsigned aliased(unsigned x);");
    writer.add(file, &format!("extern \"C\" {inlining} D unsigned aliased(unsigned x) {body}"));
    writer.define_in(file, "unsigned alias(unsigned x)", "ALIAS(aliased);");
    writer.function_addresses.push("alias".into());
    strings(["x += alias(x);", "x += aliased(x);"])
}

/// The strong definition wins, or else the first.
pub fn weak_definitions(writer: &mut Writer) -> Vec<String> {
    writer.declare("D unsigned weak_function(unsigned x);\nextern D unsigned weak_variable;");
    let strong = writer.random.usize(..=NAMED_FILES);
    for file in 0..NAMED_FILES {
        let binding = if file == strong { "" } else { "WEAK" };
        let (body, start) = (writer.leaf_body(), writer.number());
        writer.add(file, &format!("{binding} D unsigned weak_function(unsigned x) {body}"));
        writer.add(file, &format!("{binding} D unsigned weak_variable = {start};"));
    }
    writer.variable_addresses.push("&weak_variable".into());
    writer.function_addresses.push("weak_function".into());
    strings(["x += weak_function(x);", "x += weak_variable += x;"])
}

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

/// Only code generation turns the remainder into a call. The program's own definition counts that it ran.
pub fn late_library_calls(writer: &mut Writer) -> Vec<String> {
    // The GPUs' backends expand it in place.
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

pub fn indirect_calls(writer: &mut Writer) -> Vec<String> {
    for name in ["first_callee", "second_callee"] {
        let body = writer.leaf_body();
        writer.define_function(&format!("unsigned {name}(unsigned x)"), &body);
        writer.function_addresses.push(name.into());
    }
    let functions = writer.function_addresses.clone();
    let [first, second] = [(); 2].map(|()| writer.pick(&functions));
    writer.define("Function *callback", "= first_callee;");
    writer.define("Function *const jumps[2]", "= {first_callee, second_callee};");
    vec![
        "x += callback(x);".into(),
        "x += jumps[x & 1](x);".into(),
        format!("x += callback == {first}; callback = x & 1 ? {first} : {second};"),
    ]
}
