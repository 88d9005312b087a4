//! Table tests of symbol resolution, on summaries made by hand.

use super::Program;
use super::testing::{TestInput, TestLink, function, kernel, object, variable};
use crate::bitcode::digest::KernelDigest;
use crate::error::Error;
use crate::symbols::Binding::{self, AvailableExternally, Common, Local, Odr, Strong, Undefined, Weak, WeakUndefined};

/// Returns the name of the input whose `x` prevails, `none` if no input defines it, or `duplicate`.
fn prevailing_input(link: &TestLink) -> String {
    let program = match link.resolve() {
        Ok(program) => program,
        Err(error) if error.to_string().starts_with("duplicate device symbol `x`") => return "duplicate".to_owned(),
        Err(error) => panic!("{error}"),
    };
    match program.prevailing_definition("x") {
        Some(id) => program.units[id.unit].input.name.clone(),
        None => "none".to_owned(),
    }
}

fn with_x(input: &str, binding: Binding) -> TestInput {
    object(input, [variable("x").binding(binding)])
}

fn linked_inputs(program: &Program) -> Vec<&str> {
    program.units.iter().map(|unit| unit.input.name.as_str()).collect()
}

fn error_of(link: &TestLink) -> String {
    link.resolve().err().expect("resolution fails").to_string()
}

#[test]
fn each_pair_of_linkages() {
    // Each row is the linkage in the first input, `a`. Each column is that in the second, `b`.
    let columns = [Undefined, WeakUndefined, AvailableExternally, Local, Weak, Odr, Common, Strong];
    let rows = [
        (Undefined, "none none none none b b b b"),
        (WeakUndefined, "none none none none b b b b"),
        (AvailableExternally, "none none none none b b b b"),
        (Local, "none none none none b b b b"),
        (Weak, "a a a a a a b b"),
        (Odr, "a a a a a a b b"),
        (Common, "a a a a a a a b"),
        (Strong, "a a a a a a a duplicate"),
    ];
    for (first, expected) in rows {
        let row = columns.map(|second| prevailing_input(&TestLink::amd([with_x("a", first), with_x("b", second)])));
        assert_eq!(row.join(" "), expected, "{first:?} first");
    }
}

#[test]
fn sizes_comdats_and_native_objects_change_which_definition_prevails() {
    let common = |input, size| object(input, [variable("x").binding(Common).size(size)]);
    let in_comdat = |input, binding| object(input, [variable("x").binding(binding).comdat("c")]);
    let only_comdat = object("a", [variable("y").comdat("c")]);
    let cases = [
        ("the larger common symbol", vec![common("a", 4), common("b", 8), common("c", 8)], "b"),
        ("a strong symbol over a larger common one", vec![common("a", 64), with_x("b", Strong)], "b"),
        ("the first comdat, with no duplicate", vec![in_comdat("a", Strong), in_comdat("b", Strong)], "a"),
        ("the first comdat, though it is weaker", vec![in_comdat("a", Weak), in_comdat("b", Strong)], "a"),
        ("a discarded comdat, if nothing else defines it", vec![only_comdat.clone(), in_comdat("b", Odr)], "b"),
        ("weak over a discarded comdat", vec![only_comdat, in_comdat("b", Strong), with_x("c", Weak)], "c"),
        ("ODR bitcode over a weak native symbol", vec![with_x("a", Weak).native(), with_x("b", Odr)], "b"),
        ("the first of two that are only weak", vec![with_x("a", Weak).native(), with_x("b", Weak)], "a"),
        ("a strong native symbol over ODR bitcode", vec![with_x("a", Strong).native(), with_x("b", Odr)], "a"),
    ];
    for (case, inputs, expected) in cases {
        assert_eq!(prevailing_input(&TestLink::amd(inputs)), expected, "{case}");
    }
}

#[test]
fn the_users_code_overrides_a_device_library() {
    for binding in [Weak, Strong] {
        let library = object("library", [function("f"), variable("x")]).device_library();
        let user = object("user", [kernel("k").calls("f"), variable("x").binding(binding)]);
        assert_eq!(prevailing_input(&TestLink::amd([library, user])), "user");
    }
}

