//! Lists the functions that offlink can supply, with the IR of each.

use super::template::Functions;
use crate::target::{MathMode, MathRules};

const COMPLEX: &str = include_str!("complex.ll");
const FORTRAN: &str = include_str!("fortran.ll");
const OTHER_TEMPLATES: [&str; 3] = [include_str!("helpers.ll"), include_str!("math.ll"), include_str!("strings.ll")];

/// The functions of C that both vendors' libraries have with C's parameters: the result type, the number of
/// parameters, and the names on `double`.
const VENDOR_FUNCTIONS: [(&str, usize, &str); 3] = [
    (
        "$T",
        1,
        "acos acosh asin asinh atan atanh cbrt cos cosh cospi erf erfc exp exp10 exp2 expm1 j0 j1 lgamma log log10 \
         log1p log2 logb sin sinh sinpi tan tanh tgamma y0 y1",
    ),
    ("$T", 2, "atan2 fdim fmod hypot nextafter pow remainder"),
    ("i32", 1, "ilogb"),
];

/// The functions of C that are one intrinsic, which each backend has code for: the number of parameters, the name on
/// `double`, and the intrinsic.
const INTRINSIC_FUNCTIONS: [(usize, &str, &str); 13] = [
    (1, "ceil", "ceil"),
    (1, "fabs", "fabs"),
    (1, "floor", "floor"),
    (1, "nearbyint", "nearbyint"),
    (1, "rint", "rint"),
    (1, "round", "round"),
    (1, "roundeven", "roundeven"),
    (1, "sqrt", "sqrt"),
    (1, "trunc", "trunc"),
    (2, "copysign", "copysign"),
    (2, "fmax", "maxnum"),
    (2, "fmin", "minnum"),
    (3, "fma", "fma"),
];

/// Returns the built-in functions of a family, for calls in `mode`. Those of the vendor's library are only declared.
pub fn functions(rules: &dyn MathRules, mode: MathMode) -> Functions {
    let mut functions = Functions::default();
    for template in OTHER_TEMPLATES.into_iter().chain([COMPLEX, FORTRAN, rules.library().adapters]) {
        functions.add_template(template);
    }
    for (count, name, intrinsic) in INTRINSIC_FUNCTIONS {
        functions.add_template(&forwarder("$T", count, name, &format!("llvm.{intrinsic}.$S")));
    }

    for bits in [32, 64] {
        let mut forward = |result: &str, count: usize, name: &str, stem: &str| {
            let callee = rules.function_name(stem, bits, mode);
            let declaration = format!("declare {result} @{callee}({})", parameters(count));
            functions.add_template_for(&format!("{declaration}\n\n{}", forwarder(result, count, name, &callee)), bits);
        };
        for (result, count, names) in VENDOR_FUNCTIONS {
            for name in names.split_whitespace() {
                forward(result, count, name, name);
            }
        }
        // C has no such function, and a program may have its own `erfcx`.
        forward("$T", 1, "offlink.erfcx", "erfcx");
    }
    functions
}

/// Returns the functions that compiled code cannot call as they are, since each ABI passes their complex numbers in its
/// own way.
pub fn functions_with_other_abi() -> Functions {
    let mut functions = Functions::default();
    functions.add_template(COMPLEX);
    functions.add_template(FORTRAN);
    functions
}

/// Returns the template of a function `name` that only calls `callee` with its `count` numbers.
fn forwarder(result: &str, count: usize, name: &str, callee: &str) -> String {
    let parameters = parameters(count);
    format!(
        "define {result} @{name}$F({parameters}) {{\n  %result = call {result} @{callee}({parameters})\n  \
         ret {result} %result\n}}"
    )
}

fn parameters(count: usize) -> String {
    ["$T %x", "$T %y", "$T %z"][..count].join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::Context;
    use crate::target;

    #[test]
    fn each_function_is_valid_with_what_it_reaches() {
        for rules in target::families().filter_map(|family| family.math) {
            let functions = functions(rules, MathMode::default());
            assert!(functions.names().count() > 300);
            for name in functions.names() {
                let context = Context::default();
                let module = context.parse(name, functions.text_for([name]).as_bytes());
                assert_eq!(module.and_then(|module| module.verify()), Ok(()), "{name}");
            }
        }
    }
}
