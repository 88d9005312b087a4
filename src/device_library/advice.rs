//! Says what in the source leads to an undefined device symbol, and what the user can do about it.

use crate::model;
use crate::target::Target;

const GPU_LIBC: &str = "LLVM's C library for GPUs has it: link that with -Xoffload-linker -lc";
const GPU_LIBCXX: &str = "LLVM's libc++abi for GPUs has it: link that with -Xoffload-linker -lc++abi";
const GPU_FLANG_RT: &str =
    "flang's runtime has it if that is built for the GPU: link it with -Xoffload-linker -lflang_rt.runtime";

/// Each row has some names, the construct that makes a compiler refer to them, and the remedy. A name that ends in `*`
/// stands for all that start so. The first row that matches counts.
const CAUSES: &[(&str, &str, &str)] = &[
    (
        "_Znw* _Zna* _Zdl* _Zda*",
        "a `new` or `delete` expression, or a virtual destructor",
        "the headers of CUDA and HIP define it for the device; otherwise define it with `malloc` or `free`",
    ),
    (
        "__cxa_throw __cxa_rethrow __cxa_allocate_exception __cxa_free_exception __cxa_begin_catch __cxa_end_catch \
         __gxx_personality_v0 _Unwind_* _ZSt9terminatev",
        "`throw`, `try` or `catch`",
        "a GPU has no exceptions, so keep them out of device code",
    ),
    (
        "__cxa_guard_*",
        "a static local variable whose initializer is not a constant",
        "make the variable `constexpr`, or pass its value from the host",
    ),
    (
        "__cxa_atexit __dso_handle",
        "a device variable that has a destructor",
        "give the variable a type with a trivial destructor, or link LLVM's C library for GPUs",
    ),
    ("__dynamic_cast _ZTVN10__cxxabiv1* __cxa_bad_*", "`dynamic_cast`, `typeid` or a polymorphic class", GPU_LIBCXX),
    (
        "__assert_fail _ZSt21__glibcxx_assert_fail*",
        "an assertion",
        "compile with -DNDEBUG, or link LLVM's C library for GPUs with -Xoffload-linker -lc",
    ),
    (
        "_ZSt* _ZNSt* _ZNKSt* _ZNSo* _ZNSi* _ZTVSt* _ZTVNSt*",
        "a part of the C++ library that is not in its headers, such as a stream, a string or a check that throws",
        "that library is compiled for the host only, so use such code on the host",
    ),
    (
        "__atomic_* __sync_*",
        "an atomic operation on an object that is too large or not aligned",
        "use atomics on aligned objects of up to 8 bytes",
    ),
    (
        "__real_*",
        "`--wrap` of a function that no input defines",
        "offlink does not supply a wrapped function, so define it",
    ),
    ("__stack_chk_*", "-fstack-protector", "pass that option as -Xarch_host -fstack-protector"),
    (
        "__asan_* __ubsan_* __tsan_* __msan_* __llvm_profile_* __llvm_gcov_*",
        "a sanitizer or a profiling option",
        "put -Xarch_host before that option, or name its device runtime with -Xoffload-linker",
    ),
    (
        "__mulxc3 __divxc3 __multc3 __divtc3 __powitf2 __fixtfti __fixunstfti __floattitf __floatuntitf",
        "arithmetic on `long double` or `__float128`",
        "a GPU has no such type, so use `double`",
    ),
    (
        "printf fprintf sprintf snprintf vprintf vfprintf puts fputs putchar fputc fwrite fflush stdout stderr rpc_*",
        "output through <stdio.h>",
        GPU_LIBC,
    ),
    (
        "malloc calloc realloc aligned_alloc free",
        "memory from the heap, as for an automatic array in Fortran",
        GPU_LIBC,
    ),
    (
        "abort exit atexit rand srand qsort bsearch atoi atol atof strtol strtoul strtod strdup clock time \
         __errno_location",
        "a call to the C library",
        GPU_LIBC,
    ),
    ("_FortranAio*", "a Fortran I/O statement, such as `print`", GPU_FLANG_RT),
    (
        "_FortranAAssign*",
        "a Fortran assignment to a whole array or a derived type",
        "write it as a loop, or link flang's runtime for the GPU with -Xoffload-linker -lflang_rt.runtime",
    ),
    ("_FortranAStop*", "Fortran's `stop`", GPU_FLANG_RT),
    (
        "_FortranAAllocatable* _FortranAPointer*",
        "Fortran's `allocate`, `deallocate` or pointer association",
        GPU_FLANG_RT,
    ),
    ("_FortranA*", "a Fortran intrinsic or statement that flang does not compile inline", GPU_FLANG_RT),
];

/// Returns a line that explains the undefined symbol `name` for `target`, if it is one that a compiler or a library
/// uses.
pub fn explain_undefined(target: &Target, name: &str) -> Option<String> {
    let mut causes =
        CAUSES.iter().chain(target.family().linking.undefined_symbol_causes()).chain(model::UNDEFINED_SYMBOL_CAUSES);
    let (_, construct, remedy) =
        causes.find(|(patterns, ..)| patterns.split_whitespace().any(|pattern| matches(pattern, name)))?;
    Some(format!("it comes from {construct}; {remedy}"))
}

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    }
}
