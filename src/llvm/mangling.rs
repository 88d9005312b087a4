//! Makes a symbol's name unique in a way that demanglers still read.

use super::shim::Text;
use crate::names;

unsafe extern "C" {
    fn OfflinkOffsetForAbiTag(mangled: &Text) -> usize;
}

/// Returns `name` with `suffix`, a hash that says where the symbol came from ([`names::origin_suffix`]). A mangled C++
/// name gets the suffix as an ABI tag, as in `step[abi:_offlink_<hash>](float*)`. Any other name gets the suffix at its
/// end.
///
/// A suffix at the end of a C++ name would have to start with a dot for the name to demangle. But PTX allows no dot in
/// a name, `cu++filt` demangles no name with a dot, and GNU's demangler accepts a dot only after the name of a
/// function.
pub fn with_origin(name: &str, suffix: &str) -> String {
    // SAFETY: the text is live through the call.
    let offset = unsafe { OfflinkOffsetForAbiTag(&Text::new(name)) };
    // An offset of 0 means that the name is not mangled, or has no position for a tag.
    match name.split_at_checked(offset) {
        Some((start, rest)) if offset > 0 => format!("{start}{}{suffix}{rest}", names::ORIGIN_TAG_PREFIX),
        _ => format!("{name}{suffix}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tag_follows_the_symbols_own_name_and_can_be_taken_out_again() {
        let suffix = names::origin_suffix("a file");
        // `@` marks the position of the tag, and `#` that of a plain suffix.
        for marked in [
            "_Z4step@Pf",
            "_ZL5table@",
            "_ZL4step@P1A.specialized.1",
            "_ZN2ns3BoxI1AE3get@INS_1BEEEvT_",
            "_ZN1AC2@Ev",
            "_ZNSs4size@Ev",
            "_Z4nameB5cxx11@v",
            "_Zpl@1AS_",
            "_ZZ4mainENKUlvE_cl@Ev",
            "_ZZ1fvE5count@_0",
            "_Z4call@IXadL_Z5otheriEEEvv",
            "_ZTVN12_GLOBAL__N_11A@E",
            "_ZGVZ1fvE5count@",
            "_ZTIPi#",
            "_Znot_mangled#",
            "f#",
        ] {
            let name = marked.replace(['@', '#'], "");
            let expected = marked.replace('@', "B25#").replace('#', &suffix);
            assert_eq!(with_origin(&name, &suffix), expected);
            assert_eq!(names::strip_origin_suffix(&expected), name);
        }
    }
}
