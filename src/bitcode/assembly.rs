//! Reads as much of assembly as slicing needs: which symbols it may name, and whether it is only instructions.
//!
//! Instructions may be copied with their function. Anything else may define what must exist once, so the lists here
//! say what is known to be harmless, and all other text is opaque.

use crate::symbols::{Assembly, words};

/// What PTX may declare, for its own function, without defining anything that outlives a thread.
const HARMLESS_PTX_DIRECTIVES: [&str; 9] = ["reg", "param", "local", "pragma", "loc", "align", "pred", "v2", "v4"];

pub fn of_module(text: &str) -> Option<Assembly> {
    let words = Some(names(text).map(str::to_owned).collect()).filter(|_| !text.trim().is_empty())?;
    Some(Assembly { words, is_opaque: true })
}

/// Adds the text of one `asm` statement to what its function has.
pub fn add_inline(all: &mut Assembly, text: &str, triple: &str) {
    let is_ptx = triple.starts_with("nvptx");
    all.is_opaque |= !if is_ptx { is_harmless_ptx(text) } else { is_only_instructions(text) };
    // A register of the statement's own hides a symbol of that name.
    let declarations = text.split([';', '{', '}']).filter(|statement| statement.trim_start().starts_with(".reg"));
    let registers: Vec<&str> = declarations.flat_map(words).collect();
    all.words.extend(names(text).filter(|word| !registers.contains(word)).map(str::to_owned));
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    // In AT&T syntax, `$name` is the address of `name`.
    let both_forms = words(text).flat_map(|word| [word, word.trim_start_matches('$')]);
    both_forms.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}

/// PTX's labels belong to their function, so only directives matter.
fn is_harmless_ptx(text: &str) -> bool {
    let is_type = |word: &str| {
        let width = word.strip_prefix("bf").or(word.strip_prefix(['b', 'f', 's', 'u']));
        width.is_some_and(|width| width.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut directives = words(text).filter_map(|word| word.strip_prefix('.')).flat_map(|word| word.split('.'));
    directives.all(|word| HARMLESS_PTX_DIRECTIVES.contains(&word) || is_type(word))
}

/// For assemblers like GNU's, where a directive, a label or an assignment acts on the whole object.
fn is_only_instructions(text: &str) -> bool {
    let starts_with_label = |statement: &str| {
        let mut tokens = statement.split_whitespace();
        tokens.next().is_some_and(|first| first.contains(':'))
            || tokens.next().is_some_and(|next| next.starts_with(':'))
    };
    let has_directive = words(text).any(|word| word.starts_with('.'));
    // A block comment could stand before a label.
    !has_directive && !text.contains('=') && !text.contains("/*") && !text.split(['\n', ';']).any(starts_with_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, triple: &str) -> Assembly {
        let mut assembly = Assembly::default();
        add_inline(&mut assembly, text, triple);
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
    fn symbols_are_found_and_own_registers_are_not() {
        let ptx = read("{ .reg .u32 low; ld.global.u32 low, [counter+4]; }", "nvptx64").words;
        assert!(ptx.contains("counter") && !ptx.contains("low"));
        let x86 = read("movq $$table, $0; call helper@PLT", "x86_64").words;
        assert!(x86.contains("table") && x86.contains("helper"));
    }
}
