//! Features with what the threads of one launch share: shared memory and OpenMP's parallel regions.

use super::writer::{Writer, strings};
use crate::support::MAJOR;
use crate::support::platform::Platform;

/// Adds shared arrays to a caller and its callees. They are live together, so any overlap in their layout changes the result.
pub fn shared_memory(writer: &mut Writer) -> Vec<String> {
    let fill = |array: &str| format!("for (unsigned i = 0; i < 4; i++) {array}[i] = x + i;");
    // LLVM 19 may not pass a kernel's number to the function that looks up its dynamic array.
    let may_be_dynamic = MAJOR > 19 || writer.platform != Platform::Hip;
    let kind = if may_be_dynamic && writer.random.bool() { "DYNAMIC_SHARED" } else { "SHARED" };
    writer.define_function("unsigned *group_cells()", &format!("{{ {kind}(cells) return (unsigned *)cells; }}"));
    writer.define_function(
        "unsigned through_group(unsigned x)",
        &format!("{{ SHARED(inner) {} return inner[x & 3]; }}", fill("inner")),
    );
    writer.function_addresses.push("through_group".into());
    vec![
        format!("{{ SHARED(outer) {} x += through_group(x * 3); x += outer[x & 3]; }}", fill("outer")),
        format!("{} x += through_group(x * 7); x += group_cells()[x & 3];", fill("group_cells()")),
    ]
}

/// Adds a nested parallel region. OpenMP's runtime keeps its state in shared memory, and is handed each region as a function.
pub fn parallel_regions(writer: &mut Writer) -> Vec<String> {
    if !writer.is_openmp() {
        return Vec::new();
    }

    let variable = writer.variable();
    let body = writer.pick(&[
        format!("reduction(+ : sum)) for (unsigned i = 0; i < 5; i++) sum += x * i + {variable};"),
        format!(") for (unsigned i = 0; i < 5; i++) {{ PRAGMA(omp atomic) {variable} += x * i; }}"),
    ]);
    writer.define_function(
        "unsigned fan_out(unsigned x)",
        &format!("{{ unsigned sum = 0; PRAGMA(omp parallel for num_threads(2) {body} return sum; }}"),
    );
    strings(["x += fan_out(x);"])
}
