//! How the source declared a variable, and whether code generation reads its value.

use super::Value;
use super::shim::{self, RawVariable};
use crate::remark::Location;
use serde::{Deserialize, Serialize};

/// The size of a global variable or an `alloca`, and what the debug information says of it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Variable {
    /// The name in the source, which only full debug information has.
    pub name: Option<String>,
    pub bytes: u64,
    /// Where the source declares the variable.
    pub location: Option<Location>,
}

impl Value<'_> {
    /// Returns whether this is a constant variable without pointers that a `memcpy` or a `byval` argument copies from.
    /// Instruction selection may put the bytes of such a variable into the code.
    pub fn is_copied_constant(self) -> bool {
        // SAFETY: this is a live variable.
        self.is_variable() && unsafe { shim::OfflinkIsCopiedConstant(self.raw()) }
    }

    /// Describes a global variable or an `alloca`. Any other value has a size of 0, and no name or location.
    pub fn describe_variable(self) -> Variable {
        let mut raw = RawVariable::default();
        // SAFETY: the value is live, and so is its context, which holds the strings.
        unsafe { shim::OfflinkDescribeVariable(self.raw(), &mut raw) };

        let mut variable = Variable { name: None, bytes: raw.bytes, location: None };
        if !raw.name.bytes().is_empty() {
            variable.name = Some(raw.name.to_text());
        }
        // Line 0 means that the location is not known.
        if raw.line > 0 {
            variable.location = Some(Location {
                file: raw.file.to_text(),
                line: raw.line,
                column: raw.column,
                directory: raw.directory.to_text(),
            });
        }
        variable
    }
}
