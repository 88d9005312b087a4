//! Features with definitions that every file repeats, and of which the link must keep one.

use super::writer::{Writer, strings};

/// Adds function templates with a static local, and a variable for each instance of a template.
pub fn templates(writer: &mut Writer) -> Vec<String> {
    let inlining = writer.inlining();
    let start = writer.number();
    writer.declare(&format!(
        "template <int N> HIDDEN {inlining} D unsigned &counter() {{ static unsigned count = N; return count; }}
        template <int N> HIDDEN {inlining} D unsigned scaled(unsigned x) {{ return x * N + counter<N>()++; }}"
    ));
    // For OpenMP, clang puts no variable template on the device. CUDA and HIP allow no static member there.
    let tally = if writer.is_openmp() {
        writer.declare("template <class T> struct HIDDEN Tally { static T count; };");
        writer.declare(&format!("template <class T> T Tally<T>::count = {start};"));
        "Tally<unsigned>::count"
    } else {
        writer.declare(&format!("template <class T> D T tally = {start};"));
        "tally<unsigned>"
    };
    writer.variable_addresses.extend(["&counter<3>()".into(), format!("&{tally}")]);
    writer.function_addresses.push("&scaled<3>".into());
    strings(["x += counter<3>() += x;", "x += scaled<3>(x);", &format!("x += {tally} += x;")])
}

/// Adds an inline variable, an inline table, and an inline function with a static local.
pub fn inline_definitions(writer: &mut Writer) -> Vec<String> {
    let inlining = writer.inlining();
    let start = writer.number();
    writer.declare(&format!(
        "HIDDEN inline D unsigned inline_variable = {start};
        HIDDEN inline D const unsigned inline_table[] = {{{start}, 1, 4, 9}};
        HIDDEN {inlining} inline D unsigned inline_step(unsigned x) {{ static unsigned sum; return sum += x; }}"
    ));
    writer.variable_addresses.extend(strings(["&inline_variable", "inline_table"]));
    writer.function_addresses.push("inline_step".into());
    strings(["x += inline_variable += x;", "x += inline_table[x & 3];", "x += inline_step(x);"])
}
