//! The ways in which one host function can lead to others, and so in the end to kernels.

use super::program::{DIRECT_FILES, Function, LIBRARY_FILES, MAIN_FILE, Program, other_file};
use fastrand::Rng;

/// What the text of a route needs.
pub const PROLOGUE: &str = "#define FUNCTION extern \"C\" long\nstatic volatile int zero;\n";

/// Source text that defines the function `$F`. It refers to the function `$A`, whose value is `$a`, and perhaps to
/// `$B`.
pub struct Route {
    text: &'static str,
    /// Text for a second file, if the route needs one.
    elsewhere: &'static str,
    /// Whether `$F` always calls `$A` and returns its value. Otherwise the linker decides what it calls, and it returns
    /// 0.
    always_calls: bool,
    /// Whether a linker may keep `$A` and `$B` even if nothing refers to `$F`.
    pub is_root: bool,
}

const fn calls(text: &'static str) -> Route {
    Route { text, elsewhere: "", always_calls: true, is_root: false }
}

const fn may_call(text: &'static str) -> Route {
    Route { always_calls: false, ..calls(text) }
}

/// A route that calls nothing, and so is safe to run before the images are registered.
pub const GUARDED: Route = may_call("FUNCTION $F() { return zero ? $A() : 0; }");

const OVERRIDABLE: Route = may_call("FUNCTION __attribute__((weak)) $F() { return $A() - $a; }");

