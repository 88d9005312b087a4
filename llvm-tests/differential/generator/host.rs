//! Features whose device variables the host reads and writes by name, which no device code shows.

use super::writer::{Writer, strings};

/// Has the host set and read variables, of which the device only writes one and never uses another.
pub fn variables_of_both_sides(writer: &mut Writer) -> Vec<String> {
    writer.define("unsigned only_written", ";");
    writer.define("unsigned unused_on_device", "= 3;");
    for name in [writer.variable(), "only_written".into(), "unused_on_device".into()] {
        let number = writer.number();
        writer.host_steps.extend([format!("SET({name}, {number})"), format!("GET({name})")]);
    }
    strings(["only_written = x;"])
}

/// Adds a static variable that the host uses too, which gives it an exported name.
pub fn statics_of_both_sides(writer: &mut Writer) -> Vec<String> {
    // OpenMP allows no such variable.
    if writer.is_openmp() {
        return Vec::new();
    }

    let file = writer.any_file();
    writer.add(file, "static D unsigned private_total = 1;");
    // If device code uses it first, clang leaves that use with the old name.
    writer.add(file, "void exchange_private() { GET(private_total) SET(private_total, 9) }");
    writer.define_in(file, "unsigned add_to_private(unsigned x)", "{ return private_total += x; }");
    writer.header.host += "void exchange_private();\n";
    writer.host_steps.push("exchange_private();".into());
    strings(["x += add_to_private(x);"])
}

/// Adds constants that the host sets. No device code writes them, yet their values must not be folded.
pub fn constants_that_the_host_sets(writer: &mut Writer) -> Vec<String> {
    writer.declare("extern CONSTANT unsigned setting;");
    writer.add_anywhere("CONSTANT unsigned setting = 1;");
    let mut names = vec!["setting"];
    if !writer.is_openmp() {
        writer.declare("inline CONSTANT unsigned inline_setting = 2;");
        names.push("inline_setting");
    }
    for name in &names {
        let number = writer.number();
        writer.host_steps.push(format!("SET({name}, {number})"));
    }
    names.iter().map(|name| format!("x += {name};")).collect()
}