#[test]
fn archive_extraction() {
    let main = || object("main", [kernel("k").calls("f")]);
    let member = |input, name| object(input, [function(name)]).archive_member();
    let declaring = |binding| object("main", [function("f").binding(binding)]);
    let f_calls_g = object("f", [function("f").calls("g")]).archive_member();
    let library = object("library", [function("f").calls("g")]).device_library();
    let cases = [
        ("only what is needed", vec![main(), member("f", "f"), member("g", "g")], "main f"),
        ("the first that defines it", vec![main(), member("one", "f"), member("two", "f")], "main one"),
        ("a member before its user", vec![member("f", "f"), main()], "f main"),
        ("what a member needs, in link order", vec![main(), member("g", "g"), f_calls_g], "main g f"),
        ("nothing for a weak reference", vec![declaring(WeakUndefined), member("f", "f")], "main"),
        ("nothing for a weak definition", vec![declaring(Weak), member("f", "f")], "main"),
        ("nothing for a common symbol", vec![declaring(Common), member("f", "f")], "main"),
        ("a definition for available_externally", vec![declaring(AvailableExternally), member("f", "f")], "main f"),
        ("nothing that a later object defines", vec![main(), member("f", "f"), object("b", [function("f")])], "main b"),
        ("device libraries last", vec![library, main(), member("g", "g")], "main g library"),
    ];
    for (case, inputs, expected) in cases {
        assert_eq!(linked_inputs(&TestLink::amd(inputs).program()).join(" "), expected, "{case}");
    }
}

#[test]
fn members_are_summarized_together_and_only_if_they_are_extracted() {
    let link = TestLink::amd([
        object("main", [kernel("k").calls("f").calls("g").calls("h")]),
        object("unused", [function("unused")]).archive_member(),
        // The member that `f` extracts defines `g` too, though that member has not been summarized when `g` is needed.
        object("g", [function("g")]).archive_member(),
        object("fg", [function("f").calls("x"), function("g")]).archive_member(),
        object("h", [function("h").calls("y").calls("f")]).archive_member(),
        object("y", [function("y")]).archive_member(),
        object("x", [function("x")]).archive_member(),
    ]);
    assert_eq!(linked_inputs(&link.program()), ["main", "fg", "h", "y", "x"]);
    assert_eq!(*link.summarized.borrow(), ["main", "fg h", "x y"]);
}

#[test]
fn a_libcall_extracts_a_member() {
    let main = object("main", [kernel("k")]).with(|summary| summary.library_calls = vec!["sinf".to_owned()]);
    let program = TestLink::cpu([main, object("math", [function("sinf")]).archive_member()]).program();
    assert_eq!(linked_inputs(&program), ["main", "math"]);
}

#[test]
fn options_extract_members_and_say_why() {
    let member = |name| object(name, [function(name)]).archive_member();
    let mut link = TestLink::amd([
        object("main", [kernel("k").calls("used").calls("defsym")]),
        member("used"),
        member("defsym"),
        member("required"),
        member("other"),
    ]);
    link.options.required = vec!["req*".to_owned()];
    link.options.defined.insert("defsym".to_owned(), "0".to_owned());

    let program = link.program();
    assert_eq!(linked_inputs(&program), ["main", "used", "required"]);
    assert!(program.is_named_by_options("required") && !program.is_named_by_options("used"));
    assert!(program.explain("used").ends_with("because the device code of main needs `used`"));
    assert!(program.explain("required").ends_with("because an option of the device linker needs `required`"));
    assert!(program.explain("other").ends_with("no linked input defines `other`"));
}

#[test]
fn a_duplicate_lists_the_first_files_unless_it_is_allowed() {
    let mut link = TestLink::amd(["a", "b", "c", "d", "e"].map(|input| with_x(input, Strong)));
    let error = error_of(&link);
    assert!(error.ends_with("\n>>> defined in a\n>>> defined in b\n>>> defined in c\n>>> and 2 more"), "{error}");

    link.options.allows_duplicates = true;
    assert_eq!(prevailing_input(&link), "a");
}

