//! How the source declared a variable, and whether code generation reads its value.

use super::Value;
use super::shim::{self, Declaration, Text};
use crate::remark::Location;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Variable {
    /// Known only with full debug information.
    pub name: Option<String>,
    pub bytes: u64,
    pub location: Option<Location>,
}

impl Value<'_> {
    /// Whether this is a constant that a `memcpy` or a `byval` argument copies from, so that its bytes may end up in code.
    pub fn is_copied_constant(self) -> bool {
        // SAFETY: this is a live variable.
        self.is_variable() && unsafe { shim::OfflinkIsCopiedConstant(self.raw()) }
    }

    /// Of a global variable or an `alloca`. Anything else has no bytes.
    pub fn declaration(self) -> Variable {
        let mut found = Declaration {
            bytes: 0,
            name: Text::new(""),
            file: Text::new(""),
            directory: Text::new(""),
            line: 0,
            column: 0,
        };
        // SAFETY: the value is live, and so is its context, which holds the texts.
        unsafe { shim::OfflinkDeclarationOf(self.raw(), &mut found) };
        let Declaration { bytes, name, file, directory, line, column } = found;
        let location =
            (line > 0).then(|| Location { file: file.to_text(), line, column, directory: directory.to_text() });
        Variable { name: Some(name.to_text()).filter(|name| !name.is_empty()), bytes, location }
    }
}
