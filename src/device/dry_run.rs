//! Prints the commands that a device link would run, without compiling anything.
//!
//! The assembler runs once for each *slice*, a group of kernels that is compiled on its own. The device linker then
//! runs once for each target.

use super::build::{self, PlannedSlice};
use super::{Plan, device_linker};
use crate::error::Result;
use crate::options::Emit;
use crate::session::Session;
use crate::target::AssemblyScope;

/// Prints the commands of each of `plans` whose output is made by a device linker. A plan describes the slices of one
/// target.
pub fn print_commands(session: &Session, plans: &[Plan]) -> Result<()> {
    let plans: Vec<&Plan> = plans.iter().filter(|plan| runs_device_linker(plan)).collect();

    for PlannedSlice { plan, slice } in build::largest_first(&plans) {
        let plan = plans[plan];
        let scope = AssemblyScope { is_whole_program: plan.is_whole_program(slice), ..AssemblyScope::default() };
        print_assembler_command(session, plan, scope);
    }

    for plan in plans {
        let mut object_count = plan.slices.len() + plan.native_inputs().count();
        // A program with no live code is linked from one empty object.
        if object_count == 0 {
            print_assembler_command(session, plan, AssemblyScope::default());
            object_count = 1;
        }

        let linker = device_linker::find(session, plan, &[])?;
        let directory = session.runner.scratch.create_directory()?;
        session.print(&device_linker::command(plan, &linker, directory.path(), object_count).to_string());
    }
    Ok(())
}

/// Returns whether the output is an image of machine code. The image of a portable target is SPIR-V, which is never
/// linked.
fn runs_device_linker(plan: &Plan) -> bool {
    plan.link.options.emit == Emit::Image && !plan.link.target.is_portable()
}

fn print_assembler_command(session: &Session, plan: &Plan, scope: AssemblyScope) {
    if let Some(assembler) = &plan.assembler {
        session.print(&assembler.command(&[], scope).to_string());
    }
}
