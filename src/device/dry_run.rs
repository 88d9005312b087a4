//! Prints the commands that a device link would run.

use super::{Plan, build, image};
use crate::error::Result;
use crate::options::Emit;
use crate::session::Session;
use crate::target::AssemblyScope;

pub fn print_commands(session: &Session, plans: &[Plan]) -> Result<()> {
    let makes_image = |plan: &&Plan| plan.link.options.emit == Emit::Image && !plan.link.target.is_portable();
    let plans: Vec<&Plan> = plans.iter().filter(makes_image).collect();
    let print_assembler = |plan: &Plan, is_whole_program| {
        if let Some(assembler) = &plan.assembler {
            session.print(
                &assembler.command(&[], AssemblyScope { is_whole_program, ..AssemblyScope::default() }).to_string(),
            );
        }
    };
    for build::PlannedSlice { plan: at, slice } in build::largest_first(&plans) {
        print_assembler(plans[at], plans[at].is_whole_program(slice));
    }
    for plan in plans {
        let objects = plan.slices.len() + plan.compiled_inputs().count();
        if objects == 0 {
            print_assembler(plan, false);
        }
        let (linker, folder) = (image::linker(session, plan, &[])?, session.runner.scratch.create_directory()?);
        session.print(&image::command(plan, &linker, folder.path(), objects.max(1)).to_string());
    }
    Ok(())
}
