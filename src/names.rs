//! Symbol names as people read them, and as they stay the same from one build to the next.

/// clang ends the name of a static kernel or variable with one of these and a hash of its file.
const FILE_HASH_MARKS: [&str; 4] = [".intern.", "__intern__", ".static.", "__static__"];
pub const OPENMP_KERNEL_PREFIX: &str = "__omp_offloading_";
const LONGEST_BRIEF_PARAMETERS: usize = 24;
const LONGEST_DEMANGLED: usize = 64 << 10;

/// The name as its source spells it.
pub fn demangle(name: &str) -> String {
    // The demangler also reads plain names such as `f` as types.
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    let mut text = Bounded::default();
    if symbol.is_none_or(|symbol| symbol.structured_demangle(&mut text, &Default::default()).is_err()) {
        return name.to_owned();
    }
    let demangled = text.0;
    // A SYCL kernel has the symbol of its type's name.
    demangled.strip_prefix("typeinfo name for ").map_or_else(|| demangled.clone(), str::to_owned)
}

/// Back-references let a short symbol stand for a name of any length.
#[derive(Default)]
struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0 += text;
        if self.0.len() > LONGEST_DEMANGLED { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// The parts of `__omp_offloading_<device>_<inode>_<function>_l<line><rest>`.
pub struct Region<'a> {
    pub function: &'a str,
    pub line: u32,
    /// A count, where a line has several regions, or what marks a function outlined from the region.
    rest: &'a str,
}

impl<'a> Region<'a> {
    pub fn of(symbol: &'a str) -> Option<Self> {
        let place = symbol.strip_prefix(OPENMP_KERNEL_PREFIX)?.splitn(3, '_').nth(2)?;
        place.rmatch_indices("_l").find_map(|(at, mark)| {
            let after = &place[at + mark.len()..];
            let rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
            Some(Self { function: &place[..at], line: after[..after.len() - rest.len()].parse().ok()?, rest })
        })
    }
}

fn without_file_hash(symbol: &str) -> &str {
    FILE_HASH_MARKS.iter().find_map(|mark| symbol.split_once(mark)).map_or(symbol, |(name, _)| name)
}

/// Like [`demangle`], and an OpenMP region goes by its function and line.
pub fn readable(symbol: &str) -> String {
    match Region::of(symbol) {
        Some(Region { function, line, rest }) => {
            let rest = rest.replacen('_', ", ", 1);
            format!("{} [line {line}{rest}]", demangle(function))
        }
        None => demangle(without_file_hash(symbol)),
    }
}

/// A readable name without its parameters, if they are so long that they would crowd out its line and its file.
pub fn brief(name: &str) -> String {
    let (close, mut depth) = (name.rfind(')').unwrap_or(0), 0);
    let open = name[..close].rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth < 0
    });
    match open.filter(|open| close - open > LONGEST_BRIEF_PARAMETERS) {
        Some(open) => format!("{}…{}", &name[..=open], &name[close..]),
        None => name.to_owned(),
    }
}

/// Without the inode, line or hash that changes when a file is edited, copied or built elsewhere.
pub fn stable(symbol: &str) -> String {
    Region::of(symbol)
        .map_or_else(|| without_file_hash(symbol).to_owned(), |region| [region.function, region.rest].concat())
}

/// Names come from the input, and must not steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{FFFD}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_doubles_again_and_again_stays_mangled() {
        let pair = |level| format!("S_IS{0}_S{0}_E", char::from_digit(level, 36).unwrap().to_ascii_uppercase());
        let symbol = |levels| format!("_Z1f1PIiiE{}", (0..levels).map(pair).collect::<String>());
        assert_eq!(demangle(&symbol(1)), "f(P<int, int>, P<P<int, int>, P<int, int> >)");
        assert_eq!(demangle(&symbol(35)), symbol(35));
    }

    #[test]
    fn only_long_parameters_are_left_out() {
        assert_eq!(brief("f(int, void (*)(double), Buffer<double>&) [line 7]"), "f(…) [line 7]");
        for short in ["f(int) [line 7]", "plain", "odd)", ""] {
            assert_eq!(brief(short), short);
        }
    }

    #[test]
    fn names_lose_what_differs_between_builds() {
        for (symbol, for_people, for_matching) in [
            ("__omp_offloading_fd01_2a3b__Z4stepPf_l42", "step(float*) [line 42]", "_Z4stepPf"),
            ("__omp_offloading_1_2_solve_l2_l7_1", "solve_l2 [line 7, 1]", "solve_l2_1"),
            ("__omp_offloading_1_2_f_l7_omp_outlined_loop", "f [line 7, omp_outlined_loop]", "f_omp_outlined_loop"),
            ("_ZL1kv__intern__b04fd23c98500190", "k()", "_ZL1kv"),
            ("__omp_offloading_", "__omp_offloading_", "__omp_offloading_"),
        ] {
            assert_eq!((readable(symbol).as_str(), stable(symbol).as_str()), (for_people, for_matching));
        }
    }
}
