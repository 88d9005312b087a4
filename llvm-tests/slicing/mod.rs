//! What slicing may copy, and the checks that catch a wrong image.

pub mod checks;
pub mod copy_rules;
pub mod fallback;
pub mod libcalls;
pub mod outside_names;
