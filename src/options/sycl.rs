//! What the command line says of a SYCL link.

#[derive(Clone, Debug, Default)]
pub struct SyclOptions {
    /// The words of each `--sycl-post-link-options`.
    pub post_link: Vec<String>,
    /// DPC++'s driver made the command line, whatever the triple.
    pub from_dpcpp: bool,
    /// The images go to a runtime, which takes any number of them.
    pub registered: bool,
    pub host_calls: HostCalls,
    /// `-spirv-max-version=`, as its minor.
    pub newest_spirv: Option<u32>,
    /// The items of `-spirv-ext=`, such as `-all` or `+SPV_KHR_expect_assume`.
    pub extensions: Vec<String>,
    /// For the runtime's compiler and linker.
    pub compile_options: Vec<String>,
    pub link_options: Vec<String>,
}

/// What the link's host code may do to device globals and specialization constants.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostCalls {
    pub writes_globals: bool,
    pub reads_globals: bool,
    pub sets_constants: bool,
}

impl SyclOptions {
    /// Whether code for `triple` goes to DPC++'s runtime, not to one for upstream clang.
    pub fn is_dpcpp(&self, triple: &str) -> bool {
        self.from_dpcpp || !triple.starts_with("spirv")
    }
}
