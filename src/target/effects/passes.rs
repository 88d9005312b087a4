//! What the passes in a user's own pipeline are [known to do](super).
//!
//! A pipeline runs on a whole *slice*, which is one of the modules that offlink divides a program into. Only afterwards
//! does offlink decide whether to cut the slice into several objects. So a pass is safe if it assumes of a symbol only
//! what the linkage allows, adds only such calls as LLVM's usual optimizer may add, and touches no file.

use super::Effect::{Local, ModuleWide, WholeProgram};
use super::EffectTable;

pub(super) const TABLE: EffectTable = &[
    // LLVM's own pipelines, and the adaptors.
    (
        Local,
        "cgscc default devirt function function-simplification invalidate loop loop-mssa lto lto-pre-link module
         no-op-function no-op-module repeat require thinlto thinlto-pre-link verify",
    ),
    // Interprocedural passes.
    (
        Local,
        "always-inline argpromotion attributor attributor-cgscc attributor-light attributor-light-cgscc
         called-value-propagation constmerge deadargelim elim-avail-extern function-attrs globaldce globalopt
         inferattrs inline ipsccp module-inline openmp-opt openmp-opt-cgscc openmp-opt-postlink rpo-function-attrs
         strip-dead-prototypes",
    ),
    // Passes on one function.
    (
        Local,
        "adce aggressive-instcombine alignment-from-assumptions bdce break-crit-edges callsite-splitting consthoist
         constraint-elimination correlated-propagation dce dfa-jump-threading div-rem-pairs dse early-cse
         fix-irreducible flatten-cfg float2int gvn gvn-hoist gvn-sink infer-address-spaces infer-alignment
         instcombine instsimplify jump-threading lcssa load-store-vectorizer lower-constant-intrinsics lower-expect
         lower-switch mem2reg memcpyopt mergereturn mldst-motion nary-reassociate newgvn reassociate reg2mem
         scalarizer sccp separate-const-offset-from-gep simplifycfg sink slp-vectorizer slsr speculative-execution
         sroa tailcallelim transform-warning unify-loop-exits vector-combine",
    ),
    // Passes on loops.
    (
        Local,
        "indvars irce licm lnicm loop-deletion loop-distribute loop-flatten loop-fusion loop-idiom loop-instsimplify
         loop-interchange loop-load-elim loop-reduce loop-rotate loop-simplify loop-simplifycfg loop-sink loop-unroll
         loop-unroll-and-jam loop-unroll-full loop-vectorize loop-versioning simple-loop-unswitch",
    ),
    // Passes that make new functions, or merge them.
    (ModuleWide, "hotcoldsplit iroutliner mergefunc partial-inliner"),
    // Passes that would internalize or delete what one slice defines for the others.
    (WholeProgram, "hipstdpar-select-accelerator-code internalize"),
];
