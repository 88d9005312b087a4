//! The string attributes and the metadata that a front end puts on globals.

use super::shim::{self, Buffer, Text};
use super::sys::core::*;
use super::value::Value;

impl Value<'_> {
    pub fn attribute(self, name: &str) -> Option<String> {
        self.attribute_at(-1, name)
    }

    /// Whether this is a function with one of LLVM's own attributes, such as `noinline`.
    pub fn has_enum_attribute(self, name: &str) -> bool {
        // SAFETY: this is a function, and the pointer and the length are those of `name`.
        self.is_function()
            && unsafe {
                let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
                !LLVMGetEnumAttributeAtIndex(self.raw(), super::sys::LLVMAttributeFunctionIndex, kind).is_null()
            }
    }

    /// The first parameter of this function that has the attribute.
    pub fn parameter_with(self, attribute: &str) -> Option<u32> {
        // SAFETY: this is a function.
        let count = if self.is_function() { unsafe { LLVMCountParams(self.raw()) } } else { 0 };
        (0..count).find(|&parameter| self.attribute_at(parameter as i32, attribute).is_some())
    }

    fn attribute_at(self, parameter: i32, name: &str) -> Option<String> {
        let mut text = Buffer::default();
        // SAFETY: the shim checks the kind of value, and all arguments live through the call.
        let found = unsafe { shim::OfflinkStringAttribute(self.raw(), parameter, &Text::new(name), text.as_sink()) };
        found.then(|| text.into_text())
    }

    /// The operands of the node that is attached as `!kind`.
    pub fn attachment(self, kind: &str) -> Option<Vec<Self>> {
        // SAFETY: the shim checks the kind of value, and the node belongs to the context.
        let node = unsafe { Self::new(shim::OfflinkAttachment(self.raw(), &Text::new(kind))) }?;
        Some(node.metadata_operands().into_iter().flatten().collect())
    }

    /// A constant in metadata, or the last operand of a node such as `!{!"fp64", i32 6}`.
    pub fn metadata_integer(self) -> Option<u64> {
        self.as_integer().or_else(|| self.is(LLVMIsAMDNode).then(|| self.metadata_operands().pop()??.as_integer())?)
    }
}
