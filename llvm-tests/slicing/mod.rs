//! The tests of slicing that edit binary files. The shell tests beside them show what a slice may copy.

mod checks;