#[test]
fn a_long_list_of_duplicates_is_cut_short() {
    let inputs = ["a", "b"].map(|input| object(input, (0..25).map(|number| variable(&format!("v{number}")))));
    let Err(Error::Symbols(messages)) = TestLink::amd(inputs).resolve() else { panic!("expected symbol errors") };
    assert_eq!(messages.len(), 21);
    assert_eq!(messages[20], "and 5 more symbols");
}

#[test]
fn an_undefined_symbol_lists_its_users() {
    let program = TestLink::amd([
        object("a", [kernel("k").calls("_Z1fi")]),
        object("b", [function("_Z1fi").binding(Local)]),
        object("c", [function("_Z1fi").binding(Undefined)]),
    ])
    .program();
    assert!(program.report_undefined([], |_| None).is_ok());

    let error = program.report_undefined(["_Z1fi"], |_| None).unwrap_err().to_string();
    assert!(error.starts_with("undefined device symbol `f(int)` for "), "{error}");
    assert!(error.ends_with("\n>>> referenced by a, in `k`\n>>> referenced by c"), "{error}");
}

#[test]
fn a_long_list_of_undefined_symbols_is_cut_short() {
    let names: Vec<String> = (0..25).map(|number| format!("f{number}")).collect();
    let program =
        TestLink::amd([object("main", names.iter().map(|name| kernel(&format!("k_{name}")).calls(name)))]).program();
    let message = program.report_undefined(names.iter().map(String::as_str), |_| None).unwrap_err().to_string();
    assert_eq!(message.matches("undefined device symbol").count(), 20);
    assert!(message.ends_with("and 5 more symbols"), "{message}");
}

#[test]
fn code_object_versions_must_agree() {
    let input = |name, version| object(name, []).with(|summary| summary.code_object_version = version);
    let agreeing = TestLink::amd([input("a", None), input("b", Some(500)), input("c", Some(500))]);
    assert_eq!(agreeing.program().code_object_version(), Some(500));

    let error = error_of(&TestLink::amd([input("a", Some(500)), input("b", Some(600))]));
    assert_eq!(error, "b: it is for code object version 6, and a for 5: compile both with one -mcode-object-version");
}

#[test]
fn kernel_name_collisions() {
    // SYCL names a kernel by a type. The first type is in an anonymous namespace, and so private to its file.
    const PRIVATE: &str = "_ZTSN12_GLOBAL__N_11KE";
    const PUBLIC: &str = "_ZTS1K";
    let plain = |code: &str| KernelDigest { code: blake3::hash(code.as_bytes()), has_static_state: false };
    let stateful = |code| KernelDigest { has_static_state: true, ..plain(code) };
    let cases = [
        ("equal kernels", PRIVATE, [plain("x"), plain("x")], "two/k.cpp", "accepted"),
        ("equal kernels with static variables", PRIVATE, [stateful("x"), stateful("x")], "two/k.cpp", "warning"),
        ("different kernels from one file name", PRIVATE, [plain("x"), plain("y")], "two/k.cpp", "error"),
        ("different kernels from two file names", PRIVATE, [plain("x"), plain("y")], "two/other.cpp", "warning"),
        ("kernels that the ODR makes equal", PUBLIC, [plain("x"), plain("y")], "two/k.cpp", "accepted"),
    ];
    for (case, name, digests, second_source, expected) in cases {
        let input = |input, source: &str, digest| {
            let input = object(input, [kernel(name).binding(Odr)]).kernel_digest(name, digest);
            input.with(|summary| summary.source = source.to_owned())
        };
        let link = TestLink::sycl([input("a", "one/k.cpp", digests[0]), input("b", second_source, digests[1])]);
        let outcome = match link.resolve() {
            Err(_) => "error",
            Ok(_) if link.warnings.borrow().is_empty() => "accepted",
            Ok(_) => "warning",
        };
        assert_eq!(outcome, expected, "{case}");
    }
}
