//! Decides how one target's program is compiled. The decisions need no session, tool or bitcode.
//!
//! A *plan* divides the program into *slices*: groups of kernels, each with a private copy of the code that they reach,
//! which are compiled and cached separately. For each slice it also decides:
//!
//! - Whether the slice is optimized as *shards*, which are groups of its functions.
//! - Whether the slice may be cut, after optimization, into *pieces* whose code is generated in parallel.
//! - Whether the slice is compiled under *canonical names*, which lack the inodes, line numbers and hashes that clang
//!   puts into some symbols. The cached result then survives edits elsewhere.
//! - Whether the result may be cached, and what the assembler may assume of the rest of the image.

use super::constant_memory::MovedTables;
use super::library_need::LibraryState;
use super::older_code::LeftOut;
use super::restrictions::Restrictions;
use super::{TargetLink, naming, undefined};
use crate::bitcode::pieces::Cutting;
use crate::bitcode::version;
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::inputs::DeviceInput;
use crate::job::{Memo, Settings};
use crate::model::sycl;
use crate::options::{DeviceOptions, PtxasMode, SliceMode};
use crate::resolve::{Program, Unit};
use crate::slice::{self, AssemblerRuns, ExpectedSymbols, Shard, ShardIndex, Slice};
use crate::supervisor::crash;
use crate::symbols::Symbol;
use crate::target::Assembler;
use crate::trace;
use crate::versions::{self, Release};
use index_vec::IndexVec;

/// The fewest instructions, before optimization, of a slice that may be cut. Whether a larger slice is worth cutting
/// is decided after optimization.
const MIN_WEIGHT_TO_CUT: u64 = 1024;

index_vec::define_index_type! {
    /// The position of a slice in [`Plan::slices`]. Messages, reports and saved files show this number.
    pub struct SliceIndex = u32;
    DISPLAY_FORMAT = "{}";
}

/// One target's program, resolved and sliced, with the settings to compile it.
pub struct Plan<'link> {
    pub link: &'link TargetLink,
    /// What `program` was resolved from: the link's inputs, with the edits that retries have made.
    pub(super) inputs: Vec<DeviceInput>,
    /// The inputs for older GPUs that kept this image from linking, and why.
    pub left_out: LeftOut,
    pub program: Program,
    pub(super) library: LibraryState,
    pub(super) moved_tables: MovedTables,
    pub slices: IndexVec<SliceIndex, Slice>,
    pub kind: PlanKind,
    pub(super) restrictions: Restrictions,
    pub(super) settings: Settings,
    /// The external assembler, such as ptxas, if the output needs one.
    pub(super) assembler: Option<Assembler>,

    /// The intermediate results that the plan's compile jobs share.
    pub(super) memo: Memo,
}

/// What becomes of a plan's slices.
pub enum PlanKind {
    /// The slices are compiled to objects or bitcode, which are linked into one image or file.
    LinkedImage(LinkedImagePlan),
    /// Each slice is a SYCL image of its own. The settings say how the program is split and post-processed.
    SyclImages(sycl::Settings),
}

/// The choices for an image that is linked from slices. A retry changes one of them.
pub struct LinkedImagePlan {
    /// The symbols that the image must have.
    pub(super) expected_symbols: ExpectedSymbols,
    /// The slice mode that the user chose, unless an option forbids slicing or slicing has failed.
    mode: SliceMode,
    /// Whether the slices may be compiled under canonical names. A retry clears this if the original names could not be
    /// put back.
    may_rename: bool,
    /// The most registers that a function may use if a kernel may call it through a pointer. A kernel's launch bounds
    /// limit the registers of its callees too. The field is `None` until a tool has refused such a callee for using too
    /// many.
    register_limit: Option<u32>,
}

impl<'link> Plan<'link> {
    /// Slices `program`, which was resolved from the inputs of `link`.
    pub(super) fn new(
        link: &'link TargetLink,
        program: Program,
        settings: Settings,
        assembler: Option<Assembler>,
    ) -> Result<Self> {
        let TargetLink { target, options, .. } = link;
        let restrictions = Restrictions::new(target.family(), &settings, options.slice);
        let kind = choose_kind(link, &program, &settings, &restrictions)?;
        let mut plan = Self {
            link,
            inputs: Vec::new(),
            left_out: LeftOut::new(),
            program,
            library: LibraryState::default(),
            moved_tables: MovedTables::default(),
            slices: IndexVec::new(),
            kind,
            restrictions,
            settings,
            assembler,

            memo: Memo::default(),
        };

        // A target "for any GPU" is HIP's SPIR-V. LLVM's SPIR-V backend fails on a call to a missing function, so
        // undefined symbols are reported here, and not after optimization as for other targets.
        if target.is_for_any_gpu() {
            undefined::report(&plan, undefined::unresolved_names(&plan))?;
        }

        // The program is one module if an earlier attempt crashed in a slice, if it becomes SPIR-V (no linker joins
        // SPIR-V modules), or if one of the user's settings rules slicing out.
        let is_one_module =
            crash::is_one_module_retry() || target.is_for_any_gpu() || plan.restrictions.against_slicing.is_some();
        plan.make_slices(if is_one_module { SliceMode::None } else { options.slice })?;
        Ok(plan)
    }