pub const ROUTES: &[Route] = &[
    calls("FUNCTION $F() { return $A() + $B() - $b; }"),
    calls("FUNCTION $F() { static long once = $A(); return once; }"),
    // GCC moves the unlikely call into a section of its own.
    calls("FUNCTION $F() { if (zero) { $B(); __builtin_abort(); } return $A(); }"),
    calls(
        r#"FUNCTION __attribute__((section(".text.$F_pair"))) $F_neighbour() { return $B(); }
FUNCTION __attribute__((section(".text.$F_pair"))) $F() { return $A(); }"#,
    ),
    GUARDED,
    // Tables.
    calls("long (*$F_table[])() = {$B, $A};\nFUNCTION $F() { return $F_table[zero + 1](); }"),
    calls("extern long (*const $F_table[])();\nFUNCTION $F() { return $F_table[zero](); }")
        .and_elsewhere("extern long (*const $F_table[])() = {$A, $B};"),
    calls(
        "static long $F_first() { return $B(); }
static long $F_second() { return $A(); }
static long (*const $F_table[])() = {$F_first, $F_second};
static long (*const *volatile $F_end)() = $F_table + 2;
FUNCTION $F() { return $F_end[-1](); }",
    ),
    // Virtual calls.
    calls(
        "struct $F_base { virtual long run() { return $B(); } };
struct $F_derived : $F_base { long run() override { return $A(); } };
FUNCTION $F() { $F_derived object; $F_base *volatile base = &object; return base->run(); }",
    ),
    calls(
        "struct $F_class { virtual long run(); virtual long other(); };
FUNCTION $F() { $F_class object, *volatile pointer = &object; return pointer->run(); }",
    )
    .and_elsewhere(
        "struct $F_class { virtual long run(); virtual long other(); };
long $F_class::run() { return $A(); }
long $F_class::other() { return $B(); }",
    ),
    // Constructors and destructors.
    calls("static long $F_early = $A();\nFUNCTION $F() { return $F_early; }").root(),
    calls(
        "static long $F_early;
__attribute__((constructor(200))) static void $F_start() { $F_early = $A(); }
__attribute__((destructor)) static void $F_end() { if (zero) $B(); }
FUNCTION $F() { return $F_early; }",
    )
    .root(),
    calls(
        "template <int> struct $F_holder { static long early; };
template <int N> long $F_holder<N>::early = $A();
FUNCTION $F() { return $F_holder<0>::early; }",
    )
    .root(),
    may_call("static struct $F_class { ~$F_class() { if (zero) $A(); } } $F_object;\nFUNCTION $F() { return 0; }").root(),
    may_call(
        r#"static void $F_start() { if (zero) $A(); }
__attribute__((used, section(".ctors"))) static void (*$F_pointer)() = $F_start;
FUNCTION $F() { return 0; }"#,
    )
    .root(),
    // Aliases.
    calls("FUNCTION $F_target() { return $A(); }\nFUNCTION $F() __attribute__((alias(\"$F_target\")));"),
    calls(
        r#"static long $F_chosen() { return $A(); }
extern "C" void *$F_resolver() { return (void *)$F_chosen; }
FUNCTION $F_indirect() __attribute__((ifunc("$F_resolver")));
FUNCTION $F() { return $F_indirect(); }"#,
    )
    .root(),
    // Weak symbols and comdats.
    OVERRIDABLE,
    calls("FUNCTION $F() { return $A(); }").and_elsewhere("FUNCTION __attribute__((weak)) $F() { return $B(); }"),
    may_call("FUNCTION __attribute__((weak)) $F() { return $A() - $a; }")
        .and_elsewhere("FUNCTION __attribute__((weak)) $F() { return $B() - $b; }"),
    may_call("FUNCTION __attribute__((weak)) $F_optional();\nFUNCTION $F() { return $F_optional ? $F_optional() : 0; }")
        .and_elsewhere("FUNCTION $F_optional() { return $A() - $a; }"),
    calls(
        "template <int> __attribute__((noinline)) long $F_template() { return $A(); }
FUNCTION $F() { return $F_template<0>(); }",
    )
    .and_elsewhere(
        "template <int> __attribute__((noinline)) long $F_template() { return $A(); }
FUNCTION $F_twin() { return $F_template<0>(); }",
    ),
    // The two copies differ, as they do in real programs whose files have different macros.
    may_call(
        "__attribute__((noinline)) inline long $F_inline() { return $A() - $a; }
FUNCTION $F() { return $F_inline(); }",
    )
    .and_elsewhere(
        "__attribute__((noinline)) inline long $F_inline() { return $B() - $b; }
FUNCTION $F_twin() { return $F_inline(); }",
    ),
    // Exceptions.
    calls(
        "struct $F_cleanup { long &result; ~$F_cleanup() { result = $A(); } };
__attribute__((noinline)) static void $F_throw() { throw 1; }
FUNCTION $F() { long result = 0; try { $F_cleanup cleanup{result}; $F_throw(); } catch (int) {} return result; }",
    ),
    calls(
        "struct $F_error { virtual long what() { return $A(); } ~$F_error() { if (zero) $B(); } };
FUNCTION $F() { try { throw $F_error(); } catch ($F_error &error) { return error.what(); } }",
    ),
    // Thread-local variables. One function initializes all those of a file.
    calls("thread_local long (*$F_pointer)() = $A;\nFUNCTION $F() { return $F_pointer(); }"),
    calls("thread_local long $F_local = $A();\nFUNCTION $F() { return $F_local; }").root(),
    // Sections that are found by `__start_` and `__stop_`. lld by default collects those that are not retained.
    calls(
        r#"__attribute__((used, retain, section("$F_set"))) static long (*$F_member)() = $A;
extern "C" long (*__start_$F_set[])();
FUNCTION $F() { return __start_$F_set[zero](); }"#,
    )
    .root(),
    may_call(
        r#"extern "C" __attribute__((weak)) long (*__start_$F_set[])(), (*__stop_$F_set[])();
FUNCTION $F() {
  long sum = 0;
  for (long (**volatile member)() = __start_$F_set; member != __stop_$F_set; member = member + 1) sum += (*member)() - $a;
  return sum;
}"#,
    )
    .and_elsewhere(r#"__attribute__((used, section("$F_set"))) static long (*$F_member)() = $A;"#)
    .root(),
    may_call("__attribute__((used)) static long $F_used() { return $A(); }\nFUNCTION $F() { return 0; }").root(),
    may_call("__attribute__((used, retain)) static long $F_kept() { return $A(); }\nFUNCTION $F() { return 0; }").root(),
    // Assembly. In bitcode, nothing says which of its sections a reference is in.
    calls(
        r#"FUNCTION $F();
asm(".pushsection .text.$F,\"ax\",@progbits; .globl $F; .type $F,@function; $F: jmp $A@PLT; .popsection");"#,
    )
    .root(),
    calls(
        r#"extern "C" { __attribute__((used)) static long $F_named() asm("$F_named"); }
static long $F_named() { return $A(); }
FUNCTION $F() { long (*pointer)(); asm("lea $F_named(%%rip), %0" : "=r"(pointer)); return pointer(); }"#,
    )
    .root(),
    // Only `.eh_frame` refers to a personality routine and to an exception table.
    may_call(
        r#"FUNCTION $F();
asm(".pushsection .text.$F_personality,\"ax\",@progbits; $F_personality: jmp $A@PLT; .popsection;"
    ".pushsection .data.$F_lsda,\"aw\",@progbits; $F_lsda: .quad $B; .popsection;"
    ".pushsection .text.$F,\"ax\",@progbits; .globl $F; .type $F,@function; $F: .cfi_startproc;"
    ".cfi_personality 0x1b, $F_personality; .cfi_lsda 0x1b, $F_lsda; xor %eax, %eax; ret; .cfi_endproc; .popsection");"#,
    )
    .root(),
    // No relocation leads to a section with SHF_LINK_ORDER, or to the other members of a group.
    may_call(
        r#"FUNCTION $F();
asm(".pushsection .text.$F,\"ax\",@progbits; .globl $F; .type $F,@function; $F: xor %eax, %eax; ret; .popsection;"
    ".pushsection .about.$F,\"awo\",@progbits,$F; .quad $A; .popsection");"#,
    )
    .root(),
    may_call(
        r#"FUNCTION $F();
asm(".pushsection .text.$F,\"axG\",@progbits,$F_group,comdat; .globl $F; .type $F,@function;"
    "$F: xor %eax, %eax; ret; .popsection;"
    ".pushsection .data.$F,\"awG\",@progbits,$F_group,comdat; .quad $A; .popsection");"#,
    )
    .root(),
];

impl Route {
    const fn and_elsewhere(self, elsewhere: &'static str) -> Self {
        Self { elsewhere, ..self }
    }

    const fn root(self) -> Self {
        Self { is_root: true, ..self }
    }

    pub fn needs_two_files(&self) -> bool {
        !self.elsewhere.is_empty()
    }

    /// Returns whether the route may lead to `callee`. A root may call it from a constructor.
    pub fn accepts(&self, callee: &Function) -> bool {
        callee.is_leaf || !self.is_root
    }

    /// Returns how many functions the route leads to.
    pub fn callee_count(&self) -> usize {
        if self.text.contains("$B") || self.elsewhere.contains("$B") { 2 } else { 1 }
    }

    /// Returns a file of the library for the route. With two files, the link must not be able to take only the second.
    pub fn choose_library_file(&self, random: &mut Rng) -> usize {
        random.usize(if self.needs_two_files() { DIRECT_FILES } else { LIBRARY_FILES })
    }

    /// Adds a function in `file` that leads to `callees` by this route, and returns it.
    pub fn add(&self, program: &mut Program, random: &mut Rng, file: usize, callees: &[Function]) -> Function {
        let mut function = program.new_function(random, file);
        function.is_leaf = false;
        function.is_overridable = file != MAIN_FILE && self.text == OVERRIDABLE.text && !self.needs_two_files();
        if self.always_calls {
            function.value = callees[0].value;
            function.reach.add_call(&callees[0].reach);
        }
        for callee in callees {
            function.reach.add_reference(&callee.reach);
        }
        if self.is_root {
            program.roots.add_reference(&function.reach);
        }

        write_text(program, file, self.text, &function, callees);
        if self.needs_two_files() {
            write_text(program, other_file(random, file), self.elsewhere, &function, callees);
        }
        program.functions.push(function.clone());
        function
    }
}

fn write_text(program: &mut Program, file: usize, template: &str, function: &Function, callees: &[Function]) {
    let mut text = template.replace("$F", &function.name);
    for (callee, (name, value)) in callees.iter().zip([("$A", "$a"), ("$B", "$b")]) {
        program.declare(file, callee);
        text = text.replace(name, &callee.name).replace(value, &callee.value.to_string());
    }
    // clang would give the device a copy of each ifunc, and of each constant table of host functions.
    program.define(file, function, &format!("#ifndef DEVICE_PASS\n{text}\n#endif"));
}
