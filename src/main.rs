//! The `offlink` program. It sets up the allocator, and leaves all else to the library.

use mimalloc::sys;
use std::ffi::{c_int, c_long, c_void};

// mimalloc also replaces `malloc`, so it serves LLVM, which allocates a great deal.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The smallest arena that mimalloc supports, in KiB. An arena is address space that mimalloc reserves in advance. By
/// default mimalloc reserves 1 GiB if it can, which under a limit may leave no room to map the inputs.
const SMALLEST_ARENA_KIB: c_long = 32 << 10;

/// Configures mimalloc before its first allocation. `main` would be too late, since LLVM's static constructors
/// allocate. The loader runs `.preinit_array` before the constructors of any library.
#[used]
// SAFETY: the section holds pointers to C functions, and this one needs nothing to have been initialized.
#[unsafe(link_section = ".preinit_array")]
static BEFORE_FIRST_ALLOCATION: extern "C" fn() = fit_arenas_to_limit;

/// Keeps mimalloc from reserving much address space in advance under `ulimit -v` or `ulimit -d`.
extern "C" fn fit_arenas_to_limit() {
    if offlink::cli::is_address_space_limited() {
        mimalloc::option_set(sys::mi_option_arena_reserve, SMALLEST_ARENA_KIB);
        // Both options make mimalloc reserve free address space for a large block to grow into. They are turned off
        // because a later allocation might need that space.
        mimalloc::option_set(sys::mi_option_remap_threshold, 0);
        mimalloc::option_set(sys::mi_option_os_extend, 0);
    }
}

/// Makes mimalloc map each of its pages only when it is needed. That is slower, and takes the least address space.
fn reserve_no_arenas() {
    mimalloc::option_set(sys::mi_option_arena_reserve, 0);
}

/// Handles an error of mimalloc, whose `code` is an `errno` value. Running out of memory may start the link again.
extern "C" fn on_allocator_error(code: c_int, _context: *mut c_void) {
    if code == libc::ENOMEM {
        offlink::cli::ran_out_of_memory();
    }
}

fn main() {
    // SAFETY: the handler has the signature that mimalloc expects, and does not allocate or use its context.
    unsafe { sys::mi_register_error(Some(on_allocator_error), std::ptr::null_mut()) };
    // SAFETY: no thread has been started and no file has been opened yet.
    unsafe { offlink::cli::main(reserve_no_arenas) }
}
