//! Lowers the reads of SYCL's specialization constants, and describes the constants to the runtime.
//!
//! A specialization constant is a value that the host may set before a kernel runs. The front end turns each read into
//! a call of a *reader* function, with the constant's name, its default and a buffer. There are two ways to lower that:
//!
//! - *Native*: each scalar in the constant becomes a SPIR-V specialization constant, with an ID of its own.
//! - *Emulated*: the kernel loads the constant from the buffer, which the runtime fills.
//!
//! The IDs and the layout of the buffer are those of Intel's `sycl-post-link`.

use super::ImageError;
use super::post_link::Lowering;
use crate::llvm::{Builder, Module, Opcode, Type, TypeKind, Types, Value};
use crate::names::without_mangling_prefix;
use std::collections::HashMap;

/// The names of the reader functions start with these, after the mangling prefix.
const READERS: [&str; 2] = ["__sycl_getScalar2020SpecConstantValue", "__sycl_getComposite2020SpecConstantValue"];
/// The ID of a descriptor that only moves the runtime past padding.
const PADDING_ID: u64 = u32::MAX as u64;

/// Describes one scalar of a native constant, the whole of an emulated one, or padding.
pub(super) struct Descriptor {
    pub id: u64,
    /// The offset from the start of the constant, in bytes.
    pub offset: u64,
    pub size: u64,
}

/// The specialization constants of one image.
#[derive(Default)]
pub struct Constants {
    /// The name and the descriptors of each constant, in the order of their IDs.
    pub(super) descriptors: Vec<(String, Vec<Descriptor>)>,
    /// The default values of all the constants, in that order.
    pub(super) defaults: Vec<u8>,
    /// The first ID of each native constant, by name.
    first_ids: HashMap<String, u64>,
    /// The first ID that no native constant has.
    next_id: u64,
    /// The offset of each emulated constant in the buffer, by name.
    buffer_offsets: HashMap<String, u64>,
}

/// Whether `module` reads any specialization constant.
pub fn are_read(module: &Module) -> bool {
    !reader_calls(module).is_empty()
}

/// Whether the function `name` reads a specialization constant.
pub fn is_reader(name: &str) -> bool {
    READERS.iter().any(|reader| without_mangling_prefix(name).starts_with(reader))
}

/// Returns the calls of readers in the order in which `sycl-post-link` numbers them: by reader, and then last
/// call first.
fn reader_calls<'m>(module: &'m Module) -> Vec<Value<'m>> {
    let symbols = module.symbols();
    let readers: Vec<Value> =
        symbols.iter().copied().filter(|symbol| symbol.is_function() && is_reader(&symbol.name())).collect();
    if readers.is_empty() {
        return Vec::new();
    }

    let mut calls_by_reader = vec![Vec::new(); readers.len()];
    for instruction in symbols.iter().flat_map(|symbol| symbol.instructions()) {
        if instruction.opcode() == Some(Opcode::LLVMCall)
            && let Some(index) = readers.iter().position(|&reader| instruction.callee() == Some(reader))
        {
            calls_by_reader[index].push(instruction);
        }
    }
    calls_by_reader.into_iter().flat_map(|calls| calls.into_iter().rev()).collect()
}

/// Lowers each read of a specialization constant in `module`, and returns the constants that it found.
pub fn lower(module: &mut Module, lowering: Lowering) -> Result<Constants, ImageError> {
    let mut constants = Constants::default();
    module.replace_calls::<ImageError>(reader_calls, |builder, call| {
        let read = ConstantRead::parse(builder.types, call)?;
        let value = match lowering {
            Lowering::Native => constants.lower_native(builder, &read)?,
            Lowering::Emulation => constants.lower_emulated(builder, &read),
        };
        Ok(read.return_value(builder, value))
    })?;
    module.erase_unused();
    Ok(constants)
}

/// Replaces each read of a specialization constant in `module` with the constant's default.
pub fn fold_defaults(module: &mut Module) -> Result<(), ImageError> {
    module.replace_calls::<ImageError>(reader_calls, |builder, call| {
        let read = ConstantRead::parse(builder.types, call)?;
        let value = match read.memory_type.read(read.initializer, 0) {
            Some(default) => default,
            // A union's initializer may have another type than the union.
            None => builder.load(read.memory_type, read.variable, 0),
        };
        Ok(read.return_value(builder, value))
    })?;
    module.erase_unused();
    Ok(())
}

