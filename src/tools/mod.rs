//! Finds and runs the other programs of a link, such as ptxas, lld and the host linker.

mod child;
mod runner;
mod search;
mod stamp;
mod tool;

pub use runner::Runner;
pub use search::{Tools, driver_arguments, driver_directory, path_directories};
pub use stamp::FileStamp;
pub use tool::{Tool, ToolIdentity, shell_quote};