    /// Divides the program into slices, which replace any that the plan has. SYCL images ignore `mode`.
    pub(super) fn make_slices(&mut self, mode: SliceMode) -> Result<()> {
        let program = &self.program;
        let TargetLink { options, wanted, .. } = self.link;
        let assembler_runs = match &self.assembler {
            None => AssemblerRuns::Never,
            Some(assembler) if assembler.may_share_runs() && options.ptxas != PtxasMode::Whole => AssemblerRuns::Shared,
            Some(_) => AssemblerRuns::ForEachSlice,
        };

        let slices = match &mut self.kind {
            PlanKind::LinkedImage(image) => {
                let (slices, expected_symbols) =
                    trace::step("slice", || slice::cut(program, options, mode, assembler_runs, wanted))?;
                image.expected_symbols = expected_symbols;
                image.mode = mode;
                slices
            }
            PlanKind::SyclImages(sycl) => {
                trace::step("slice", || slice::split_sycl(program, options, &sycl.post_link))?
            }
        };
        self.slices = IndexVec::from_vec(slices);
        Ok(())
    }

    /// Makes the next build compile the slices under their original names.
    pub(super) fn keep_original_names(&mut self) {
        if let PlanKind::LinkedImage(image) = &mut self.kind {
            image.may_rename = false;
        }
    }

    /// Makes the next build use the `limit` that [`Self::tighter_register_limit`] gave.
    pub(super) fn limit_callee_registers(&mut self, limit: u32) {
        if let PlanKind::LinkedImage(image) = &mut self.kind {
            image.register_limit = Some(limit);
        }
    }

    /// Returns whether offlink has chosen to slice the program. SYCL's images do not count: the user asked for them.
    pub(super) fn is_sliced(&self) -> bool {
        matches!(&self.kind, PlanKind::LinkedImage(image) if image.mode != SliceMode::None)
    }

    /// Returns whether nothing keeps a retry from giving each kernel a slice of its own.
    pub(super) fn may_slice_by_kernel(&self) -> bool {
        self.link.options.slice != SliceMode::None
            && self.restrictions.against_slicing.is_none()
            && !crash::is_one_module_retry()
    }

    /// Returns whether the slice is compiled and cached under canonical names.
    pub(super) fn has_canonical_names(&self, slice: SliceIndex) -> bool {
        let PlanKind::LinkedImage(image) = &self.kind else { return false };
        if !self.is_sliced() || !image.may_rename {
            return false;
        }

        // Detailed debug information puts names where they cannot be changed back. The target's family, such as NVPTX
        // or AMDGPU, says how much detail is too much. Each unit (input module) that the slice uses must have less.
        let too_detailed = self.link.target.family().renaming.debug_detail_that_prevents_renaming();
        self.slices[slice].parts.keys().all(|&unit| self.program.units[unit].summary.debug_detail < too_detailed)
    }

    /// Returns why the result of compiling the slice must not be cached, if so. A cached result would not repeat what
    /// LLVM prints, and would miss a change to a file that LLVM reads and the cache key does not cover.
    pub(super) fn reason_against_caching(&self, slice: SliceIndex) -> Option<&str> {
        if self.slices[slice].may_read_files {
            return Some("its assembly is more than instructions, and may include a file");
        }
        self.restrictions.against_caching.as_deref()
    }

    /// Returns whether the program is linked again as one module if its slices fail. That can help only if the program
    /// was really divided, into slices or pieces.
    pub(super) fn may_fall_back(&self) -> bool {
        let is_divided = self.slices.len() > 1 || self.slices.indices().any(|slice| self.cutting(slice).is_some());
        self.is_sliced() && is_divided && !self.link.options.no_fallback
    }

    /// Returns whether the assembler is told that the slice is a whole program, as with `ptxas -ewp`. The user must ask
    /// for that, and the slice must be *closed*: no call enters or leaves it.
    ///
    /// The code of a whole program has the offsets of its variables in constant memory, with no relocation. They are
    /// wrong once the linker has put another object's variables first.
    pub(super) fn is_whole_program(&self, slice: SliceIndex) -> bool {
        if self.link.options.ptxas != PtxasMode::Whole || !self.slices[slice].is_closed {
            return false;
        }
        let constant_memory = self.link.target.family().slicing.scarce_address_space();
        let is_only_object = self.slices.len() == 1 && self.native_inputs().next().is_none();
        is_only_object || !self.definitions_in(slice).any(|(_, symbol)| Some(symbol.address_space) == constant_memory)
    }

    /// Returns the symbols whose bodies or initializers the slice takes, each with its unit.
    pub(super) fn definitions_in(&self, slice: SliceIndex) -> impl Iterator<Item = (&Unit, &Symbol)> {
        self.slices[slice].parts.iter().flat_map(|(&unit, selection)| {
            let unit = &self.program.units[unit];
            selection.defined.iter().map(move |&index| (unit, &unit.summary.symbols[index as usize]))
        })
    }

