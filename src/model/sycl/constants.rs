//! Lowers the reads of specialization constants, and says where each lies in the runtime's buffer.

use super::Fault;
use super::post_link::Lowering;
use crate::llvm::{Builder, Module, Opcode, Type, TypeKind, Types, Value};
use crate::names::without_mangling_prefix;
use std::collections::HashMap;

const READERS: [&str; 2] = ["__sycl_getScalar2020SpecConstantValue", "__sycl_getComposite2020SpecConstantValue"];
/// The ID of a descriptor that only moves the runtime past padding.
const PADDING: u64 = u32::MAX as u64;

/// The constants of one image, in the order of their IDs.
#[derive(Default)]
pub struct Constants {
    /// For each name, triples of an ID, an offset in the constant and a size.
    pub descriptors: Vec<(String, Vec<[u64; 3]>)>,
    pub defaults: Vec<u8>,
    /// By name: the first ID if native, the offset in the buffer if emulated.
    places: HashMap<String, u64>,
    next_id: u64,
}

pub fn are_read(module: &Module) -> bool {
    !reads(module).is_empty()
}

/// Whether the function `name` reads a specialization constant.
pub fn is_reader(name: &str) -> bool {
    READERS.iter().any(|reader| without_mangling_prefix(name).starts_with(reader))
}

/// In the order in which sycl-post-link numbers them: by reader, and from the last call to the first.
fn reads<'m>(module: &'m Module) -> Vec<Value<'m>> {
    let symbols = module.symbols();
    let readers: Vec<Value> =
        symbols.iter().copied().filter(|symbol| symbol.is_function() && is_reader(&symbol.name())).collect();
    if readers.is_empty() {
        return Vec::new();
    }
    let reader_of = |call: &Value| {
        readers.iter().position(|&reader| call.opcode() == Some(Opcode::LLVMCall) && call.callee() == Some(reader))
    };
    let mut calls: Vec<Value> =
        symbols.iter().flat_map(|symbol| symbol.instructions()).filter(|call| reader_of(call).is_some()).collect();
    calls.reverse();
    calls.sort_by_key(reader_of);
    calls
}

pub fn lower(module: &mut Module, lowering: Lowering) -> Result<Constants, Fault> {
    let mut constants = Constants::default();
    module.replace_calls::<Fault>(reads, |builder, call| {
        let read = Read::of(builder.types, call)?;
        let value = match lowering {
            Lowering::Native => constants.native(builder, &read)?,
            Lowering::Emulation => constants.emulated(builder, &read),
        };
        Ok(read.deliver(builder, value))
    })?;
    module.erase_unused();
    Ok(constants)
}

/// Makes each read give the constant's default.
pub fn fold_defaults(module: &mut Module) -> Result<(), Fault> {
    module.replace_calls::<Fault>(reads, |builder, call| {
        let read = Read::of(builder.types, call)?;
        // A union's initializer may have another type than the union.
        let value = read.kind.read(read.default, 0).unwrap_or_else(|| builder.load(read.kind, read.variable, 0));
        Ok(read.deliver(builder, value))
    })?;
    module.erase_unused();
    Ok(())
}

struct Read<'m> {
    name: String,
    /// The `specialization_id`, and its initializer, which starts with the default.
    variable: Value<'m>,
    default: Value<'m>,
    buffer: Value<'m>,
    /// As it lies in memory, where a `bool` is a byte.
    kind: Type<'m>,
    size: u64,
    alignment: u64,
    is_bool: bool,
    result_address: Option<Value<'m>>,
}

impl<'m> Read<'m> {
    fn of(types: Types<'m>, call: Value<'m>) -> Result<Self, Fault> {
        let read = || {
            let indirect = types.indirect_result_of(call.callee()?);
            let operands = call.operands();
            let [name, variable, buffer, _callee] = operands.get(usize::from(indirect.is_some())..)?.try_into().ok()?;
            let name = origin(name).initializer()?.as_bytes()?;
            let kind = indirect.unwrap_or(types.type_of(call));
            let is_bool = matches!(kind.kind(), TypeKind::Integer { bits: 1 });
            let (size, alignment) = kind.size_and_alignment()?;
            Some(Self {
                name: String::from_utf8_lossy(name).trim_end_matches('\0').to_owned(),
                variable: origin(variable),
                default: origin(variable).initializer()?,
                buffer,
                kind: if is_bool { types.integer_type(8) } else { kind },
                size,
                alignment,
                is_bool,
                result_address: indirect.map(|_| operands[0]),
            })
        };
        let function = || call.parent_function().map(Value::name).unwrap_or_default();
        read().ok_or_else(|| Fault::UnknownConstant { function: function() })
    }

