//! SYCL, with nothing but LLVM 22 and spirv-val. The expected tables are those of sycl-post-link: see `sycl_oracle`.

use crate::models::sycl_table::{EVERY_SET, Image, of_offlink};
use crate::support::{Sandbox, assert_has, assert_lacks, fixture};

const KERNELS: &str = "$FIXTURES/sycl/kernels.ll";
const CONSTANTS: &str = "$FIXTURES/sycl/constants.ll";
/// `object IR TRIPLE` makes `k.o` as DPC++ would, and `dpcpp` links as its driver would.
const AS_DPCPP: &str = r#"object() {
      llvm-as "$1" -o k.bc; offlink pack --image=file=k.bc,triple=${2:-spir64-unknown-unknown},arch=generic,kind=sycl -o k.pack
      clang -c -x c /dev/null -o host.o; offlink embed host.o k.pack -o "${3:-k.o}"
    }
    dpcpp() { clang -DDPCPP --offload-link $B $FIXTURES/sycl/runtime.c '-Wl,--sycl-post-link-options=-O2 -device-globals' "$@"; }"#;

fn images(input: &str, options: &str) -> Vec<Image> {
    of_offlink(&Sandbox::new(), input, &format!("{EVERY_SET} {options}")).1
}

fn holding<'i>(images: &'i [Image], symbol: &str) -> &'i Image {
    images.iter().find(|image| image.symbols.split(' ').any(|listed| listed == symbol)).unwrap()
}

#[track_caller]
fn assert_properties(image: &Image, expected: &[(&str, &str)]) {
    for (key, value) in expected {
        assert_eq!(image.properties.get(*key).map_or("absent", String::as_str), *value, "{key} in {image:#?}");
    }
}

#[test]
fn kernels_are_grouped_by_file_aspects_and_sizes() {
    let partition = |options| images(KERNELS, options).into_iter().map(|image| image.symbols).collect::<Vec<_>>();
    let by_source = [
        "asserts imports indirect static_local dynamic_local",
        "doubles doubles_too",
        "large_registers",
        "plain counts bounded",
        "sized",
        "sized_otherwise",
        "sub_groups",
        "unoptimized",
    ];
    assert_eq!(partition("-split=source -emit-only-kernels-as-entry-points"), by_source);
    assert_eq!(partition("-split=kernel -split=auto -emit-only-kernels-as-entry-points"), by_source);
    assert_eq!(partition("-split=kernel -emit-only-kernels-as-entry-points").len(), 15);
    assert_eq!(partition("-split=kernel").len(), 18);
    assert!(matches!(&partition("")[..], [all] if all.starts_with("_Z6sharedi _Z8uncalledv __assert_fail plain ")));
}

#[test]
fn an_image_holds_what_it_reaches_and_says_what_it_needs() {
    let images =
        images(KERNELS, "-split=kernel -emit-only-kernels-as-entry-points -emit-program-metadata -emit-kernel-names");
    let has = |kernel, definition: &str| holding(&images, kernel).definitions.contains(definition);
    assert!(has("plain", "_Z6helperi") && has("asserts", "_Z6helperi") && !has("counts", "_Z6helperi"));
    assert!(
        has("indirect", "pointed_at")
            && has("sized", "unused")
            && has("counts", "file_static")
            && !has("sized", "file_static")
    );
    let expected = [
        ("plain", "kernel param opt: plain", "9 bits [509]"),
        ("plain", "kernel names: plain", "1"),
        ("plain", "device globals: scoped", "64 bits [12, 1]"),
        ("plain", "device globals: unused", "64 bits [8, 0]"),
        ("plain", "device requirements: aspects", "0 bits []"),
        ("plain", "assert used", "absent"),
        ("counts", "kernel param opt: counts", "absent"),
        ("counts", "device requirements: fixed_target", "absent"),
        ("sub_groups", "device requirements: fixed_target", "32 bits [1]"),
        ("counts", "device globals: a____file_static", "64 bits [4, 0]"),
        ("doubles", "device requirements: aspects", "64 bits [5, 6]"),
        ("doubles", "devicelib req mask: DeviceLibReqMask", "4"),
        ("sized", "device requirements: reqd_work_group_size_uint64_t", "192 bits [16, 0, 1, 0, 1, 0]"),
        ("sized", "program metadata: sized@reqd_work_group_size", "96 bits [16, 1, 1]"),
        ("sized_otherwise", "device requirements: work_group_num_dim", "2"),
        ("bounded", "program metadata: bounded@max_linear_work_group_size", "512"),
        ("sub_groups", "device requirements: reqd_sub_group_size", "16"),
        ("asserts", "assert used: asserts", "1"),
        ("unoptimized", "misc properties: optLevel", "0"),
        ("large_registers", "misc properties: sycl-grf-size", "256"),
        ("static_local", "implicit local arg: static_local", "4294967295"),
    ];
    expected.into_iter().for_each(|(kernel, key, value)| assert_properties(holding(&images, kernel), &[(key, value)]));
}

