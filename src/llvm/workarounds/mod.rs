//! Holds the workarounds for faults (bugs) of LLVM, and the table that lists them.
//!
//! Each directory has the workarounds for one backend, or for OpenMP. A few workarounds act on something other than
//! LLVM's IR, such as a finished object, and stay with the code for that. The `code` field of their rows in the table
//! says where.
//!
//! A row's reproducer is `llvm-tests/workarounds/<name>.sh`. The script tries to trigger the fault with LLVM alone. It
//! fails unless the fault appears in exactly the releases that the row's `faulty` lists. So when a release fixes a
//! fault, a test fails and says that the workaround may go.
//!
//! Mere differences between the interfaces of releases are in `src/versions.rs` and `../versions.h`.

pub mod amdgpu;
pub mod nvptx;
pub mod openmp;
pub mod spirv;

use super::MAJOR;
use std::ops::RangeInclusive;

/// The optimizer's pipeline for `-O0`. LLVM 19's AMDGPU backend generates no code for a local function that nothing
/// calls, and its resource usage analysis then crashes on that function. So `globaldce` deletes such functions.
pub const O0_PIPELINE: &str = "lto<O0>,globaldce";

/// The LLVM options that every link sets, if this LLVM has an option of that name.
pub(super) const FLAGS: [&str; 1] = [nvptx::LOWER_CONSTRUCTORS_FLAG];

/// Whether the optimizer runs with the `LDSLoweringHook` of `pass_hooks.h`.
pub(super) const HOOKS_LDS_LOWERING: bool = is_applied("amdgpu/lds_behind_pointers");

/// One row of the table.
#[expect(dead_code, reason = "some fields are for the reader, or for the shell tests")]
struct Workaround {
    /// The directory and the stem of the reproducer, and the argument of [`is_applied`].
    name: &'static str,
    /// What LLVM does wrong.
    fault: &'static str,
    /// The file with the fix: relative to this directory, or to the repository if it starts with `src/`.
    code: &'static str,
    /// The numbers of the issues and pull requests at <https://github.com/llvm/llvm-project> that report or fix the
    /// fault. Empty if none is known.
    upstream: &'static [u32],
    /// The major versions that have the fault, among those that offlink supports.
    faulty: RangeInclusive<u32>,
    applied: Applied,
    reproducer: Reproducer,
}

/// Ends the range of a fault that the newest supported release still has.
const UNFIXED: u32 = u32::MAX;

