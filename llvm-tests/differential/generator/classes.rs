//! Features with what C++ classes add to a link: constructors, destructors and virtual tables.

use super::writer::{Writer, strings};

/// Defines constructors and a destructor out of line. Each then has two symbols, and one is an alias of the other.
pub fn constructors_and_destructors(writer: &mut Writer) -> Vec<String> {
    writer.declare(
        "struct Guard { unsigned value; D Guard(unsigned); D ~Guard(); };
        struct Nested : Guard { D Nested(unsigned); };",
    );
    for definition in [
        format!("Guard::Guard(unsigned x) : value(x + {}++) {{}}", writer.variable()),
        format!("Guard::~Guard() {{ {} += value; }}", writer.variable()),
        "Nested::Nested(unsigned x) : Guard(x * 3) {}".into(),
    ] {
        let inlining = writer.inlining();
        writer.add_anywhere(&format!("{inlining} D {definition}"));
    }
    strings(["{ Guard guard(x); x += guard.value; }", "x += Nested(x).value;"])
}

/// Adds global constructors to each file. Their order matters within a file. Between files it is not defined, so there
/// they only add to a sum.
pub fn global_constructors(writer: &mut Writer) -> Vec<String> {
    // CUDA and HIP allow no dynamic initialization.
    if !writer.is_openmp() {
        return Vec::new();
    }

    writer.define("unsigned started", ";");
    writer.declare("struct Start { unsigned digits; Start(unsigned, const Start *); };");
    let inlining = writer.inlining();
    writer.add_anywhere(&format!(
        "{inlining} Start::Start(unsigned digit, const Start *last) : digits(digit + (last ? last->digits * 10 : 0)) {{
        started += digits; }}"
    ));
    for file in 0..writer.files.len() {
        writer.add(file, &format!("static Start early({file} + 1, nullptr), late(7, &early);"));
    }
    strings(["x += started++;", "x += late.digits++;"])
}

/// Adds an object that one kernel constructs, and whose virtual function another kernel calls.
pub fn virtual_calls(writer: &mut Writer) -> Vec<String> {
    let variable = writer.variable();
    writer.declare(&format!(
        "struct Room {{ alignas(8) char bytes[16]; }};
        D inline void *operator new(__SIZE_TYPE__, Room *room) {{ return room; }}
        struct HIDDEN Shape {{ D virtual unsigned scale(unsigned x) const {{ return x; }} }};
        template <int N> struct HIDDEN Polygon : Shape {{
        D unsigned scale(unsigned x) const override {{ return x * N + {variable}++; }} }};"
    ));
    writer.define("Shape *shape", ";");
    writer.define("Room room", ";");
    strings([
        "if (x & 1) shape = new (&room) Polygon<3>; else shape = new (&room) Polygon<4>;",
        "if (shape) x += shape->scale(x);",
    ])
}
