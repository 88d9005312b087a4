//! What the options of LLVM's AMDGPU backend are [known to do](crate::target::effects).

use crate::target::effects::Effect::{Local, ModuleWide, Prints, WholeProgram};
use crate::target::effects::EffectTable;

pub const TABLE: EffectTable = &[
    // Options that the optimizer reads.
    (
        Local,
        "amdgpu-early-inline-all amdgpu-enable-promote-kernel-arguments amdgpu-indirect-call-specialization-threshold
         amdgpu-inline-arg-alloca-cost amdgpu-inline-arg-alloca-cutoff amdgpu-inline-max-bb amdgpu-simplify-libcall
         amdgpu-unroll-max-block-to-analyze amdgpu-unroll-runtime-local amdgpu-unroll-threshold-if
         amdgpu-unroll-threshold-local amdgpu-unroll-threshold-private",
    ),
    // How one kernel gets its arguments. Clang 19 passes the last for -mcode-object-version.
    (
        Local,
        "amdgpu-ir-lower-kernel-arguments amdgpu-kernarg-preload amdgpu-kernarg-preload-count
         amdhsa-code-object-version",
    ),
    // Options that count in the sum of a kernel's stack.
    (Local, "amdgpu-assume-dynamic-stack-object-size amdgpu-assume-external-call-stack-size"),
    // The backend's passes on the IR of one function.
    (
        Local,
        "amdgpu-atomic-optimizer-strategy amdgpu-bypass-slow-div amdgpu-codegenprepare-break-large-phis
         amdgpu-codegenprepare-break-large-phis-threshold amdgpu-codegenprepare-disable-fdiv-expansion
         amdgpu-codegenprepare-disable-idiv-expansion amdgpu-codegenprepare-expand-div64 amdgpu-codegenprepare-mul24
         amdgpu-enable-image-intrinsic-optimizer amdgpu-enable-uniform-intrinsic-combine amdgpu-load-store-vectorizer
         amdgpu-loop-prefetch amdgpu-memcpy-loop-unroll amdgpu-promote-alloca-to-vector-limit
         amdgpu-promote-alloca-to-vector-max-regs amdgpu-promote-alloca-to-vector-vgpr-ratio amdgpu-scalar-ir-passes
         amdgpu-scalarize-global-loads amdgpu-use-aa-in-codegen disable-promote-alloca-to-lds
         disable-promote-alloca-to-vector enable-amdgpu-aa",
    ),
    // The schedulers.
    (
        Local,
        "amdgpu-barrier-signal-wait-latency amdgpu-disable-clustered-low-occupancy-reschedule
         amdgpu-disable-unclustered-high-rp-reschedule amdgpu-enable-max-ilp-scheduling-strategy
         amdgpu-enable-power-sched amdgpu-hard-clause-length-limit amdgpu-max-memory-clause amdgpu-mfma-padding-ratio
         amdgpu-sched-strategy amdgpu-schedule-metric-bias amdgpu-scheduler-pending-queue-limit
         amdgpu-use-amdgpu-trackers amdgpu-disable-rewrite-mfma-form-sched-stage amdgpu-vgpr-threshold-percent",
    ),
    // Other passes on the machine code of one function.
    (
        Local,
        "amdgcn-skip-cache-invalidations amdgpu-dce-in-ra amdgpu-disable-loop-alignment amdgpu-dpp-combine
         amdgpu-early-ifcvt amdgpu-enable-delay-alu amdgpu-enable-merge-m0 amdgpu-enable-pre-ra-optimizations
         amdgpu-enable-rewrite-partial-reg-uses amdgpu-enable-vopd amdgpu-long-branch-factor amdgpu-mfma-vgpr-form
         amdgpu-nsa-threshold amdgpu-opt-exec-mask-pre-ra amdgpu-opt-vgpr-liverange amdgpu-prealloc-sgpr-spill-vgprs
         amdgpu-reassign-regs amdgpu-s-branch-bits amdgpu-sdwa-peephole amdgpu-set-wave-priority
         amdgpu-set-wave-priority-valu-insts-threshold amdgpu-skip-threshold amdgpu-snop-padding
         amdgpu-spill-sgpr-to-vgpr amdgpu-spill-vgpr-to-agpr amdgpu-use-divergent-register-indexing
         amdgpu-vgpr-index-mode amdgpu-waitcnt-forcezero amdgpu-waitcnt-load-forcezero amdgpu-wmma-vnop-hoisting",
    ),
    // Options with which the backend itself inlines or removes functions, and needs to see their callers.
    (ModuleWide, "amdgpu-enable-remove-incompatible-functions amdgpu-function-calls amdgpu-stress-function-calls"),
    // Options of module passes: those that lay out LDS and lower constructors, and the one that tells callees their
    // callers' bounds.
    (
        ModuleWide,
        "amdgpu-attributor-enable amdgpu-enable-lower-exec-sync amdgpu-enable-lower-module-lds
         amdgpu-lower-global-ctor-dtor amdgpu-lower-module-lds-strategy amdgpu-super-align-lds-globals",
    ),
    // Whether a kernel is bound by memory is judged with the bodies of its callees.
    (
        ModuleWide,
        "amdgpu-indirect-access-weight amdgpu-large-stride-threshold amdgpu-large-stride-weight
         amdgpu-limit-wave-threshold amdgpu-membound-threshold amdgpu-schedule-relaxed-occupancy",
    ),
    // Options that choose other register allocators, or tune `iglp_opt`, whose state outlives a function.
    (
        ModuleWide,
        "amdgpu-igrouplp-exact-solver amdgpu-igrouplp-exact-solver-cost-heur amdgpu-igrouplp-exact-solver-cutoff
         amdgpu-igrouplp-exact-solver-max-branches sgpr-regalloc vgpr-regalloc wwm-regalloc",
    ),
    // For --hipstdpar, LLVM empties a module that has no kernel, and defines each variable that a module only
    // declares. In a closed world, a pointer can only lead to a function of the module.
    (WholeProgram, "amdgpu-enable-hipstdpar amdgpu-link-time-closed-world"),
    (
        Prints,
        "amdgpu-dump-hsa-metadata amdgpu-print-max-reg-pressure-regusage-after-scheduler
         amdgpu-print-max-reg-pressure-regusage-before-scheduler amdgpu-verify-hsa-metadata",
    ),
];
