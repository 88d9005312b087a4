//! Makes the summary of a large module in several *rounds*, each of which reads the bodies of only some functions.
//!
//! The rounds run in parallel, and none holds all the IR of a library that is one file.

use super::summary;
use crate::llvm::{self, Result};
use crate::symbols::{ImplicitDependency, Summary};

/// The fewest bytes of function bodies for one round, which takes about 20 ms to read and verify them.
pub const MIN_BYTES_PER_ROUND: usize = 128 << 10;
/// Each round also reads all that is not a body. So it gets at least this many bytes of bodies for each such byte.
const BODY_BYTES_PER_OTHER_BYTE: usize = 2;

/// One round of `count`. It reads each `count`th function, from the one at `index` on.
#[derive(Clone, Copy)]
pub struct Round {
    index: usize,
    count: usize,
}

/// Returns the rounds in which to summarize `bitcode`.
pub fn plan(bitcode: &[u8]) -> Vec<Round> {
    let body_bytes = llvm::bytes_of_bodies(bitcode);
    let other_bytes = bitcode.len().saturating_sub(body_bytes);
    let count = (body_bytes / MIN_BYTES_PER_ROUND.max(other_bytes * BODY_BYTES_PER_OTHER_BYTE)).max(1);
    (0..count).map(|index| Round { index, count }).collect()
}

/// Returns what one `round` finds in `bitcode`.
pub fn summarize(bitcode: &[u8], round: Round) -> Result<Summary> {
    summary::summarize_with_bodies(bitcode, |symbol| symbol as usize % round.count == round.index)
}

/// Returns the summary of a module, from the results of all its rounds in order. LLVM reads a function that takes the
/// address of a label in each round that reads the label's function. The calls that it makes then count more than once,
/// which is safe.
pub fn merge(rounds: Vec<Summary>) -> Summary {
    let count = rounds.len();
    let mut rounds = rounds.into_iter().enumerate();
    let (_, mut merged) = rounds.next().expect("a module has a round");
    for (round, summary) in rounds {
        for (index, mut symbol) in summary.symbols.into_iter_enumerated() {
            // A symbol is described by the round that has read its body. Any round may have seen uses of it.
            let known = &mut merged.symbols[index];
            if index.index() % count == round {
                std::mem::swap(known, &mut symbol);
            }
            known.usage.merge(&symbol.usage);
            if matches!(known.implicit_dependency, None | Some(ImplicitDependency::TypeTest)) {
                known.implicit_dependency = symbol.implicit_dependency.or(known.implicit_dependency);
            }
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::Context;

    const MODULE: &str = r#"
        target triple = "amdgcn-amd-amdhsa"
        @table = addrspace(1) constant [2 x ptr] [ptr @leaf, ptr @inline]
        @shared = addrspace(3) global [4 x i32] poison
        @label = addrspace(1) global ptr null
        define void @leaf(i32 %i) noinline {
          %p = getelementptr i32, ptr addrspace(3) @shared, i32 %i
          store i32 %i, ptr addrspace(3) %p
          ret void
        }
        define linkonce_odr void @inline(ptr %f) {
          call void %f()
          call void @leaf(i32 1)
          ret void
        }
        define amdgpu_kernel void @kernel() {
          %x = load i32, ptr addrspace(3) @shared
          call void @leaf(i32 1)
          call void asm "s_nop 0", ""()
          ret void
        }
        define void @takes_label() {
          store ptr blockaddress(@jumps, %there), ptr addrspace(1) @label
          ret void
        }
        define void @jumps() {
          br label %there
        there:
          ret void
        }"#;

    #[test]
    fn any_number_of_rounds_gives_the_summary_of_one() {
        let bitcode = Context::default().parse("module", MODULE.as_bytes()).unwrap().to_bitcode();
        let whole = format!("{:#?}", summary::summarize(&bitcode).unwrap());
        for count in 1..=5 {
            let rounds = (0..count).map(|index| summarize(&bitcode, Round { index, count }).unwrap());
            assert_eq!(format!("{:#?}", merge(rounds.collect())), whole, "{count} rounds");
        }
    }

    #[test]
    fn only_a_module_that_is_mostly_bodies_gets_several_rounds() {
        let body = "store volatile i64 1, ptr %p\n".repeat(100_000);
        let code = format!("define void @f(ptr %p) {{\n{body}ret void }}");
        let data = format!("@data = constant [1000000 x i8] c\"{}\"\n{code}", "\\FF".repeat(1_000_000));
        let rounds =
            |text: &str| plan(&Context::default().parse("module", text.as_bytes()).unwrap().to_bitcode()).len();
        assert!(rounds(&code) > 1);
        assert_eq!(rounds(&data), 1);
        assert_eq!(plan(b"BC\xC0\xDE and then no bitcode").len(), 1);
    }
}
