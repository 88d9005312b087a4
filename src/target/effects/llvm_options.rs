//! What the LLVM options that apply to all targets are [known to do](super).
//!
//! offlink divides a program into *slices*, which are optimized independently, and may cut an optimized slice into
//! *pieces*, whose code is generated independently.
//!
//! Before you add an option, read each use of it in LLVM. An option that reads a file, such as a profile or a replay of
//! the inliner's decisions, must stay out. So must one that makes LLVM add calls, since a slice may lack the callee.

use super::Effect::{Local, ModuleWide, Prints, WholeProgram};
use super::EffectTable;

pub(super) const TABLE: EffectTable = &[
    // The inliner.
    (
        Local,
        "cold-callsite-rel-freq enable-module-inliner hot-callsite-rel-freq hot-callsite-threshold
         inline-all-viable-calls inline-call-penalty inline-cold-callsite-threshold inline-cost-full inline-deferral
         inline-enable-cost-benefit-analysis inline-instr-cost inline-max-stacksize inline-memaccess-cost
         inline-savings-multiplier inline-size-allowance inline-threshold inlinecold-threshold
         inlinedefault-threshold inlinehint-threshold intra-scc-cost-multiplier locally-hot-callsite-threshold
         inliner-forwarding-scan-limit mandatory-inlining-first recursive-inline-max-stacksize",
    ),
    // Other interprocedural passes of the optimizer. They assume of a symbol only what its linkage allows, and a
    // slice's linkages are accurate.
    (
        Local,
        "attributor-enable attributor-max-iterations attributor-max-potential-values
         attributor-max-specializations-per-call-base enable-heap-to-stack-conversion force-specialization
         funcspec-for-literal-constant funcspec-max-clones funcspec-min-function-size funcspec-on-address
         max-heap-to-stack-size",
    ),
    // OpenMP's optimizer.
    (
        Local,
        "openmp-opt-disable openmp-opt-disable-barrier-elimination openmp-opt-disable-deglobalization
         openmp-opt-disable-folding openmp-opt-disable-internalization openmp-opt-disable-spmdization
         openmp-opt-disable-state-machine-rewrite openmp-opt-inline-device openmp-opt-max-iterations
         openmp-opt-shared-limit openmp-opt-verbose-remarks",
    ),
    // Unrolling and other loop passes.
    (
        Local,
        "allow-unroll-and-jam disable-licm-promotion disable-lsr enable-loop-distribute enable-loop-flatten
         enable-loop-versioning-licm enable-loopinterchange enable-nontrivial-unswitch enable-unroll-and-jam
         licm-mssa-max-acc-promotion licm-mssa-optimization-cap lsr-complexity-limit lsr-drop-solution lsr-insns-cost
         pragma-unroll-full-max-iterations pragma-unroll-threshold rotation-max-header-size unroll-allow-partial
         unroll-allow-peeling unroll-allow-remainder unroll-and-jam-count unroll-and-jam-threshold unroll-count
         unroll-full-max-count unroll-max-count unroll-max-iteration-count-to-analyze
         unroll-max-percent-threshold-boost unroll-max-upperbound unroll-optsize-threshold unroll-partial-threshold
         unroll-peel-count unroll-peel-max-count unroll-remainder unroll-runtime unroll-runtime-epilog
         unroll-runtime-multi-exit unroll-threshold unroll-threshold-aggressive unroll-threshold-default
         unswitch-threshold",
    ),
    // The vectorizers.
    (
        Local,
        "disable-vector-combine enable-epilogue-vectorization enable-interleaved-mem-accesses extra-vectorizer-passes
         force-vector-interleave force-vector-width interleave-loops slp-max-reg-size slp-max-vf slp-min-reg-size
         slp-threshold slp-vectorize-hor vectorize-loops vectorize-slp vectorizer-maximize-bandwidth
         vectorizer-min-trip-count",
    ),
    // Scalar passes and their analyses.
    (
        Local,
        "bonus-inst-threshold dse-memoryssa-scanlimit enable-constraint-elimination enable-dfa-jump-thread
         enable-gvn-hoist enable-gvn-memdep enable-gvn-sink enable-load-pre enable-newgvn
         enable-noalias-to-md-conversion enable-pre enable-scoped-noalias enable-tbaa hoist-common-insts
         instcombine-code-sinking instcombine-max-copied-from-constant-users instcombine-maxarray-size
         jump-threading-threshold memdep-block-number-limit memdep-block-scan-limit memssa-check-limit
         phi-node-folding-threshold simplifycfg-hoist-common simplifycfg-sink-common sink-common-insts
         spec-exec-max-speculation-cost structurizecfg-relaxed-uniform-regions structurizecfg-skip-uniform-regions
         two-entry-phi-node-folding-threshold",
    ),
    // Tuning that LLVM 23 has added. `enable-scalar-pre` is its name for `enable-pre`.
    (
        Local,
        "branch-folder-hoist-common-code branch-folder-reorder-blocks combiner-topological-sorting
         dse-max-dom-cond-depth enable-scalar-pre gvn-scan-users-limit instcombine-max-allocsite-removable-users
         slp-inst-count-check slp-phi-vectorization-budget slp-vectorize-poor-throughput",
    ),
    // Clang passes the first to CUDA's compiles, and the second to the link for -fenable-matrix.
    (Local, "enable-memcpyopt-without-libcalls enable-matrix"),
    // Instruction selection, scheduling and register allocation.
    (
        Local,
        "align-all-blocks align-all-nofallthru-blocks combiner-global-alias-analysis combiner-store-merging
         disable-block-placement disable-branch-fold disable-cgp disable-constant-hoisting disable-early-taildup
         disable-machine-cse disable-machine-licm disable-machine-sink disable-post-ra disable-postra-machine-licm
         disable-postra-machine-sink disable-tail-duplicate enable-ext-tsp-block-placement enable-local-reassign
         enable-misched enable-post-misched enable-tail-merge exhaustive-register-search
         greedy-regclass-priority-trumps-globalness greedy-reverse-local-assignment hoist-cheap-insts
         join-liveintervals misched misched-bottomup misched-cluster misched-limit misched-postra
         misched-postra-direction misched-prera-direction misched-regpressure misched-topdown post-RA-scheduler
         pre-RA-sched sink-insts-to-avoid-spills split-spill-mode tail-dup-size",
    ),
    // Options that print nothing unless LLVM fails. Clang passes the first for -fcrash-diagnostics-dir.
    (Local, "crash-diagnostics-dir verify-machineinstrs"),
    // Options that only ThinLTO reads. They come with -Wl,-mllvm for the host.
    (Local, "import-hot-multiplier import-instr-limit"),
    // Options that make new functions and variables, or merge them, or let one function's code depend on another's.
    (
        ModuleWide,
        "enable-global-merge enable-ipra enable-machine-outliner enable-merge-functions enable-partial-inlining
         expand-variadics-override hot-cold-split ir-outliner",
    ),
    // Options that replace passes of the backend. To compile pieces, offlink puts its own passes among the usual ones.
    (ModuleWide, "disable-copyprop fast-isel global-isel global-isel-abort optimize-regalloc regalloc"),
    // Options that shape tables of which each object has only one. Clang passes `generate-arange-section` for
    // -gdwarf-aranges.
    (
        ModuleWide,
        "accel-tables align-all-functions dwarf-inlined-strings dwarf-linkage-names generate-arange-section
         use-unknown-locations",
    ),
    // Options with which LLVM takes the functions or classes of a module for all that there are.
    (WholeProgram, "attributor-assume-closed-world whole-program-visibility"),
    // Dumps, timers and counters, and the options that narrow them.
    (
        Prints,
        "attributor-dump-dep-graph attributor-print-call-graph attributor-print-dep debug debug-counter debug-only
         debug-pass filter-passes filter-print-funcs info-output-file ir-dump-directory openmp-opt-print-module-after
         openmp-opt-print-module-before openmp-print-gpu-kernels openmp-print-icv-values opt-bisect opt-bisect-limit
         opt-bisect-print-ir-path opt-bisect-verbose opt-disable print-after print-after-all print-after-isel
         print-after-pass-number print-all-options print-before print-before-all print-before-changed
         print-before-pass-number print-bfi print-bpi print-changed print-debug-counter print-isel-input
         print-loop-func-scope print-lsr-output print-machine-bfi print-module-scope print-on-crash
         print-on-crash-path print-options print-pass-numbers print-pipeline-passes print-regusage stats stats-json
         time-passes time-passes-per-run",
    ),
];
