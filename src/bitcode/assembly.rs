//! Scans assembly text for the symbols that it may name, and for anything other than instructions.
//!
//! offlink copies a function into each separately compiled module that calls it. Instructions may be copied with their
//! function, but other assembly may define something that must exist once. So each target family, such as NVPTX or
//! AMDGPU, says which text is known to be harmless, and all other text is *opaque*.

use crate::symbols::{Assembly, words};
use crate::target;

/// Describes module-level assembly, which is always opaque. Returns `None` if `text` is blank.
pub fn scan_module_level(text: &str) -> Option<Assembly> {
    if text.trim().is_empty() {
        return None;
    }
    Some(Assembly { words: possible_symbol_names(text).map(str::to_owned).collect(), is_opaque: true })
}

/// Adds the `text` of one `asm` statement to `assembly`, which describes all the inline assembly of a function.
pub fn add_inline_statement(assembly: &mut Assembly, text: &str, triple: &str) {
    let family = target::family_of(triple);
    assembly.is_opaque |= !family.ir.is_copyable_assembly(text);

    // A name that the statement itself declares, such as a PTX register, is not a symbol.
    let declared_names = family.ir.names_declared_in_assembly(text);
    for word in possible_symbol_names(text) {
        if !declared_names.contains(&word) {
            assembly.words.insert(word.to_owned());
        }
    }
}

/// Returns the words of `text` that could name a symbol.
pub fn possible_symbol_names(text: &str) -> impl Iterator<Item = &str> {
    // In AT&T syntax, `$name` is the address of `name`.
    let both_forms = words(text).flat_map(|word| [word, word.trim_start_matches('$')]);
    both_forms.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, triple: &str) -> Assembly {
        let mut assembly = Assembly::default();
        add_inline_statement(&mut assembly, text, triple);
        assembly
    }

    #[test]
    fn only_instructions_and_private_registers_are_harmless() {
        for (triple, text, is_opaque) in [
            (
                "nvptx64",
                "{ .reg .pred p; .reg.b32 t; WAIT: mbarrier.try_wait.shared::cta.b64 p, [$0]; @!p bra WAIT; }",
                false,
            ),
            ("nvptx64", "{ .global .u32 state; ld.global.u32 $0, [state]; }", true),
            ("nvptx64", "/* */ .shared.b8 tile[4];", true),
            ("amdgcn", "ds_read_b32 $0, $1 offset:4\ns_mov_b64 s[0:1], exec ; a note", false),
            ("amdgcn", "", false),
            ("amdgcn", "s_nop 0\nagain: s_branch again", true),
            ("x86_64", "movl %fs:0, ${0:k}", false),
            ("x86_64", "nop; site : nop", true),
            ("x86_64", "limit = 4", true),
            ("x86_64", ".incbin \"blob\"", true),
        ] {
            assert_eq!(read(text, triple).is_opaque, is_opaque, "{text}");
        }
    }

    #[test]
    fn symbols_are_found_and_declared_registers_are_not() {
        let ptx = read("{ .reg .u32 low; ld.global.u32 low, [counter+4]; }", "nvptx64").words;
        assert!(ptx.contains("counter") && !ptx.contains("low"));
        let x86 = read("movq $$table, $0; call helper@PLT", "x86_64").words;
        assert!(x86.contains("table") && x86.contains("helper"));
    }
}
