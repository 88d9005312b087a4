//! Which files and definitions a link takes, and what it says of bad ones.

pub mod bad_input;
pub mod limits;
pub mod member_choice;
