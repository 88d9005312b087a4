//! Links real programs with the real compilers and tools, and runs them where no GPU is needed.
//!
//! `scripts/test` installs what these need. A missing tool fails a test; nothing is skipped.

mod bad_input;
mod budgets;
mod cache;
mod checks;
mod command_line;
mod crashes;
mod csmith;
mod cuda_hip;
mod cuts;
mod debug_info;
mod direct_links;
mod distributors;
mod doctor;
mod edit_series;
mod edits;
mod emulated;
mod equal_names;
mod experiments;
mod fallback;
mod findings;
mod generator;
mod gpu_kit;
mod host_line;
mod host_link;
mod images;
mod jobs;
mod late_calls;
mod layers;
mod library;
mod limits;
mod link_command;
mod linker_options;
mod lto_options;
mod meaning;
mod member_choice;
#[cfg(feature = "llvm19")]
mod openmp_gpu;
mod outside_names;
mod pieces;
mod platform;
mod recipes;
mod registration;
mod remote_cache;
mod report;
mod report_figures;
mod reproduce;
mod resolution;
mod scheduling;
mod servers;
mod shapes;
mod slicing;
mod support;
#[cfg(feature = "llvm22")]
mod sycl;
#[cfg(feature = "llvm22")]
mod sycl_oracle;
#[cfg(feature = "llvm22")]
mod sycl_table;
mod trial;
mod windows;
