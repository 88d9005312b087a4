// LLVM allocates through this too, which it does a great deal.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    // SAFETY: nothing has run yet.
    unsafe { offlink::cli::main() }
}
