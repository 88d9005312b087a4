//! The command lines by which clang, build systems and Rust programs start a link.

pub mod command_line;
pub mod direct_links;
pub mod experiments;
pub mod host_line;
pub mod library;
pub mod link_command;
pub mod linker_options;
pub mod lto_options;
pub mod recipes;
pub mod windows;