#[test]
fn images_may_import_what_others_export() {
    let images = images(KERNELS, "-split=kernel -allow-device-image-dependencies");
    assert_properties(holding(&images, "_Z6sharedi"), &[("exported symbols: _Z6sharedi", "1")]);
    assert_properties(holding(&images, "plain"), &[("imported symbols: _Z6sharedi", "1")]);
    assert_properties(holding(&images, "counts"), &[("imported symbols", "absent")]);
    assert!(!holding(&images, "plain").definitions.contains("_Z6sharedi"));
}

#[test]
fn constants_become_native_emulated_or_their_defaults() {
    let native = images(CONSTANTS, "-spec-const=native -split=kernel -generate-device-image-default-spec-consts");
    let counts = |kernel| native.iter().filter(|image| image.symbols == kernel).count();
    assert_eq!(["scalars", "composites", "reads_none"].map(counts), [2, 2, 1]);
    let nested =
        "960 bits [1, 0, 1, 2, 4, 4, 3, 8, 1, -1, 9, 3, 4, 12, 4, 5, 16, 1, -1, 17, 3, 6, 24, 8, 7, 32, 2, -1, 34, 6]";
    let (twin, original) = (&native[0], &native[1]);
    assert_properties(
        original,
        &[("specialization constants: factor", "96 bits [0, 0, 4]"), ("specialization constants: nested", nested)],
    );
    assert_properties(
        twin,
        &[("misc properties: specConstsReplacedWithDefault", "1"), ("specialization constants", "absent")],
    );

    let emulated = images(CONSTANTS, "-spec-const=emulation");
    let defaults = "768 bits [1, -7, 0, 1074003968, 1, 2, 3, 4, 5, 0, 0, 1075314688, 7, 0, 8, 0, 0, 0, 1091567616, 1092616192, 0, 0, 0, 0]";
    let expected = [
        ("specialization constants: flag", "192 bits [0, 0, 1, -1, 1, 3]"),
        ("specialization constants default values: all", defaults),
    ];
    assert_properties(&emulated[0], &expected);

    let sandbox = Sandbox::new();
    let code = |options| {
        sandbox.sh(&format!("offlink link {CONSTANTS} --emit sycl-table --post-link-options='-S {options}' -o t.table; cat t_*.ll; rm t_*"))
    };
    let (native, emulated) =
        (code("-spec-const=native -generate-device-image-default-spec-consts"), code("-spec-const=emulation"));
    assert_has(
        &native,
        &["@_Z20__spirv_SpecConstantii(i32 1, i32 -7)", "@_Z29__spirv_SpecConstantCompositeff_RDv2_f(", "store i32 -7"],
    );
    assert_has(&emulated, &["getelementptr i8, ptr addrspace(4) %buffer, i32 16", "load %struct.Nested"]);
    assert_lacks(&(native + &emulated), &["2020SpecConstantValue"]);
}

#[test]
fn the_table_has_the_columns_that_were_asked_for() {
    let sandbox = Sandbox::new();
    assert_eq!(of_offlink(&sandbox, KERNELS, "--symbols -properties -properties=false").0, "[Code|Symbols]");
    assert_eq!(sandbox.read("t.table"), b"[Code|Symbols]\nt_0.bc|t_0.sym\n");
    let single = sandbox.sh(&format!(
        "offlink link {KERNELS} --emit sycl-table --post-link-options='-split=auto -ir-output-only -S' -o -"
    ));
    assert_has(&single, &["@plain(", "@unoptimized("]);
}