/// The releases for which offlink applies a workaround.
#[expect(dead_code, reason = "the reasons are for the reader")]
enum Applied {
    /// Every release, since all have the fault.
    Always,
    /// Every release, for the given reason, although some do not have the fault.
    AlsoWithoutFault(&'static str),
    /// The releases that have the fault. The code of the fix runs only if [`is_applied`] says so.
    WhereFaulty,
    /// The releases up to the given one, for the given reason. The code of the fix runs only if [`is_applied`] says so.
    UpTo(u32, &'static str),
}

/// Whether a test shows the fault.
#[expect(dead_code, reason = "the reasons are for the reader")]
enum Reproducer {
    /// The test is `llvm-tests/workarounds/<name>.sh`.
    Script,
    /// There is no test, for the given reason. The row's `faulty` is then assumed.
    Missing(&'static str),
}

/// The shell tests read `name`, `faulty` and `reproducer` from this text, so keep each at the start of a line.
const WORKAROUNDS: &[Workaround] = &[
    Workaround {
        name: "amdgpu/input_attributes",
        fault: "`openmp-opt` makes a function read the thread's ID, and leaves it marked as not being passed that ID.",
        code: "amdgpu/input_attributes.rs",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/lds_kernel_id",
        fault: "LDS lowering makes a function read the kernel's ID, and may leave it marked as not being passed that \
                ID. The upstream fix covers only dynamic LDS.",
        code: "amdgpu/input_attributes.rs",
        upstream: &[107092],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/lds_behind_pointers",
        fault: "A kernel gets no LDS for most functions that it reaches through a pointer.",
        code: "amdgpu/lds_behind_pointers.cpp",
        upstream: &[123800, 124089],
        faulty: 19..=19,
        applied: Applied::WhereFaulty,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/constructor_lds",
        fault: "The kernels that run constructors and destructors are made after LDS is laid out, and get none.",
        code: "amdgpu/constructor_lds.rs",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/dynamic_alloca_address",
        fault: "Without flat scratch, the address of a dynamic `alloca` is multiplied by the size of the wave.",
        code: "amdgpu/dynamic_alloca.cpp",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/dynamic_alloca_size",
        fault: "With flat scratch, the size of a dynamic `alloca` is multiplied by the size of the wave.",
        code: "amdgpu/dynamic_alloca.cpp",
        upstream: &[201142],
        faulty: 19..=22,
        applied: Applied::AlsoWithoutFault(
            "The rewrite does not rely on the fault, and one rewrite serves both ways to reach the stack.",
        ),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/indirect_tail_calls",
        fault: "The backend fails on a tail call through a pointer that is uniform but lies in vector registers.",
        code: "amdgpu/mod.rs",
        upstream: &[110984],
        faulty: 19..=19,
        applied: Applied::UpTo(21, "Without it, LLVM 20 and 21 would generate other code for such calls."),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/unused_local_functions",
        fault: "Without optimization, the backend crashes on a local function that nothing calls.",
        code: "mod.rs",
        upstream: &[64863, 65188],
        faulty: 19..=19,
        applied: Applied::AlsoWithoutFault("Without it, the output for every target would keep dead symbols at `-O0`."),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/scheduler_state",
        fault: "The scheduler behind `llvm.amdgcn.iglp.opt` keeps its state in static variables.",
        code: "amdgpu/mod.rs",
        upstream: &[137549],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/call_masks",
        fault: "Copy propagation goes through all registers for the mask of each callee, which is slow.",
        code: "amdgpu/call_masks.cpp",
        upstream: &[],
        faulty: 20..=UNFIXED,
        applied: Applied::AlsoWithoutFault("It changes no code, and is too cheap to be worth a second pipeline."),
        reproducer: Reproducer::Missing("Only the time that code generation takes shows it."),
    },
    Workaround {
        name: "amdgpu/stack_behind_pointers",
        fault: "A kernel's stack leaves out the frames of the functions that it calls through pointers.",
        code: "src/target/amdgpu/raise_usage.rs",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/stack_of_cycles",
        fault: "A kernel's stack has only the frames on one path into a cycle of calls.",
        code: "src/target/amdgpu/raise_usage.rs",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/registers_of_cycles",
        fault: "A kernel may lack the registers of a function that a cycle calls through a pointer.",
        code: "src/target/amdgpu/raise_usage.rs",
        upstream: &[],
        faulty: 21..=UNFIXED,
        applied: Applied::AlsoWithoutFault(
            "It raises only a register count that is too low, in the same step as the stack.",
        ),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/resource_remarks",
        fault: "The remarks of `kernel-resource-usage` give an assembler expression for a count that depends on a \
                call through a pointer.",
        code: "src/target/amdgpu/remarks.rs",
        upstream: &[],
        faulty: 20..=UNFIXED,
        applied: Applied::AlsoWithoutFault("The remarks must also show the stack that offlink has raised."),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "amdgpu/packaged_features",
        fault: "With several images, `llvm-offload-binary` writes freed memory in place of a list of several features, \
                as for `gfx942:sramecc+:xnack-`.",
        code: "src/inputs/object.rs",
        upstream: &[],
        faulty: 23..=UNFIXED,
        applied: Applied::AlsoWithoutFault("Every build may be given such an object, and a valid list is kept."),
        reproducer: Reproducer::Missing("What the freed memory holds depends on the allocator."),
    },
    Workaround {
        name: "nvptx/one_bit_declarations",
        fault: "An external `i1` variable is declared as a predicate, which ptxas refuses.",
        code: "nvptx/mod.rs",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "nvptx/constructors",
        fault: "Without an option, the backend aborts on a constructor outside OpenMP.",
        code: "nvptx/mod.rs",
        upstream: &[126544],
        faulty: 19..=20,
        applied: Applied::AlsoWithoutFault("The option is set only where LLVM has it, and the fix removed it."),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "nvptx/variable_order",
        fault: "The order of the variables in PTX depends on their addresses in memory.",
        code: "nvptx/variable_order.cpp",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "nvptx/variable_cycles",
        fault: "The backend stops at variables whose initializers name each other.",
        code: "nvptx/variable_cycles.rs",
        upstream: &[197838],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "nvptx/call_numbers",
        fault: "The calls in PTX are numbered by one counter for all modules and threads.",
        code: "nvptx/call_numbers.rs",
        upstream: &[130212],
        faulty: 19..=20,
        applied: Applied::WhereFaulty,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "nvptx/annotation_cache",
        fault: "The launch bounds of a module that is never printed go to the next module at its address.",
        code: "nvptx/mod.rs",
        upstream: &[],
        faulty: 19..=20,
        applied: Applied::AlsoWithoutFault(
            "Later releases keep launch bounds in attributes, but may still cache other annotations.",
        ),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "nvptx/units_without_code",
        fault: "ptxas may fail on the backend's DWARF if one compile unit has code and another has none.",
        code: "nvptx/mod.rs",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "spirv/static_analysis",
        fault: "The backend keeps its analysis of the module in a static variable.",
        code: "spirv/mod.rs",
        upstream: &[160613, 160956],
        faulty: 20..=22,
        applied: Applied::AlsoWithoutFault(
            "Debian's LLVM 19 has no SPIR-V backend to try, and the workaround changes no code.",
        ),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "spirv/machine_reuse",
        fault: "A target machine that has compiled one module cannot compile another.",
        code: "spirv/mod.rs",
        upstream: &[],
        faulty: 20..=UNFIXED,
        applied: Applied::AlsoWithoutFault("Debian's LLVM 19 has no SPIR-V backend to try."),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "spirv/sync_scopes",
        fault: "The IDs that synchronization scopes have in the first context are taken to hold in all others.",
        code: "spirv/mod.rs",
        upstream: &[],
        faulty: 20..=UNFIXED,
        applied: Applied::AlsoWithoutFault("Debian's LLVM 19 has no SPIR-V backend to try."),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "spirv/used_extensions",
        fault: "A module gets the `opencl.used.extensions` of all earlier modules.",
        code: "spirv/mod.rs",
        upstream: &[],
        faulty: 20..=22,
        applied: Applied::AlsoWithoutFault(
            "Debian's LLVM 19 has no SPIR-V backend to try, and the workaround changes no code.",
        ),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "spirv/block_labels",
        fault: "A function gets the block labels of an earlier function at the same address.",
        code: "spirv/block_labels.cpp",
        upstream: &[],
        faulty: 20..=22,
        applied: Applied::AlsoWithoutFault(
            "Debian's LLVM 19 has no SPIR-V backend to try, and the workaround changes no code.",
        ),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "openmp/argument_memory",
        fault: "`openmp-opt` puts a global in an argument's place and keeps the callee's `memory(argmem)`, so the \
                call is deleted.",
        code: "openmp/argument_memory.cpp",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "openmp/norecurse",
        fault: "A parallel region that may be entered again is marked `norecurse`, which loses registers on AMDGPU.",
        code: "openmp/norecurse.rs",
        upstream: &[218862],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "openmp/erased_annotations",
        fault: "`openmp-opt` crashes on a row of `nvvm.annotations` whose symbol was erased.",
        code: "src/bitcode/part.rs",
        upstream: &[],
        faulty: 19..=20,
        applied: Applied::AlsoWithoutFault(
            "Such rows would also make the cache key of a few kernels depend on the rest of their file.",
        ),
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "openmp/partial_team_shuffles",
        fault: "The runtime shuffles with a whole warp in a team with fewer threads. The tests have no runtime of \
                LLVM 20 or 23.",
        code: "openmp/partial_teams.rs",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "openmp/partial_team_barriers",
        fault: "In SPMD mode, the runtime's barriers wait for the whole block in a team with fewer threads. The tests \
                have no runtime of LLVM 20 or 23.",
        code: "openmp/partial_teams.rs",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
    Workaround {
        name: "openmp/dispatch_state",
        fault: "Thread 0 sets and clears the state of a loop with a dynamic schedule while other threads may still \
                have to read it. The tests have no runtime of LLVM 20 or 23.",
        code: "openmp/partial_teams.rs",
        upstream: &[],
        faulty: 19..=UNFIXED,
        applied: Applied::Always,
        reproducer: Reproducer::Script,
    },
];

/// Returns whether this build applies the workaround `name`. Panics on an unknown name, which is a compile error if the
/// call is in a constant.
const fn is_applied(name: &str) -> bool {
    let mut index = 0;
    while index < WORKAROUNDS.len() {
        let row = &WORKAROUNDS[index];
        // `==` cannot compare text in a constant.
        if row.name.as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
            return match row.applied {
                Applied::Always | Applied::AlsoWithoutFault(_) => true,
                Applied::WhereFaulty => *row.faulty.start() <= MAJOR && MAJOR <= *row.faulty.end(),
                Applied::UpTo(last, _) => MAJOR <= last,
            };
        }
        index += 1;
    }
    panic!("no workaround has this name")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::versions::RELEASES;
    use std::path::Path;

    #[test]
    fn a_workaround_that_a_release_does_not_need_is_left_out_or_has_a_reason() {
        for row in WORKAROUNDS {
            let faulty_releases = RELEASES.iter().filter(|release| row.faulty.contains(&release.major)).count();
            assert_ne!(faulty_releases, 0, "no supported LLVM needs {}", row.name);
            assert_eq!(matches!(row.applied, Applied::Always), faulty_releases == RELEASES.len(), "{}", row.name);
        }
    }

    #[test]
    fn each_row_names_the_file_with_its_fix() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        for row in WORKAROUNDS {
            let directory = if row.code.starts_with("src/") { "" } else { "src/llvm/workarounds" };
            assert!(root.join(directory).join(row.code).is_file(), "{} has no {}", row.name, row.code);
        }
    }
}