    fn default_bytes(&self, types: Types<'m>) -> impl Iterator<Item = u8> {
        let (byte, default) = (types.integer_type(8), self.default);
        (0..self.size).map(move |at| byte.read(default, at).and_then(Value::as_integer).unwrap_or(0) as u8)
    }

    fn deliver(&self, builder: &Builder<'m>, value: Value<'m>) -> Option<Value<'m>> {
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

/// The global behind an argument. Unoptimized code passes it through a local variable.
fn origin(argument: Value) -> Value {
    let value = argument.without_casts();
    if !value.is_plain_load() {
        return value;
    }
    let slot = value.operands()[0].without_casts();
    let aliases = slot.users().into_iter().filter(|user| user.is_pointer_cast()).chain([slot]);
    let is_store =
        |user: &Value| user.opcode() == Some(Opcode::LLVMStore) && user.operands()[1].without_casts() == slot;
    match aliases.flat_map(Value::users).filter(is_store).collect::<Vec<_>>()[..] {
        [only] => only.operands()[0].without_casts(),
        _ => value,
    }
}

impl Constants {
    fn native<'m>(&mut self, builder: &Builder<'m>, read: &Read<'m>) -> Result<Value<'m>, Fault> {
        let known = self.places.get(&read.name).copied();
        let mut leaves = Leaves { builder, read, next_id: known.unwrap_or(self.next_id), descriptors: Vec::new() };
        let value = leaves.build(read.kind, 0).ok_or_else(|| Fault::NotNumbers(read.name.clone()))?;
        if known.is_none() {
            self.places.insert(read.name.clone(), std::mem::replace(&mut self.next_id, leaves.next_id));
            self.descriptors.push((read.name.clone(), leaves.descriptors));
            self.defaults.extend(read.default_bytes(builder.types));
        }
        Ok(value)
    }

    fn emulated<'m>(&mut self, builder: &Builder<'m>, read: &Read<'m>) -> Value<'m> {
        if !self.places.contains_key(&read.name) {
            let end = self.defaults.len() as u64;
            let offset = end.next_multiple_of(read.alignment);
            if let Some((_, previous)) = self.descriptors.last_mut().filter(|_| offset > end) {
                previous.push([PADDING, previous[0][2], offset - end]);
            }
            self.places.insert(read.name.clone(), offset);
            self.descriptors.push((read.name.clone(), vec![[self.descriptors.len() as u64, 0, read.size]]));
            self.defaults.resize(offset as usize, 0);
            self.defaults.extend(read.default_bytes(builder.types));
        }
        builder.load(read.kind, read.buffer, self.places[&read.name])
    }
}

/// Builds a native constant from one SPIR-V constant for each number in it.
struct Leaves<'a, 'm> {
    builder: &'a Builder<'m>,
    read: &'a Read<'m>,
    next_id: u64,
    descriptors: Vec<[u64; 3]>,
}

impl<'m> Leaves<'_, 'm> {
    fn build(&mut self, kind: Type<'m>, offset: u64) -> Option<Value<'m>> {
        let (size, default) = (kind.size_and_alignment()?.0, kind.read(self.read.default, offset));
        let members = match kind.kind() {
            // Padding that the compiler spelled out. It uses up an ID, as in sycl-post-link.
            _ if default.is_some_and(Value::is_undefined) => {
                self.next_id += 1;
                return default;
            }
            TypeKind::Integer { .. } | TypeKind::Float { .. } => {
                let id = self.builder.types.integer_type(32).integer(self.next_id);
                self.descriptors.push([self.next_id, offset, size]);
                self.next_id += 1;
                return Some(self.builder.call_spir(
                    &format!("_Z20__spirv_SpecConstanti{}", mangle(kind)),
                    kind,
                    &[id, default?],
                ));
            }
            TypeKind::Array(element, count) | TypeKind::Vector(element, count) => {
                let stride = element.size_and_alignment()?.0;
                (0..count).map(|at| (element, at * stride)).collect()
            }
            TypeKind::Struct(_, fields) => fields,
            TypeKind::Other => return None,
        };
        let values: Vec<Value> =
            members.iter().map(|&(member, at)| self.build(member, offset + at)).collect::<Option<_>>()?;
        // The runtime adds up the descriptors to find the next constant's default.
        let described = self.descriptors.last().map_or(0, |[_, start, size]| start + size).max(offset);
        let is_whole = matches!(kind.kind(), TypeKind::Struct(..)) || size == self.read.size;
        self.descriptors
            .extend((is_whole && described < offset + size).then(|| [PADDING, described, offset + size - described]));
        let types: String = members.iter().map(|&(member, _)| mangle(member)).collect();
        Some(self.builder.call_spir(
            &format!("_Z29__spirv_SpecConstantComposite{types}_R{}", mangle(kind)),
            kind,
            &values,
        ))
    }
}

fn mangle(kind: Type) -> String {
    match kind.kind() {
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