#[test]
fn an_upstream_program_has_the_peers_records() {
    let sandbox = Sandbox::new();
    sandbox.sh("clang++ -fsycl -c $FIXTURES/sycl/upstream.cpp; clang++ -fsycl -DHELPER -c $FIXTURES/sycl/upstream.cpp -o helper.o
        clang -c $FIXTURES/sycl/runtime.c; ar rc libhelper.a helper.o
        clang++ -fsycl upstream.o helper.o runtime.o -o peer; rm -f tmp/*; clang++ -fsycl $B upstream.o libhelper.a runtime.o -o app");
    let records = sandbox.sh("./app");
    assert_eq!(records, sandbox.sh("./peer"));
    assert_has(&records, &["image 1.3 model 8 format 0 for spirv64-unknown-unknown", "unregistered 1"]);
    assert_eq!(sandbox.kernels("app"), sandbox.kernels("peer"));
    assert_has(&sandbox.sh("offlink inspect app"), &["sycl, linked spirv", "kernel   launch_all(int", "::Triples"]);
    assert_has(
        &sandbox.sh("offlink extract app -o app.spv; spirv-val app.spv; spirv-dis app.spv"),
        &["\"_Z8uncalledi\" Export"],
    );
    sandbox.fails(
        "clang++ -fsycl $B upstream.o runtime.o -o out",
        &["undefined device symbol `triple(int)`", "upstream.o"],
    );
}

#[test]
fn an_image_does_not_depend_on_those_before_it() {
    let sandbox = Sandbox::new();
    let scopes = ["subgroup", "workgroup", "device"];
    for number in 0..12 {
        let block = |at: usize| {
            let (scope, next) = (scopes[(number + at) % 3], at + 1);
            format!(
                "b{at}:\n%v{at} = atomicrmw add ptr addrspace(1) %p, i32 {at} syncscope(\"{scope}\") monotonic
                %c{at} = icmp eq i32 %v{at}, {number}\nbr i1 %c{at}, label %b{next}, label %b{at}\n"
            )
        };
        let (blocks, end): (String, _) = ((0..=number).map(block).collect(), number + 1);
        let kernel = format!(
            "target triple = \"spir64-unknown-unknown\"
            define spir_kernel void @k{number}(ptr addrspace(1) %p) \"sycl-module-id\"=\"k\" {{\nbr label %b0\n{blocks}b{end}:\nret void\n}}"
        );
        sandbox.write(&format!("k{number}.ll"), kernel);
    }
    let hashes = |links: &str| {
        sandbox.sh(&format!(
            "{AS_DPCPP}\nfor ir in k*.ll; do object $ir '' $ir.o; done
            link() {{ dpcpp \"$@\" -Wl,--offlink-cache=off,--wrapper-jobs=1,--sycl-post-link-options=-split=kernel,--sycl-dump-device-code=images; }}
            {links}; for image in images/*; do spirv-val $image; md5sum <$image; done | sort; rm -r images"
        ))
    };
    assert_eq!(hashes("link k*.ll.o"), hashes("for object in k*.ll.o; do link $object -o $object.app; done"));
}

#[test]
fn a_dpcpp_link_registers_valid_images_and_is_cached() {
    let sandbox = Sandbox::new();
    let link =
        "dpcpp k.o -Wl,--sycl-backend-compile-options=-g,--llvm-spirv-options=-spirv-max-version=1.5,--offlink-stats";
    let output = sandbox.sh(&format!(
        "{AS_DPCPP}\nobject {CONSTANTS}; {link},--sycl-post-link-options=-split=kernel,--sycl-dump-device-code=images -o cold
        {link},-sycl-module-split-mode=kernel -o app; cmp cold app; for image in images/*; do spirv-val $image; done; ./app"
    ));
    assert_eq!(output.matches("image 1.2 model 4 format 0 for spir64 [-g] [] magic 7230203").count(), 3, "{output}");
    assert_has(
        &output,
        &["cache hits: 3, cache misses: 0", "entry 1 model 8 scalars", "SYCL/devicelib req mask: DeviceLibReqMask = 0"],
    );
    assert_has(
        &output,
        &["SYCL/specialization constants default values: all = 104 01 f9 ff ff ff 00 00 00 00 00 00 04 40\n"],
    );
    assert_has(&sandbox.sh("spirv-dis images/cold_0.spv"), &["SpecId 2", "OpSpecConstant %uint 4294967289"]);
}

#[test]
fn device_libraries_come_in_only_as_far_as_needed() {
    let library = "target triple = \"spir64-unknown-unknown\"
        define spir_func i32 @_Z9elsewherei(i32 %x) \"sycl-module-id\"=\"lib\" { ret i32 %x }
        define spir_func void @unneeded() \"sycl-module-id\"=\"lib\" { ret void }";
    let kernels = fixture("sycl/kernels.ll").replace("call spir_func void %function(i32 1)", "");
    let sandbox = Sandbox::with(&[("library.ll", library), ("k.ll", &kernels)]);
    sandbox.sh(&format!("{AS_DPCPP}\nmkdir lib; object library.ll spir64-unknown-unknown lib/a.o; object library.ll spir64_gen-unknown-unknown lib/b.o; object k.ll"));
    sandbox.fails(
        &format!("{AS_DPCPP}\ndpcpp k.o -o out"),
        &["undefined device symbol `elsewhere(int)`", "k.o, in `imports`"],
    );
    let output = sandbox.sh(&format!(
        "{AS_DPCPP}\ndpcpp k.o -Xlinker -sycl-device-libraries=b.o,a.o -Wl,-sycl-device-library-location=lib,-sycl-dump-device-code=images -o app
        ./app; cat images/* | strings"
    ));
    assert_lacks(&output, &["unneeded"]);
    assert_eq!(output.matches("device globals: counter").count(), 8);
    // With a copy in each image, the runtime would write to one that no kernel reads.
    assert_eq!(output.matches("device globals: scoped").count(), 1);
}

/// `fixtures/sycl/constants.ll` with a scoped variable, and with `code` that may use it.
fn with_scoped_variable(code: &str) -> Sandbox {
    let variable = r#"@scoped = addrspace(1) global i32 0 #1
        attributes #1 = { "sycl-device-global-size"="4" "sycl-unique-id"="scoped" "sycl-device-image-scope" }
        attributes #2 = { "sycl-module-id"="b.cpp" }"#;
    // LLVM's SPIR-V backend fails on the defaults that a twin of this kernel would hold.
    let constants = fixture("sycl/constants.ll").replace("spir_kernel void @composites", "internal void @composites");
    let constants = constants.replace("%c, ptr addrspace(4) %buffer) #0", "%c, ptr addrspace(4) %buffer)");
    Sandbox::with(&[("k.ll", &[&constants, variable, code].join("\n"))])
}

/// What `fixtures/sycl/runtime.c` prints of the one image that holds `scoped`.
#[track_caller]
fn image_of_scoped_variable(sandbox: &Sandbox, flags: &str) -> String {
    let records = sandbox.sh(&format!("{AS_DPCPP}\nobject k.ll; dpcpp k.o {flags} -o app; ./app"));
    let holders: Vec<&str> = records.split("image 1.").filter(|image| image.contains("globals: scoped")).collect();
    assert_eq!(holders.len(), 1, "{records}");
    holders[0].to_owned()
}

const WRITES_SCOPED: &str = "define spir_kernel void @writes() #0 { store i32 1, ptr addrspace(1) @scoped\nret void }";
const WITH_TWINS: &str = "-Wl,--sycl-post-link-options=-generate-device-image-default-spec-consts";

#[test]
fn a_scoped_variable_leaves_the_image_that_has_specialization_constants() {
    let pointer = "@pointer = addrspace(1) constant ptr addrspace(1) @scoped";
    let sandbox = with_scoped_variable(&format!("{WRITES_SCOPED}\n{pointer}"));
    for flags in ["", "-Wl,--offlink-slice=none", "-Wl,--offlink-slice=kernel", WITH_TWINS] {
        let image = image_of_scoped_variable(&sandbox, flags);
        assert_has(&image, &["model 8 writes"]);
        assert_lacks(&image, &["specialization constants"]);
    }
    // Only the host uses it here.
    image_of_scoped_variable(&with_scoped_variable(""), WITH_TWINS);
}

#[test]
fn a_kernel_does_not_import_the_function_that_uses_its_scoped_variable() {
    let sandbox = with_scoped_variable(
        "define spir_func void @set() #2 { store i32 1, ptr addrspace(1) @scoped\nret void }
        define spir_func void @unrelated() #2 { ret void }
        define spir_kernel void @calls() #0 { call spir_func void @set()\ncall spir_func void @unrelated()\nret void }",
    );
    let image = image_of_scoped_variable(&sandbox, "-Wl,--sycl-allow-device-image-dependencies");
    assert_has(&image, &["model 8 calls", "exported symbols: set"]);
    assert_lacks(&image, &["imported symbols", "specialization constants"]);
}

#[test]
fn a_kernel_with_a_constant_and_a_scoped_variable_is_refused_if_a_write_could_be_lost() {
    let reads_both = "define spir_kernel void @both(ptr addrspace(1) %out, ptr addrspace(4) %buffer) #0 {
        %factor = call spir_func i32 @_Z37__sycl_getScalar2020SpecConstantValueIiET_PKcPKvS4_(
            ptr addrspace(1) @factor.name, ptr addrspace(1) @factor, ptr addrspace(4) %buffer)
        %value = load i32, ptr addrspace(1) @scoped
        %product = mul i32 %factor, %value
        store i32 %product, ptr addrspace(1) %out
        ret void }";
    let refusal = ["k.o: `scoped`", "the kernel `both` of k.o", "drop device_image_scope"];
    let with_writer = with_scoped_variable(&format!("{reads_both}\n{WRITES_SCOPED}"));
    with_writer.fails(&format!("{AS_DPCPP}\nobject k.ll; dpcpp k.o -o out"), &refusal);

    // The host's calls are known by its undefined symbols.
    let sandbox = with_scoped_variable(reads_both);
    let link = |calls: &str| {
        format!(
            "{AS_DPCPP}\nobject k.ll; echo 'void memcpyToDeviceGlobal(), set_specialization_constant_impl();
            void use() {{ {calls} }}' | clang -c -x c - -o host.o; offlink embed host.o k.pack -o k.o
            dpcpp k.o -Wl,--unresolved-symbols=ignore-all -o out"
        )
    };
    sandbox.fails(&link("memcpyToDeviceGlobal(); set_specialization_constant_impl();"), &refusal);
    for harmless in ["memcpyToDeviceGlobal();", "set_specialization_constant_impl();"] {
        assert_eq!(sandbox.sh(&link(harmless)), "");
    }
}

#[test]
fn what_cannot_be_linked_is_an_error_that_names_it() {
    let kernels = fixture("sycl/kernels.ll");
    let sandbox = Sandbox::with(&[
        ("simd.ll", &kernels.replace("@bounded() #0", "@bounded() #0 !sycl_explicit_simd !1")),
        ("virtual.ll", &kernels.replace("\"sycl-work-group-static\"", "\"calls-indirectly\"=\"void\"")),
        ("twice.ll", &kernels.replace("ptr addrspace(1) @counter\n", "ptr addrspace(1) @scoped\n")),
    ]);
    let table = |input: &str, options: &str, parts: &[&str]| {
        sandbox.fails(
            &format!("offlink link {input} --emit sycl-table --sycl-post-link-options='{options}' -o out"),
            parts,
        )
    };
    table("simd.ll", "-split-esimd -lower-esimd", &["simd.ll: `bounded` uses ESIMD"]);
    table("virtual.ll", "", &["virtual.ll: `static_local` uses virtual functions"]);
    table("twice.ll", "-split=kernel -device-globals", &["twice.ll: `scoped`", "more than one device image"]);
    table(KERNELS, "-symbols -emit-everything", &["unknown post-link option -emit-everything"]);
    table(KERNELS, "-split=none", &["-split=none"]);
    table(KERNELS, "-ir-output-only -symbols", &["-symbols cannot go with -ir-output-only"]);
    let link = |triple: &str, flags: &str, parts: &[&str]| {
        sandbox.fails(&format!("{AS_DPCPP}\nobject {CONSTANTS} {triple}; dpcpp k.o {flags} -o out"), parts)
    };
    link("spir64_x86_64-unknown-unknown", "", &["k.o: ", "ahead-of-time target spir64_x86_64"]);
    link("nvptx64-nvidia-cuda", "", &["k.o: it has SYCL code for nvptx64"]);
    link(
        "spir64-unknown-unknown",
        "-Wl,--sycl-post-link-options=-spec-const=emulation",
        &["k.o", "-spec-const=native"],
    );
    sandbox.fails(
        &format!("sed s/spir64/spirv64/ {CONSTANTS} > upstream.ll; offlink link upstream.ll -o out"),
        &["upstream.ll", "-spec-const=native"],
    );
}
