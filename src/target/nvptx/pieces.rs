//! What the pieces of an NVPTX module must know of one another.
//!
//! nvlink adds up each kernel's registers, stack and shared memory. But it refuses a callee with more registers than
//! the launch bounds of a caller allow, and ptxas cannot see the bounds of another object.

use super::ANNOTATIONS;
use crate::llvm::{Module, Value};
use crate::target::PieceRules;
use std::collections::HashMap;

const WARP: u64 = super::WARP_SIZE as u64;
/// Each processor has four schedulers, with a register file each.
const SCHEDULERS: u64 = 4;
const REGISTERS_PER_SCHEDULER: u64 = 16 << 10;
const REGISTER_STEP: u64 = 8;
const MOST_REGISTERS: u64 = 255;
/// ptxas needs as many for a call, whatever it is told.
const FEWEST_REGISTERS: u64 = 24;

pub struct Rules;

impl PieceRules for Rules {
    fn usual_size(&self) -> u64 {
        2048
    }

    fn register_limits<'m>(&self, module: &'m Module) -> Vec<(Value<'m>, u32)> {
        let annotations = annotations(module);
        let limit_of = |kernel: Value<'m>| {
            // LLVM 19 has an annotation for each axis, and later releases an attribute with a list.
            let stated = |name: &str| {
                let listed = kernel.attribute(&format!("nvvm.{name}")).unwrap_or_default();
                let annotated = ["", "x", "y", "z"].map(|axis| annotations.get(&(kernel, format!("{name}{axis}"))));
                let numbers = listed.split(',').filter_map(|number| number.trim().parse().ok());
                numbers.chain(annotated.into_iter().flatten().copied()).reduce(u64::saturating_mul)
            };
            let threads = stated("reqntid").or_else(|| stated("maxntid"));
            let by_threads = threads.map(|threads| registers_for(threads, stated("minctasm").unwrap_or(1)));
            let limit =
                by_threads.into_iter().chain(stated("maxnreg")).min().filter(|&limit| limit < MOST_REGISTERS)?;
            Some((kernel, limit.max(FEWEST_REGISTERS) as u32))
        };
        module.symbols().into_iter().filter(|value| value.is_function()).filter_map(limit_of).collect()
    }
}

/// Each row is a symbol, and then pairs of a name and a number.
fn annotations<'m>(module: &'m Module) -> HashMap<(Value<'m>, String), u64> {
    let mut found = HashMap::new();
    for row in module.table(ANNOTATIONS) {
        let [Some(subject), pairs @ ..] = &row[..] else { continue };
        for pair in pairs.chunks_exact(2) {
            let (name, number) = (pair[0].and_then(Value::metadata_text), pair[1].and_then(Value::as_integer));
            found.extend(name.zip(number).map(|(name, number)| ((*subject, name), number)));
        }
    }
    found
}

/// The most that each thread may have, if so many blocks are to fit on one processor.
fn registers_for(threads: u64, blocks: u64) -> u64 {
    let warps_per_scheduler = threads.div_ceil(WARP).saturating_mul(blocks).div_ceil(SCHEDULERS).max(1);
    REGISTERS_PER_SCHEDULER / warps_per_scheduler / WARP / REGISTER_STEP * REGISTER_STEP
}
