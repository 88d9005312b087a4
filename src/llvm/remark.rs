//! Converts optimization remarks between [`Remark`] and [`RawDiagnostic`]. The C++ diagnostic handler passes each
//! remark as a `RawDiagnostic`, and the C++ function that writes YAML takes one.

use super::shim::{self, Buffer, RawDiagnostic, RawDiagnosticKind, RawLocation, RawRemarkArgument, Text};
use crate::remark::{Argument, Location, Remark, RemarkKind};

/// Returns an owned copy of the remark that `diagnostic` describes.
///
/// # Safety
/// The arguments that `diagnostic` points at are live.
pub(super) unsafe fn copy_remark(kind: RemarkKind, diagnostic: &RawDiagnostic) -> Remark {
    // SAFETY: the caller guarantees it.
    let arguments = unsafe { shim::slice(diagnostic.arguments, diagnostic.argument_count) };
    Remark {
        location: copy_location(&diagnostic.location),
        function: diagnostic.function.to_text(),
        kind,
        pass: diagnostic.pass.to_text(),
        name: diagnostic.name.to_text(),
        arguments: arguments.iter().map(copy_argument).collect(),
    }
}

fn copy_argument(raw: &RawRemarkArgument) -> Argument {
    Argument { key: raw.key.to_text(), value: raw.value.to_text(), location: copy_location(&raw.location) }
}

/// Returns an owned copy of a source location, or `None` if it names no file.
fn copy_location(raw: &RawLocation) -> Option<Location> {
    let file = raw.file.to_text();
    if file.is_empty() {
        return None;
    }
    Some(Location { directory: raw.directory.to_text(), file, line: raw.line, column: raw.column })
}

/// Borrows a source location for the YAML serializer, which writes no directory.
fn to_raw_location(location: Option<&Location>) -> RawLocation<'_> {
    let Some(location) = location else { return RawLocation::default() };
    RawLocation {
        directory: Text::default(),
        file: Text::new(&location.file),
        line: location.line,
        column: location.column,
    }
}

/// Returns `remark` as one YAML document, as `-fsave-optimization-record` writes it.
pub fn remark_to_yaml(remark: &Remark) -> Vec<u8> {
    // LLVM's serializer reads a key as a C string, so each key needs a NUL after it.
    let keys: Vec<_> = remark.arguments.iter().map(|argument| super::c_string(&argument.key)).collect();
    let mut arguments = Vec::new();
    for (argument, key) in remark.arguments.iter().zip(&keys) {
        arguments.push(RawRemarkArgument {
            key: Text::new(key.as_bytes()),
            value: Text::new(&argument.value),
            location: to_raw_location(argument.location.as_ref()),
        });
    }

    let diagnostic = RawDiagnostic {
        kind: match remark.kind {
            RemarkKind::Passed => RawDiagnosticKind::Passed,
            RemarkKind::Missed => RawDiagnosticKind::Missed,
            RemarkKind::Analysis => RawDiagnosticKind::Analysis,
        },
        message: Text::default(),
        pass: Text::new(&remark.pass),
        name: Text::new(&remark.name),
        function: Text::new(&remark.function),
        location: to_raw_location(remark.location.as_ref()),
        arguments: arguments.as_ptr(),
        argument_count: arguments.len(),
    };

    let mut out = Buffer::default();
    // SAFETY: all that the diagnostic points at lives through the call.
    unsafe { shim::OfflinkWriteRemarkYaml(&diagnostic, out.as_sink()) };
    out.0
}