    /// Returns how to cut the slice into pieces, or `None` if it must stay one object however large it is.
    pub(super) fn cutting(&self, slice: SliceIndex) -> Option<Cutting> {
        if self.restrictions.against_cutting.is_some() || !self.is_sliced() {
            return None;
        }
        // Pieces are relocatable objects, which refer to each other. So neither bitcode nor a slice that the assembler
        // takes for a whole program can be made of pieces.
        if self.settings.stop_at_bitcode || self.is_whole_program(slice) {
            return None;
        }

        let Slice { piece_tag, weight, .. } = &self.slices[slice];
        let DeviceOptions { piece_size, shard_size, .. } = self.link.options;
        if piece_size.is_none() && shard_size.is_none() && *weight < MIN_WEIGHT_TO_CUT {
            return None;
        }
        // The tag is the suffix for the local symbols that pieces share. Slicing gives no tag to a slice whose contents
        // must stay in one object.
        Some(Cutting { tag: piece_tag.clone()?, piece_size })
    }

    /// Returns the shards in which the slice is optimized, or `None` if it is optimized as one module.
    pub(super) fn shards(&self, slice: SliceIndex) -> Option<&IndexVec<ShardIndex, Shard>> {
        let options = &self.link.options;
        let shards = &self.slices[slice].shards;
        // Only LLVM's own pipeline is known to have no pass that needs the whole slice before its late ones.
        let has_lto_pipeline = options.passes.is_none() && options.level() > 0;
        if shards.is_empty() || !has_lto_pipeline || self.cutting(slice).is_none() { None } else { Some(shards) }
    }

    /// Returns the limit on the registers of callees that would fix `error`, if that is below the limit in force.
    ///
    /// The limit is set only on demand, because ptxas treats the limit as a goal: it gives more registers to functions
    /// that would do with few.
    pub(super) fn tighter_register_limit(&self, error: &Error) -> Option<u32> {
        let PlanKind::LinkedImage(image) = &self.kind else { return None };
        let Error::Tool { output, .. } = error else { return None };

        let limit = self.link.target.family().linking.exceeded_register_limit(output)?;
        if image.register_limit.is_some_and(|in_force| in_force <= limit) {
            return None;
        }
        Some(limit)
    }

    /// Returns the most registers that the slice's functions may use, if a retry has set a limit that applies to it.
    ///
    /// Only the functions that a pointer or a native object may call need the limit. In a sliced program they are all
    /// in one slice, the *anchor*, with the kernels that reach them. Only that slice has `anchor_reasons`.
    pub(super) fn callee_register_limit(&self, slice: SliceIndex) -> Option<u32> {
        let PlanKind::LinkedImage(image) = &self.kind else { return None };
        if self.is_sliced() && self.slices[slice].anchor_reasons.is_empty() {
            return None;
        }
        image.register_limit
    }

    /// Returns the inputs that are already machine code, and so go straight to the device linker.
    pub(super) fn native_inputs(&self) -> impl Iterator<Item = &DeviceInput> {
        self.program.units.iter().filter(|unit| unit.native).map(|unit| &unit.input)
    }

    /// Writes `bytes` to `<output>.<triple>.<arch>.<stage>` if `--save-temps` was given.
    pub(super) fn save_temp(&self, stage: &str, bytes: &[u8]) -> Result<()> {
        let Some(prefix) = &self.link.options.save_temps else { return Ok(()) };
        let target = &self.link.target;
        let arch = if target.is_generic() { "generic" } else { &target.arch };

        let mut path = prefix.clone().into_os_string();
        path.push(format!(".{}.{arch}.{stage}", target.triple).replace('/', "_"));
        write_atomically(path.as_ref(), bytes)
    }
}

/// Returns the newest LLVM release that compiled a unit of `program`, or that of this build if none is known.
fn newest_compiler(program: &Program) -> &'static Release {
    let releases = program.units.iter().filter_map(|unit| version::producing_release(&unit.input.image));
    releases.max_by_key(|release| release.major).unwrap_or(versions::THIS)
}

/// Returns the kind of plan that the target needs, with the choices for the first build.
fn choose_kind(
    link: &TargetLink,
    program: &Program,
    settings: &Settings,
    restrictions: &Restrictions,
) -> Result<PlanKind> {
    let TargetLink { target, options, .. } = link;
    if target.is_for_sycl() {
        let runtime = sycl::Runtime::new(&target.triple, &options.sycl, newest_compiler(program));
        return Ok(PlanKind::SyclImages(sycl::Settings::new(runtime, options).map_err(Error::usage)?));
    }

    // The user's own passes may print a name, or hash it into the code. So may any setting that rules out caching,
    // since such a setting either prints or is unknown to offlink.
    let may_expose_names = restrictions.against_caching.is_some() || options.passes.is_some();
    // The original names are put back only into objects, and not into bitcode.
    let may_rename = !may_expose_names && !settings.stop_at_bitcode && naming::can_rename(program, settings);

    Ok(PlanKind::LinkedImage(LinkedImagePlan {
        expected_symbols: ExpectedSymbols::default(),
        mode: options.slice,
        may_rename,
        register_limit: None,
    }))
}
