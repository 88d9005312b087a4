//! The settings of a SYCL link, for upstream clang or for DPC++, which is Intel's SYCL compiler.

#[derive(Clone, Debug, Default)]
pub struct SyclOptions {
    /// The options of `sycl-post-link`, as `--sycl-post-link-options` gives them.
    pub post_link: Vec<String>,
    /// Whether the command line shows that it comes from DPC++'s driver, whatever the triple is.
    pub from_dpcpp: bool,
    /// Whether the images are registered with a runtime, as in a link with a host program. A runtime takes any number
    /// of images, so DPC++'s code is then split into several by default, as with `-split=auto`.
    pub registered: bool,
    pub host_calls: HostCalls,
    /// The minor version of `-spirv-max-version=1.N`.
    pub newest_spirv: Option<u32>,
    /// The items of `-spirv-ext=`, such as `-all` or `+SPV_KHR_expect_assume`.
    pub extensions: Vec<String>,
    /// The options to store in each image for the runtime's compiler.
    pub compile_options: Vec<String>,
    /// The options to store in each image for the runtime's linker.
    pub link_options: Vec<String>,
}

/// What the link's host code may do to device globals and specialization constants, as far as its calls of the SYCL
/// runtime show.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostCalls {
    /// The host copies data to a `device_global`.
    pub writes_globals: bool,
    /// The host copies data from a `device_global`.
    pub reads_globals: bool,
    /// The host sets a specialization constant.
    pub sets_constants: bool,
}

impl SyclOptions {
    /// Returns whether code for `triple` goes to DPC++'s runtime, not to one for upstream clang. DPC++'s triples start
    /// with `spir64`, and those of upstream clang with `spirv64`.
    pub fn is_dpcpp(&self, triple: &str) -> bool {
        self.from_dpcpp || !triple.starts_with("spirv")
    }
}
