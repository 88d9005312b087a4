//! Checks a sliced image against what its program promises, so that a fault of slicing is never a wrong kernel.
//!
//! The checks read the bytes that are about to be registered, whether those were made now or come from the cache.

mod symbols;

use super::{Compiled, Plan, budgets};
use crate::error::{Error, Result};
use crate::formats::FormatError;
use crate::llvm::Module;
use crate::model::readable;
use crate::target::BudgetFault;

/// What is wrong with an image. Each holds the symbol that it is about.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] FormatError),
    #[error("kernel `{}` cannot be looked up", readable(.0))]
    MissingKernel(String),
    #[error("variable `{}` cannot be looked up", readable(.0))]
    MissingVariable(String),
    #[error("`{}` has more than one owner", readable(.0))]
    Duplicated(String),
    #[error("`{}` is undefined", readable(.0))]
    Undefined(String),
    #[error("`{}` is called from a slice that does not hold it", readable(.0))]
    CrossingCall(String),
    #[error("kernel `{}` is given {given} {resource}, and with its callees needs {needed}", readable(.kernel))]
    OverBudget { kernel: String, resource: &'static str, given: u64, needed: u64 },
    #[error("kernel `{}` needs a stack of unknown size, and does not say so", readable(.0))]
    UnboundedStack(String),
}

impl From<BudgetFault> for Fault {
    fn from(fault: BudgetFault) -> Self {
        match fault {
            BudgetFault::Unreadable(cause) => Self::Unreadable(cause),
            BudgetFault::MissingKernel(kernel) => Self::MissingKernel(kernel),
            BudgetFault::OverBudget { kernel, resource, given, needed } => {
                Self::OverBudget { kernel, resource, given, needed }
            }
            BudgetFault::UnboundedStack(kernel) => Self::UnboundedStack(kernel),
        }
    }
}

pub fn image(plan: &Plan, compiled: &[Compiled], image: &[u8]) -> Result<()> {
    let checked = symbols::check(plan, compiled, image).and_then(|()| check_budgets(plan, compiled, image));
    checked.map_err(|fault| failure(plan, &fault))
}

fn check_budgets(plan: &Plan, compiled: &[Compiled], image: &[u8]) -> Result<(), Fault> {
    let (target, hides) = (&plan.link.target, plan.link.options.symbols.hides);
    let kernels: Vec<_> = compiled.iter().flat_map(budgets::needs_of_kernels).collect();
    let is_promised = |kernel: &str| !hides && plan.promises.kernels.contains(kernel);
    Ok(target.family().check_budgets(target, image, &kernels, &is_promised)?)
}

/// For the outputs that are one file of code, which is generated from `module`.
pub fn joined_module(plan: &Plan, module: &Module) -> Result<()> {
    symbols::check_module(plan, module).map_err(|fault| failure(plan, &fault))
}

fn failure(plan: &Plan, fault: &Fault) -> Error {
    let what = format!("the sliced image for {} fails offlink's own check", plan.link.target);
    Error::compile(what, fault)
}
