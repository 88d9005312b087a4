//! The local cache, and the jobs whose results it holds.

pub mod edit_series;
pub mod edits;
pub mod jobs;
pub mod local;
