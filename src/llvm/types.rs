//! Types, with their layout in one module.

use super::module::Module;
use super::sys::core::*;
use super::sys::prelude::{LLVMModuleRef, LLVMTypeRef};
use super::sys::target::{self as layout, LLVMTargetDataRef};
use super::sys::{LLVMAttributeIndex, LLVMTypeKind as Kind};
use super::value::Value;
use super::{shim, take_message};
use std::marker::PhantomData;

/// Gives the types of a module. Invariant: that module lives for `'m`.
#[derive(Clone, Copy)]
pub struct Types<'m>(pub(super) LLVMModuleRef, PhantomData<&'m ()>);

/// Invariant: a type of the context of `module`.
#[derive(Clone, Copy)]
pub struct Type<'m> {
    pub(super) raw: LLVMTypeRef,
    module: Types<'m>,
}

pub enum TypeKind<'m> {
    Integer {
        bits: u32,
    },
    Float {
        bits: u32,
    },
    Array(Type<'m>, u64),
    Vector(Type<'m>, u64),
    /// The name, and each field with its offset.
    Struct(String, Vec<(Type<'m>, u64)>),
    Other,
}

impl Module<'_> {
    pub(super) fn types(&self) -> Types<'_> {
        Types(self.raw(), PhantomData)
    }
}

impl<'m> Types<'m> {
    fn with(self, raw: LLVMTypeRef) -> Type<'m> {
        Type { raw, module: self }
    }

    pub fn integer_type(self, bits: u32) -> Type<'m> {
        // SAFETY: the context is live.
        self.with(unsafe { LLVMIntTypeInContext(LLVMGetModuleContext(self.0), bits) })
    }

    pub fn type_of(self, value: Value<'m>) -> Type<'m> {
        // SAFETY: takes any value.
        self.with(unsafe { LLVMTypeOf(value.raw()) })
    }

    /// The type that `function` returns through its first parameter, if it does so.
    pub fn indirect_result_of(self, function: Value<'m>) -> Option<Type<'m>> {
        const FIRST_PARAMETER: LLVMAttributeIndex = 1;
        assert!(function.is_function());
        // SAFETY: this is a function, and `sret` always holds a type.
        unsafe {
            let sret = LLVMGetEnumAttributeKindForName(c"sret".as_ptr(), 4);
            let attribute = LLVMGetEnumAttributeAtIndex(function.raw(), FIRST_PARAMETER, sret);
            (!attribute.is_null()).then(|| self.with(LLVMGetTypeAttributeValue(attribute)))
        }
    }
}

impl<'m> Type<'m> {
    fn layout(self) -> LLVMTargetDataRef {
        // SAFETY: the module is live.
        unsafe { layout::LLVMGetModuleDataLayout(self.module.0) }
    }

    /// The size and the alignment, for a type that has them.
    pub fn size_and_alignment(self) -> Option<(u64, u64)> {
        // SAFETY: only a sized type is measured.
        unsafe {
            let measure = || {
                (
                    layout::LLVMABISizeOfType(self.layout(), self.raw),
                    layout::LLVMABIAlignmentOfType(self.layout(), self.raw).into(),
                )
            };
            (LLVMTypeIsSized(self.raw) != 0).then(measure)
        }
    }

    pub fn kind(self) -> TypeKind<'m> {
        // SAFETY: each getter is called on its own kind of type, with indexes in range.
        unsafe {
            let element = || self.module.with(LLVMGetElementType(self.raw));
            match LLVMGetTypeKind(self.raw) {
                _ if LLVMTypeIsSized(self.raw) == 0 => TypeKind::Other,
                Kind::LLVMIntegerTypeKind => TypeKind::Integer { bits: LLVMGetIntTypeWidth(self.raw) },
                Kind::LLVMHalfTypeKind => TypeKind::Float { bits: 16 },
                Kind::LLVMFloatTypeKind => TypeKind::Float { bits: 32 },
                Kind::LLVMDoubleTypeKind => TypeKind::Float { bits: 64 },
                Kind::LLVMArrayTypeKind => TypeKind::Array(element(), LLVMGetArrayLength2(self.raw)),
                Kind::LLVMVectorTypeKind => TypeKind::Vector(element(), LLVMGetVectorSize(self.raw).into()),
                Kind::LLVMStructTypeKind => {
                    let field = |at| {
                        (
                            self.module.with(LLVMStructGetTypeAtIndex(self.raw, at)),
                            layout::LLVMOffsetOfElement(self.layout(), self.raw, at),
                        )
                    };
                    let name =
                        if LLVMIsLiteralStruct(self.raw) == 0 { LLVMGetStructName(self.raw) } else { std::ptr::null() };
                    let name = if name.is_null() { c"" } else { std::ffi::CStr::from_ptr(name) };
                    TypeKind::Struct(
                        name.to_string_lossy().into_owned(),
                        (0..LLVMCountStructElementTypes(self.raw)).map(field).collect(),
                    )
                }
                _ => TypeKind::Other,
            }
        }
    }

    /// What a load of this type would read at `offset` in `constant`.
    pub fn read(self, constant: Value<'m>, offset: u64) -> Option<Value<'m>> {
        assert!(constant.is(LLVMIsAConstant) && self.size_and_alignment().is_some());
        // SAFETY: this is a constant, and the type has a size.
        unsafe { Value::new(shim::OfflinkConstantAt(self.module.0, constant.raw(), self.raw, offset)) }
    }

    pub fn integer(self, value: u64) -> Value<'m> {
        assert!(matches!(self.kind(), TypeKind::Integer { .. }));
        // SAFETY: this is an integer type.
        unsafe { Value::new(LLVMConstInt(self.raw, value, 0)) }.expect("LLVM made the constant")
    }
}

impl Value<'_> {
    /// The type of a function, or of the one that a call expects, as text.
    pub fn signature(self) -> String {
        // SAFETY: each getter is called on its own kind of value, and the message is ours.
        unsafe {
            let kind = if self.callee().is_some() {
                LLVMGetCalledFunctionType(self.raw())
            } else {
                LLVMGlobalGetValueType(self.global())
            };
            take_message(LLVMPrintTypeToString(kind))
        }
    }

    pub fn is_undefined(self) -> bool {
        self.is(LLVMIsAUndefValue)
    }
}