/// One call of a reader.
struct ConstantRead<'m> {
    name: String,
    /// The constant's `specialization_id` variable.
    variable: Value<'m>,
    /// The initializer of `variable`, which starts with the default value.
    initializer: Value<'m>,
    /// The buffer that holds the emulated constants.
    buffer: Value<'m>,
    /// The constant's type in memory, where a `bool` is a byte.
    memory_type: Type<'m>,
    size: u64,
    alignment: u64,
    is_bool: bool,
    /// The `sret` argument, if the reader returns the constant in memory.
    result_address: Option<Value<'m>>,
}

impl<'m> ConstantRead<'m> {
    /// Reads the arguments of `call`. It fails if they do not lead to the constant's name and default.
    fn parse(types: Types<'m>, call: Value<'m>) -> Result<Self, ImageError> {
        Self::try_parse(types, call).ok_or_else(|| {
            let function = call.parent_function().map(Value::name).unwrap_or_default();
            ImageError::UnknownConstant { function }
        })
    }

    fn try_parse(types: Types<'m>, call: Value<'m>) -> Option<Self> {
        let sret_type = types.sret_type(call.callee()?);
        let mut operands = &call.operands()[..];
        let mut result_address = None;
        if sret_type.is_some() {
            let (&address, rest) = operands.split_first()?;
            result_address = Some(address);
            operands = rest;
        }
        let &[name, variable, buffer, _callee] = operands else { return None };

        let name = underlying_global(name).initializer()?.as_bytes()?;
        let variable = underlying_global(variable);
        let value_type = sret_type.unwrap_or(types.type_of(call));
        let is_bool = matches!(value_type.kind(), TypeKind::Integer { bits: 1 });
        let (size, alignment) = value_type.size_and_alignment()?;
        Some(Self {
            name: String::from_utf8_lossy(name).trim_end_matches('\0').to_owned(),
            variable,
            initializer: variable.initializer()?,
            buffer,
            memory_type: if is_bool { types.integer_type(8) } else { value_type },
            size,
            alignment,
            is_bool,
            result_address,
        })
    }

    /// Returns the bytes of the default value, with zero for each byte that is not known.
    fn default_bytes(&self, types: Types<'m>) -> Vec<u8> {
        let byte_type = types.integer_type(8);
        let mut bytes = Vec::new();
        for offset in 0..self.size {
            let byte = byte_type.read(self.initializer, offset).and_then(Value::as_integer);
            bytes.push(byte.unwrap_or(0) as u8);
        }
        bytes
    }

    /// Hands `value` to the caller as the reader would. Returns what replaces the call's result, if it has one.
    fn return_value(&self, builder: &Builder<'m>, value: Value<'m>) -> Option<Value<'m>> {
        match self.result_address {
            Some(address) => {
                builder.store(value, address);
                None
            }
            None if self.is_bool => Some(builder.truncate(value, builder.types.integer_type(1))),
            None => Some(value),
        }
    }
}

/// Returns the global that `argument` points to. Unoptimized code passes the pointer through a local variable.
fn underlying_global(argument: Value) -> Value {
    let value = argument.without_casts();
    if !value.is_simple_load() {
        return value;
    }

    // Look for the only store to the local variable. A store's operands are the value and then the address.
    let slot = value.operands()[0].without_casts();
    let pointers_to_slot = slot.users().into_iter().filter(|user| user.is_pointer_cast()).chain([slot]);
    let stores: Vec<Value> = pointers_to_slot
        .flat_map(Value::users)
        .filter(|user| user.opcode() == Some(Opcode::LLVMStore) && user.operands()[1].without_casts() == slot)
        .collect();
    match stores[..] {
        [only] => only.operands()[0].without_casts(),
        _ => value,
    }
}

impl Constants {
    pub fn is_empty(&self) -> bool {
        self.descriptors.is_empty()
    }

    /// Builds the value of `read` from SPIR-V specialization constants. The first read of a constant assigns its IDs.
    fn lower_native<'m>(&mut self, builder: &Builder<'m>, read: &ConstantRead<'m>) -> Result<Value<'m>, ImageError> {
        let known_id = self.first_ids.get(&read.name).copied();
        let first_id = known_id.unwrap_or(self.next_id);
        let mut native = NativeBuilder { builder, read, next_id: first_id, descriptors: Vec::new() };
        let value = native.build(read.memory_type, 0).ok_or_else(|| ImageError::NotNumbers(read.name.clone()))?;

        if known_id.is_none() {
            self.first_ids.insert(read.name.clone(), first_id);
            self.next_id = native.next_id;
            self.descriptors.push((read.name.clone(), native.descriptors));
            self.defaults.extend(read.default_bytes(builder.types));
        }
        Ok(value)
    }

