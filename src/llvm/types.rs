//! LLVM types, with their sizes and offsets in the data layout of one module.

use super::module::Module;
use super::sys::core::*;
use super::sys::prelude::{LLVMModuleRef, LLVMTypeRef};
use super::sys::target::{
    LLVMABIAlignmentOfType, LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMOffsetOfElement, LLVMTargetDataRef,
};
use super::sys::{LLVMAttributeIndex, LLVMTypeKind};
use super::value::Value;
use super::{shim, take_message};
use std::ffi::CStr;
use std::marker::PhantomData;

/// A handle on a module, from which to get [`Type`]s. Invariant: that module lives for `'m`.
#[derive(Clone, Copy)]
pub struct Types<'m>(LLVMModuleRef, PhantomData<&'m ()>);

/// An `llvm::Type`, with the module whose data layout gives the type's size and alignment. Invariant: `raw` is a type
/// of that module's context.
#[derive(Clone, Copy)]
pub struct Type<'m> {
    pub(super) raw: LLVMTypeRef,
    module: Types<'m>,
}

/// The structure of a sized type.
pub enum TypeKind<'m> {
    Integer {
        bits: u32,
    },
    Float {
        bits: u32,
    },
    /// The element type and the number of elements.
    Array(Type<'m>, u64),
    /// The element type and the number of elements of a fixed vector.
    Vector(Type<'m>, u64),
    /// The name, which is empty if the struct has none, and the type and the byte offset of each field.
    Struct(String, Vec<(Type<'m>, u64)>),
    /// An unsized type, a pointer, or any other type that is not listed here.
    Other,
}

impl Module<'_> {
    pub(super) fn types(&self) -> Types<'_> {
        Types(self.raw(), PhantomData)
    }
}

impl<'m> Types<'m> {
    pub(super) fn raw_module(self) -> LLVMModuleRef {
        self.0
    }

    fn wrap(self, raw: LLVMTypeRef) -> Type<'m> {
        Type { raw, module: self }
    }

    pub fn integer_type(self, bits: u32) -> Type<'m> {
        // SAFETY: the context is live.
        self.wrap(unsafe { LLVMIntTypeInContext(LLVMGetModuleContext(self.0), bits) })
    }

    pub fn type_of(self, value: Value<'m>) -> Type<'m> {
        // SAFETY: `LLVMTypeOf` takes any value.
        self.wrap(unsafe { LLVMTypeOf(value.raw()) })
    }

    /// Returns the type in the `sret` attribute of the first parameter of `function`, if it has that attribute.
    pub fn sret_type(self, function: Value<'m>) -> Option<Type<'m>> {
        // The attribute index 0 stands for the return value.
        const FIRST_PARAMETER: LLVMAttributeIndex = 1;
        assert!(function.is_function());
        // SAFETY: this is a function, and `sret` always holds a type.
        unsafe {
            // The second argument is the length of the name.
            let sret = LLVMGetEnumAttributeKindForName(c"sret".as_ptr(), 4);
            let attribute = LLVMGetEnumAttributeAtIndex(function.raw(), FIRST_PARAMETER, sret);
            if attribute.is_null() {
                return None;
            }
            Some(self.wrap(LLVMGetTypeAttributeValue(attribute)))
        }
    }
}

impl<'m> Type<'m> {
    fn data_layout(self) -> LLVMTargetDataRef {
        // SAFETY: the module is live.
        unsafe { LLVMGetModuleDataLayout(self.module.raw_module()) }
    }

    fn is_sized(self) -> bool {
        // SAFETY: `LLVMTypeIsSized` takes any type.
        unsafe { LLVMTypeIsSized(self.raw) != 0 }
    }

    /// Returns the size (`getTypeAllocSize`) and the ABI alignment in bytes, or `None` for an unsized type.
    pub fn size_and_alignment(self) -> Option<(u64, u64)> {
        if !self.is_sized() {
            return None;
        }
        // SAFETY: the type is sized.
        unsafe {
            let size = LLVMABISizeOfType(self.data_layout(), self.raw);
            let alignment = LLVMABIAlignmentOfType(self.data_layout(), self.raw);
            Some((size, alignment.into()))
        }
    }

    /// Returns what kind of type this is, with its elements or fields.
    pub fn kind(self) -> TypeKind<'m> {
        if !self.is_sized() {
            return TypeKind::Other;
        }
        // SAFETY: each getter is called on its own kind of type, and the type is sized.
        unsafe {
            match LLVMGetTypeKind(self.raw) {
                LLVMTypeKind::LLVMIntegerTypeKind => TypeKind::Integer { bits: LLVMGetIntTypeWidth(self.raw) },
                LLVMTypeKind::LLVMHalfTypeKind => TypeKind::Float { bits: 16 },
                LLVMTypeKind::LLVMFloatTypeKind => TypeKind::Float { bits: 32 },
                LLVMTypeKind::LLVMDoubleTypeKind => TypeKind::Float { bits: 64 },
                LLVMTypeKind::LLVMArrayTypeKind => {
                    let element = self.module.wrap(LLVMGetElementType(self.raw));
                    TypeKind::Array(element, LLVMGetArrayLength2(self.raw))
                }
                LLVMTypeKind::LLVMVectorTypeKind => {
                    let element = self.module.wrap(LLVMGetElementType(self.raw));
                    TypeKind::Vector(element, LLVMGetVectorSize(self.raw).into())
                }
                LLVMTypeKind::LLVMStructTypeKind => TypeKind::Struct(self.struct_name(), self.struct_fields()),
                _ => TypeKind::Other,
            }
        }
    }

    /// Returns the name of a struct type, which is empty for a literal or unnamed one.
    ///
    /// # Safety
    /// This is a struct type.
    unsafe fn struct_name(self) -> String {
        // SAFETY: only an identified struct is asked for its name, which is null or a C string.
        unsafe {
            if LLVMIsLiteralStruct(self.raw) != 0 {
                return String::new();
            }
            let name = LLVMGetStructName(self.raw);
            if name.is_null() {
                return String::new();
            }
            CStr::from_ptr(name).to_string_lossy().into_owned()
        }
    }

    /// Returns the type and the byte offset of each field of a struct type.
    ///
    /// # Safety
    /// This is a sized struct type.
    unsafe fn struct_fields(self) -> Vec<(Self, u64)> {
        let mut fields = Vec::new();
        // SAFETY: the caller guarantees the kind of type, and the indices are in range.
        unsafe {
            for index in 0..LLVMCountStructElementTypes(self.raw) {
                let field_type = self.module.wrap(LLVMStructGetTypeAtIndex(self.raw, index));
                let offset = LLVMOffsetOfElement(self.data_layout(), self.raw, index);
                fields.push((field_type, offset));
            }
        }
        fields
    }

    /// Returns what a load of this type would read at the byte `offset` in `constant`, if LLVM can fold that load
    /// (`ConstantFoldLoadFromConst`).
    pub fn read(self, constant: Value<'m>, offset: u64) -> Option<Value<'m>> {
        assert!(constant.is(LLVMIsAConstant) && self.is_sized());
        // SAFETY: this is a constant, and the type has a size.
        unsafe { Value::new(shim::OfflinkConstantAt(self.module.raw_module(), constant.raw(), self.raw, offset)) }
    }

    /// Returns the `ConstantInt` of this integer type with `value`.
    pub fn integer(self, value: u64) -> Value<'m> {
        assert!(matches!(self.kind(), TypeKind::Integer { .. }));
        // SAFETY: this is an integer type.
        unsafe { Value::new(LLVMConstInt(self.raw, value, 0)) }.expect("LLVM made the constant")
    }
}

impl Value<'_> {
    /// Returns the type of a function, or the function type that a call expects, as textual IR.
    pub fn signature(self) -> String {
        // SAFETY: each getter is called on its own kind of value, and the message is ours.
        unsafe {
            let function_type = if self.callee().is_some() {
                LLVMGetCalledFunctionType(self.raw())
            } else {
                LLVMGlobalGetValueType(self.global())
            };
            take_message(LLVMPrintTypeToString(function_type))
        }
    }

    /// Returns whether this is `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        self.is(LLVMIsAUndefValue)
    }
}
