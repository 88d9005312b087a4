//! The device linker's options that choose symbols act on bitcode too.

use crate::support::platform::Platform;
use crate::support::{Sandbox, assert_has, assert_lacks};

const PLATFORMS: [Platform; 2] = [Platform::Cpu, Platform::Hip];

/// `main.o` prints what two kernels get from `value()`. Each other object defines one device function.
fn program(platform: Platform) -> Sandbox {
    let device = |text: &str| format!("#include \"common.h\"\nBEGIN_DEVICE\nextern \"C\" {{ {text} }}\nEND_DEVICE\n");
    let main = device("D int value() __attribute__((weak));")
        + "int main() { SHOW(ON_DEVICE(value())); SHOW(ON_DEVICE(-value())); }";
    let only_on_device =
        |text: &str| device(text).replace("BEGIN_DEVICE", "#pragma omp begin declare target device_type(nohost)");
    let sandbox = Sandbox::with(&[
        ("main.cpp", &main),
        ("value.cpp", &only_on_device("NOINLINE D int value() { return 11; }")),
        ("second.cpp", &only_on_device("D int value() { return 33; }")),
        ("other.cpp", &only_on_device("D int other() { return 44; }")),
        (
            "wrapper.cpp",
            &only_on_device("D int __real_value(); NOINLINE D int __wrap_value() { return 100 + __real_value(); }"),
        ),
    ]);
    sandbox.on(platform, "compile_for -I$FIXTURES/slicing *.cpp; ar rc libtools.a wrapper.o other.o");
    sandbox
}

fn run(sandbox: &Sandbox, platform: Platform, inputs: &str, options: &[&str]) -> String {
    let options: String = options.iter().map(|word| format!(" -Xoffload-linker {word}")).collect();
    sandbox.on(platform, &format!("link_for {inputs}{options} -Wl,--offlink-slice=kernel -o app; run_on ./app"))
}

#[test]
fn symbols_are_wrapped_defined_and_duplicated_as_the_linker_would() {
    for platform in PLATFORMS {
        let sandbox = program(platform);
        for (inputs, options, expected) in [
            ("main.o value.o libtools.a", &["--wrap=value"][..], "111 -111 "),
            ("main.o value.o wrapper.o", &["--wrap", "value"], "111 -111 "),
            ("main.o value.o libtools.a", &["--defsym=value=other"], "44 -44 "),
            ("main.o other.o", &["--defsym", "value=other"], "44 -44 "),
            ("main.o second.o value.o", &["--allow-multiple-definition"], "33 -33 "),
            ("main.o value.o second.o", &["-z", "muldefs"], "11 -11 "),
        ] {
            assert_eq!(run(&sandbox, platform, inputs, options), expected, "{platform:?}, {options:?}");
        }
    }
}

#[test]
fn a_symbol_that_an_option_names_stays_and_a_value_is_no_input() {
    let sandbox = program(Platform::Hip);
    sandbox.write("exports", "{ global: oth*; *.kd; local: *; };");
    let symbols = |inputs: &str, options: &str| {
        sandbox.sh(&format!(
            "PLATFORM=hip link_for main.o value.o {inputs} $(printf -- '-Xoffload-linker %s ' {options}) -o app
            offlink extract app -o app.co; llvm-nm app.co"
        ))
    };
    assert_lacks(&symbols("libtools.a other.o", "--gc-sections"), &["other"]);
    for (inputs, options) in [
        ("libtools.a", "-u other"),
        ("libtools.a", "-uother"),
        ("libtools.a", "'--undefined-glob=o*r'"),
        ("other.o", "--version-script exports"),
    ] {
        assert_has(&symbols(inputs, options), &[" other\n"]);
    }
    for _ in 0..2 {
        symbols("", "-Map device.map");
    }
    assert_has(&sandbox.sh("cat device.map"), &[".text"]);
}
