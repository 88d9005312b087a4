//! Looks for kernels that could run more warps at once, and chooses the register limit to advise for them.

use super::problem::{Problem, Subject};
use crate::report::model::{FindingKind, Kernel};
use crate::report::weight::weight_or_size;
use crate::target::Target;
use crate::target::occupancy::{self, Limit, Occupancy};
use std::collections::HashMap;

/// An occupancy of this or less counts as low.
pub const LOW_PERCENT: f64 = 50.0;
/// A kernel of less weight runs too little code for its occupancy to matter.
const MIN_HEAVY_WEIGHT: u64 = 2048;
/// An occupancy *step* is a register count above which fewer warps fit. A kernel is "just past" a step if it uses at
/// most this many registers more than the step allows.
const NEAR_REGISTERS: u32 = 4;
/// Some targets give a kernel more registers than it uses. On those, a step that is up to `2 * NEAR_REGISTERS`
/// registers away is reported too, provided that reaching the step raises occupancy by at least this factor.
const LARGE_GAIN: f64 = 1.3;

/// The largest register count with which a kernel could run more warps at once, and the occupancy that it would have.
#[derive(Clone, Copy)]
struct Step {
    registers: u32,
    occupancy: Occupancy,
}

fn next_step(target: &Target, kernel: &Kernel) -> Option<Step> {
    let current = kernel.occupancy.filter(|current| current.limited_by == Limit::Registers)?;
    let mut resources = kernel.resources.clone();
    for registers in (1..kernel.resources.registers?).rev() {
        resources.registers = Some(registers);
        if let Some(occupancy) = occupancy::compute(target, &resources)
            && occupancy.warps > current.warps
        {
            return Some(Step { registers, occupancy });
        }
    }
    None
}

/// Returns whether `kernel` spills, or has a stack of which its image does not say what it holds.
fn may_spill(kernel: &Kernel) -> bool {
    kernel.spills().known_part() > 0 || (kernel.resources.spill_bytes.is_none() && kernel.stack().known_part() > 0)
}

/// The kernels to which one setting of a register limit applies.
#[derive(PartialEq, Eq, Hash)]
enum Scope<'k> {
    /// The setting is an option of the whole link.
    Program,
    /// The setting is an attribute of a `__global__` template that launches lambdas or functors.
    Launcher { function: &'k str, block_size: u32 },
    /// The setting is an attribute of the kernel, which the instances of a template share.
    Kernel { stem: &'k str, file: Option<&'k str>, block_size: u32 },
}

/// The one register limit that the report advises for each [`Scope`].
///
/// It takes the kernel with the most registers to its next step. A limit that suited a smaller kernel of the scope
/// could make that one spill. If it spills already, no limit is advised.
pub struct RegisterLimits<'k> {
    target: &'k Target,
    wanted_by_scope: HashMap<Scope<'k>, Occupancy>,
}

impl<'k> RegisterLimits<'k> {
    pub fn new(target: &'k Target, subjects: &[Subject<'k>]) -> Self {
        let mut by_registers = subjects.to_vec();
        by_registers.sort_by_key(|subject| subject.kernel.resources.registers);

        let mut limits = Self { target, wanted_by_scope: HashMap::new() };
        for subject in by_registers {
            if let Some(step) = next_step(target, subject.kernel) {
                let scope = limits.scope(subject, &step.occupancy);
                if may_spill(subject.kernel) {
                    limits.wanted_by_scope.remove(&scope);
                } else {
                    limits.wanted_by_scope.insert(scope, step.occupancy);
                }
            }
        }
        limits
    }

    fn scope(&self, subject: Subject<'k>, wanted: &Occupancy) -> Scope<'k> {
        let block_size = subject.kernel.resources.max_threads.unwrap_or(0);
        let setting = self.target.family().advice.setting_for_occupancy(wanted, subject.is_openmp());
        if setting.is_some_and(|setting| setting.applies_to_all_kernels) {
            Scope::Program
        } else if subject.name.is_launched {
            Scope::Launcher { function: &subject.name.function, block_size }
        } else {
            Scope::Kernel { stem: &subject.name.stem, file: subject.kernel.location.file.as_deref(), block_size }
        }
    }

    /// Returns the advice for a kernel that has the occupancy `current`, and could have that of `step`.
    fn advice(&self, subject: Subject<'k>, current: &Occupancy, step: &Step) -> String {
        let scope = self.scope(subject, &step.occupancy);
        if let Some(wanted) = self.wanted_by_scope.get(&scope)
            && wanted.warps > current.warps
            && let Some(setting) = self.target.family().advice.setting_for_occupancy(wanted, subject.is_openmp())
        {
            let place = match scope {
                Scope::Program => " for all kernels".to_owned(),
                Scope::Launcher { function, .. } => format!(" on `{function}` if it is yours,"),
                Scope::Kernel { .. } => String::new(),
            };
            return format!("keep fewer values live, or set {}{place} and watch for spills", setting.text);
        }
        "keep fewer values live, or split the kernel. A register limit might make it or a larger kernel spill"
            .to_owned()
    }
}

