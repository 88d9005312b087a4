//! Remarks on their way out of LLVM, and back into its YAML writer.

use super::shim::{self, Buffer, Diagnostic, Kind, Place, Text};
use crate::remark::{Argument, Location, Remark, RemarkKind};

/// # Safety
/// The arguments that `diagnostic` points at are live.
pub(super) unsafe fn receive(kind: RemarkKind, diagnostic: &Diagnostic) -> Remark {
    // SAFETY: the caller's promise.
    let arguments = unsafe { shim::slice(diagnostic.arguments, diagnostic.argument_count) };
    let copy = |given: &shim::Argument| Argument {
        key: given.key.to_text(),
        value: given.value.to_text(),
        location: location(&given.place),
    };
    Remark {
        location: location(&diagnostic.place),
        function: diagnostic.function.to_text(),
        kind,
        pass: diagnostic.pass.to_text(),
        name: diagnostic.name.to_text(),
        arguments: arguments.iter().map(copy).collect(),
    }
}

fn location(place: &Place) -> Option<Location> {
    let file = place.file.to_text();
    (!file.is_empty()).then(|| Location {
        directory: place.directory.to_text(),
        file,
        line: place.line,
        column: place.column,
    })
}

fn place(location: Option<&Location>) -> Place<'_> {
    let (file, line, column) = location.map_or(("", 0, 0), |at| (at.file.as_str(), at.line, at.column));
    Place { directory: Text::new(""), file: Text::new(file), line, column }
}

/// One document of an optimization record.
pub fn remark_to_yaml(remark: &Remark) -> Vec<u8> {
    // LLVM's writer reads a key up to its NUL.
    let keys: Vec<_> = remark.arguments.iter().map(|argument| super::c_string(&argument.key)).collect();
    let arguments: Vec<_> = (remark.arguments.iter().zip(&keys))
        .map(|(argument, key)| shim::Argument {
            key: Text::new(key.as_bytes()),
            value: Text::new(&argument.value),
            place: place(argument.location.as_ref()),
        })
        .collect();
    let diagnostic = Diagnostic {
        kind: match remark.kind {
            RemarkKind::Passed => Kind::Passed,
            RemarkKind::Missed => Kind::Missed,
            RemarkKind::Analysis => Kind::Analysis,
        },
        message: Text::new(""),
        pass: Text::new(&remark.pass),
        name: Text::new(&remark.name),
        function: Text::new(&remark.function),
        place: place(remark.location.as_ref()),
        arguments: arguments.as_ptr(),
        argument_count: arguments.len(),
    };
    let mut out = Buffer::default();
    // SAFETY: all that the diagnostic points at lives through the call.
    unsafe { shim::OfflinkWriteRemarkYaml(&diagnostic, out.as_sink()) };
    out.0
}
