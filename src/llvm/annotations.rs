//! Reads the attributes and the metadata attachments that a front end puts on global values.

use super::shim::{self, Buffer, Text};
use super::sys::LLVMAttributeFunctionIndex;
use super::sys::core::*;
use super::value::Value;
use std::ffi::c_int;

/// The parameter index that asks `OfflinkStringAttribute` for an attribute of the function or variable itself.
const NO_PARAMETER: c_int = -1;

impl Value<'_> {
    /// Returns the value of the string attribute `name` of this function or global variable.
    pub fn attribute(self, name: &str) -> Option<String> {
        self.string_attribute(None, name)
    }

    /// Returns whether this is a function with the enum attribute `name`: one that LLVM defines, such as `noinline`.
    pub fn has_enum_attribute(self, name: &str) -> bool {
        if !self.is_function() {
            return false;
        }
        // SAFETY: this is a function, and the pointer and the length are those of `name`.
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            !LLVMGetEnumAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, kind).is_null()
        }
    }

    /// Returns the index of this function's first parameter that has the string attribute `attribute`.
    pub fn find_parameter_with_attribute(self, attribute: &str) -> Option<u32> {
        if !self.is_function() {
            return None;
        }
        // SAFETY: this is a function.
        let count = unsafe { LLVMCountParams(self.raw()) };
        (0..count).find(|&parameter| self.string_attribute(Some(parameter), attribute).is_some())
    }

    /// Returns the value of the string attribute `name` of the parameter with the index `parameter`. If `parameter` is
    /// `None`, the attribute is that of the function or variable itself.
    fn string_attribute(self, parameter: Option<u32>, name: &str) -> Option<String> {
        let parameter = match parameter {
            Some(index) => index as c_int,
            None => NO_PARAMETER,
        };
        let mut value = Buffer::default();
        // SAFETY: the shim checks the kind of value, and all arguments live through the call.
        let found = unsafe { shim::OfflinkStringAttribute(self.raw(), parameter, &Text::new(name), value.as_sink()) };
        if found { Some(value.into_text()) } else { None }
    }

    /// Returns the non-null operands of the metadata node that is attached as `!kind` (`GlobalObject::getMetadata`).
    pub fn attachment(self, kind: &str) -> Option<Vec<Self>> {
        // SAFETY: the shim checks the kind of value, and the node belongs to the context.
        let node = unsafe { Self::new(shim::OfflinkAttachment(self.raw(), &Text::new(kind))) }?;
        Some(node.metadata_operands().into_iter().flatten().collect())
    }

    /// Returns the integer that this metadata operand holds: either directly, or as the last operand of a node such as
    /// `!{!"fp64", i32 6}`.
    pub fn metadata_integer(self) -> Option<u64> {
        if !self.is(LLVMIsAMDNode) {
            return self.as_integer();
        }
        let last_operand = self.metadata_operands().pop().flatten()?;
        last_operand.as_integer()
    }
}