/// Returns the share of its time that a kernel is taken to lose at the occupancy `current`, if `improved` is in reach.
/// More warps help less and less, since they only hide latency.
pub fn loss_against(current: &Occupancy, improved: &Occupancy) -> f64 {
    (1.0 - current.percent / improved.percent) * (1.0 - current.percent / 100.0)
}

/// Returns the share of its time that a kernel is taken to lose at a low occupancy: 1/8 at 50%, and at most 1/2.
fn loss_if_low(kernel: &Kernel, current: &Occupancy) -> Option<f64> {
    let is_heavy = weight_or_size(kernel) >= MIN_HEAVY_WEIGHT;
    if is_heavy && current.percent <= LOW_PERCENT { Some((1.0 - current.percent / 100.0).powi(2) / 2.0) } else { None }
}

/// Reports a kernel that is just past an occupancy step, or else a heavy kernel whose occupancy is low. `problems` must
/// already have any problem with the kernel's shared memory.
pub fn check<'k>(subject: Subject<'k>, limits: &RegisterLimits<'k>, problems: &mut Vec<Problem>) {
    let kernel = subject.kernel;
    let Some(current) = kernel.occupancy else { return };
    let low_loss = loss_if_low(kernel, &current);

    if let Some(step) = next_step(limits.target, kernel) {
        let (kind, loss) = match low_loss {
            _ if is_just_past(limits.target, kernel, &current, &step) => {
                (FindingKind::OccupancyStep, loss_against(&current, &step.occupancy).max(low_loss.unwrap_or(0.0)))
            }
            Some(loss) => (FindingKind::LowOccupancy, loss),
            None => return,
        };
        let cost = format!(
            "occupancy is {}%, and with {} registers it would be {}%",
            current.percent, step.registers, step.occupancy.percent
        );
        problems.push(register_problem(subject, kind, loss, cost, limits.advice(subject, &current, &step)));
    } else if let Some(loss) = low_loss
        && !problems.iter().any(|problem| problem.kind() == FindingKind::SharedMemory)
    {
        problems.push(other_limit_problem(limits.target, subject, &current, loss));
    }
}

fn is_just_past(target: &Target, kernel: &Kernel, current: &Occupancy, step: &Step) -> bool {
    let surplus = kernel.resources.registers.unwrap_or(0) - step.registers;
    let has_large_gain = step.occupancy.percent >= current.percent * LARGE_GAIN;
    surplus <= NEAR_REGISTERS
        || (target.family().advice.rounds_registers_up() && has_large_gain && surplus <= 2 * NEAR_REGISTERS)
}

/// Returns a problem with the number of registers, in the callee that determines that number or else in the kernel.
fn register_problem(subject: Subject, kind: FindingKind, loss: f64, cost: String, advice: String) -> Problem {
    let kernel = subject.kernel;
    let registers = kernel.resources.registers.unwrap_or(0);
    match kernel.callees().iter().find(|callee| Some(&callee.symbol) == kernel.registers_set_by.as_ref()) {
        Some(callee) => {
            let place = subject.describe_function(&callee.symbol, &callee.location);
            Problem::new(kind, loss, cost, format!("{registers} registers, set by the callee {place}"), advice)
                .in_function(&callee.symbol, &callee.location)
        }
        None => Problem::new(kind, loss, cost, format!("{registers} registers in {}", subject.describe()), advice)
            .in_kernel(subject),
    }
}

/// Returns the problem of a kernel whose low occupancy would not rise with fewer registers alone.
fn other_limit_problem(target: &Target, subject: Subject, current: &Occupancy, loss: f64) -> Problem {
    let resources = &subject.kernel.resources;
    let mut limit = current.limited_by;
    let mut limits = limit.describe().to_owned();
    if limit == Limit::Registers {
        let mut with_one_register = resources.clone();
        with_one_register.registers = Some(1);
        limit = occupancy::compute(target, &with_one_register).map_or(limit, |occupancy| occupancy.limited_by);
        limits += &format!(" and by {}", limit.describe());
    }

    let amount = |value: Option<u32>, unit: &str| format!("{} {unit}", value.unwrap_or(0));
    let (origin, advice) = match limit {
        Limit::SharedMemory => {
            (amount(resources.shared_bytes, "bytes of shared memory"), "use a smaller tile or a narrower type")
        }
        Limit::ScalarRegisters => {
            (amount(resources.scalar_registers, "scalar registers"), "pass fewer arguments, or split the kernel")
        }
        Limit::Barriers => (amount(resources.barriers, "named barriers"), "use fewer named barriers"),
        Limit::BlockSize | Limit::Registers | Limit::None => {
            (format!("a launch bound of {} threads", current.block_size), "use blocks of 128 or 256 threads")
        }
    };
    let also = if limit == current.limited_by { "" } else { ", and keep fewer values live" };
    Problem::new(
        FindingKind::LowOccupancy,
        loss,
        format!("occupancy is {}%, limited by {limits}", current.percent),
        format!("{origin} in {}", subject.describe()),
        format!("{advice}{also}"),
    )
    .in_kernel(subject)
}