    /// Loads the value of `read` from the runtime's buffer. The first read of a constant assigns its offset.
    fn lower_emulated<'m>(&mut self, builder: &Builder<'m>, read: &ConstantRead<'m>) -> Value<'m> {
        if !self.buffer_offsets.contains_key(&read.name) {
            let end = self.defaults.len() as u64;
            let offset = end.next_multiple_of(read.alignment);
            if offset > end
                && let Some((_, previous)) = self.descriptors.last_mut()
            {
                // The gap is described as padding at the end of the previous constant. The first descriptor of that
                // constant spans all of it, so the gap starts at that descriptor's size.
                previous.push(Descriptor { id: PADDING_ID, offset: previous[0].size, size: offset - end });
            }

            let id = self.descriptors.len() as u64;
            self.buffer_offsets.insert(read.name.clone(), offset);
            self.descriptors.push((read.name.clone(), vec![Descriptor { id, offset: 0, size: read.size }]));
            self.defaults.resize(offset as usize, 0);
            self.defaults.extend(read.default_bytes(builder.types));
        }
        builder.load(read.memory_type, read.buffer, self.buffer_offsets[&read.name])
    }
}

/// Builds a native constant from one SPIR-V specialization constant for each scalar in it.
struct NativeBuilder<'a, 'm> {
    builder: &'a Builder<'m>,
    read: &'a ConstantRead<'m>,
    next_id: u64,
    descriptors: Vec<Descriptor>,
}

impl<'m> NativeBuilder<'_, 'm> {
    /// Builds the member of type `value_type` at `offset` in the constant. Returns `None` if it is not all numbers.
    fn build(&mut self, value_type: Type<'m>, offset: u64) -> Option<Value<'m>> {
        let (size, _) = value_type.size_and_alignment()?;
        let default = value_type.read(self.read.initializer, offset);
        if default.is_some_and(Value::is_undefined) {
            // The member is padding that the compiler spelled out. It uses up an ID, as in `sycl-post-link`.
            self.next_id += 1;
            return default;
        }

        let members = match value_type.kind() {
            TypeKind::Integer { .. } | TypeKind::Float { .. } => {
                let id = self.builder.types.integer_type(32).integer(self.next_id);
                self.descriptors.push(Descriptor { id: self.next_id, offset, size });
                self.next_id += 1;
                let function = format!("_Z20__spirv_SpecConstanti{}", mangle(value_type));
                return Some(self.builder.call_spir(&function, value_type, &[id, default?]));
            }
            TypeKind::Array(element, count) | TypeKind::Vector(element, count) => {
                let (stride, _) = element.size_and_alignment()?;
                (0..count).map(|index| (element, index * stride)).collect()
            }
            TypeKind::Struct(_, fields) => fields,
            TypeKind::Other => return None,
        };

        let mut values = Vec::new();
        for &(member_type, member_offset) in &members {
            values.push(self.build(member_type, offset + member_offset)?);
        }
        // Tail padding is described for each struct, and for an array or vector that is as large as the whole constant.
        if matches!(value_type.kind(), TypeKind::Struct(..)) || size == self.read.size {
            self.describe_tail_padding(offset, offset + size);
        }

        let parameters: String = members.iter().map(|&(member_type, _)| mangle(member_type)).collect();
        let function = format!("_Z29__spirv_SpecConstantComposite{parameters}_R{}", mangle(value_type));
        Some(self.builder.call_spir(&function, value_type, &values))
    }

    /// Adds a descriptor for the padding at the end of the member that spans from `start` to `end`, if it has any.
    ///
    /// The runtime adds up the sizes of a constant's descriptors to find the next constant's default, so the padding
    /// must be counted too.
    fn describe_tail_padding(&mut self, start: u64, end: u64) {
        let described_end = match self.descriptors.last() {
            Some(last) => start.max(last.offset + last.size),
            None => start,
        };
        if described_end < end {
            self.descriptors.push(Descriptor { id: PADDING_ID, offset: described_end, size: end - described_end });
        }
    }
}

/// Returns the code for `value_type` in the mangled name of a SPIR-V builtin.
fn mangle(value_type: Type) -> String {
    match value_type.kind() {
        TypeKind::Integer { bits: 8 } => "a".into(),
        TypeKind::Integer { bits: 16 } => "s".into(),
        TypeKind::Integer { bits: 32 } => "i".into(),
        TypeKind::Integer { .. } => "x".into(),
        TypeKind::Float { bits: 16 } => "Dh".into(),
        TypeKind::Float { bits: 32 } => "f".into(),
        TypeKind::Float { .. } => "d".into(),
        TypeKind::Array(element, count) => format!("A{count}_{}", mangle(element)),
        TypeKind::Vector(element, count) => format!("Dv{count}_{}", mangle(element)),
        TypeKind::Struct(name, _) => name,
        TypeKind::Other => String::new(),
    }
}
