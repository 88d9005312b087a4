//! Each option of LTO takes effect or is named as ignored, and what LLVM has to say reaches the user.

use crate::support::{MAJOR, Sandbox, assert_has, assert_lacks, number_after};

fn link_with(sandbox: &Sandbox, option: &str) -> String {
    sandbox.sh(&format!("gpulink -shared k.o -Xoffload-linker {option} -Wl,--wrapper-verbose -o lib.so"))
}

fn compiled() -> Sandbox {
    let sandbox = Sandbox::with(&[("k.hip", "KERNEL k(int *p) { *p = 1; }")]);
    sandbox.sh("hipcc k.hip");
    sandbox
}

#[test]
fn an_option_takes_effect_or_is_named() {
    let sandbox = compiled();
    for option in
        ["--lto-debug-pass-manager", "--lto-emit-asm", "--thinlto-emit-imports-files", "--opt-remarks-format=bitstream"]
    {
        assert_has(&link_with(&sandbox, option), &[&format!("warning: {option} is ignored")]);
    }
    assert_has(
        &link_with(&sandbox, "-mllvm=-lto-embed-bitcode=optimized"),
        &["warning: -lto-embed-bitcode=optimized is ignored"],
    );
    for (option, effect) in [
        ("-plugin-opt=O1", "lto<O1>"),
        ("--lto-O3", "lto<O3>"),
        ("'--lto-newpm-passes=default<O1>'", "default<O1>"),
        ("--lto-partitions=4", "slices for"),
    ] {
        let said = link_with(&sandbox, option);
        assert_has(&said, &[effect]);
        assert_lacks(&said, &["warning"]);
    }
    link_with(&sandbox, "--save-temps");
    link_with(&sandbox, "--opt-remarks-filename=record.yaml");
    assert_has(&sandbox.sh("ls; cat record.yaml"), &["slice0.postopt.bc", "--- !"]);
}

#[test]
fn llvm_lists_its_options() {
    let sandbox = compiled();
    for command in
        ["gpulink k.o -Wl,-mllvm,--help", "offlink wrap -mllvm --help", "offlink wrap --offload-opt=--help-hidden"]
    {
        assert_has(&sandbox.sh(command), &["--amdgpu-"]);
    }
}

#[test]
fn a_warning_comes_with_its_reason() {
    let source = "int main(int count, char **) {
        int cells[64];
        #pragma omp target map(from : cells)
        #pragma omp simd
        for (int i = 0; i < 63 + count; i++) { int value = i; asm volatile(\"\" : \"+r\"(value)); cells[i] = value; }
        }";
    let sandbox = Sandbox::with(&[("k.cpp", source)]);
    let cold = sandbox.sh("ompcc -gline-tables-only -w k.cpp; omplink k.o -o app");
    assert_has(
        &cold,
        &["unable to perform the requested transformation", "k.cpp:5:", "instruction cannot be vectorized"],
    );
    assert_eq!(sandbox.sh("omplink k.o -o app"), cold);
}

/// Two kernels with nothing in common. The first has two callees, of which the inliner may take `square`.
const TWO_KERNELS: &str = "define internal i32 @square(i32 %a) { %b = mul i32 %a, %a ret i32 %b }
    define internal i32 @apart(i32 %a) noinline { %b = udiv i32 77, %a ret i32 %b }
    define KERNEL void @first(ptr %p) {
      %x = load i32, ptr %p
      %y = call i32 @square(i32 %x)
      %z = call i32 @square(i32 %y)
      %w = call i32 @apart(i32 %z)
      store i32 %w, ptr %p
      ret void
    }
    define KERNEL void @second(ptr %p) { store i32 2, ptr %p ret void }";
const AMD: &str = "offlink link amd.ll --arch gfx90a";
const NVIDIA: &str = "offlink link nvidia.ll --arch sm_80";

fn two_kernels() -> Sandbox {
    Sandbox::with(&[
        ("amd.ll", &TWO_KERNELS.replace("KERNEL", "amdgpu_kernel")),
        ("nvidia.ll", &TWO_KERNELS.replace("KERNEL", "ptx_kernel")),
    ])
}

#[test]
fn what_an_option_is_known_to_do_decides_slicing_cutting_and_caching() {
    let sandbox = two_kernels();
    sandbox.write("replay", "");
    for (link, option, expected, named) in [
        (AMD, "--mllvm=-inline-threshold=7", "sliced cut cached", ""),
        (AMD, "--mllvm=-unroll-count --mllvm=2 --mllvm=-inline-threshold --mllvm=2", "sliced cut cached", ""),
        (AMD, "--mllvm=--amdgpu-kernarg-preload-count=16", "sliced cut cached", ""),
        (AMD, "--mllvm=-amdgpu-assume-external-call-stack-size=64", "sliced cut cached", ""),
        (AMD, "--passes 'lto<O1>,function(instcombine)'", "sliced cut cached", ""),
        (AMD, "--mllvm=-amdgpu-function-calls=false", "sliced cached", "-amdgpu-function-calls=false"),
        (AMD, "--mllvm=-enable-ipra=0", "sliced cached", "-enable-ipra=0"),
        (AMD, "--mllvm=-amdgpu-enable-hipstdpar --slice kernel", "cached", "-amdgpu-enable-hipstdpar"),
        (AMD, "--passes 'hipstdpar-select-accelerator-code,lto<O2>'", "cached", "`hipstdpar-select-accelerator-code`"),
        (AMD, "--mllvm=-print-regusage", "sliced", "-print-regusage"),
        (AMD, "--mllvm=-cgscc-inline-replay=replay", "", "-cgscc-inline-replay=replay"),
        (AMD, "--mllvm=-cgscc-inline-replay=replay --slice kernel", "sliced", "-cgscc-inline-replay=replay"),
        (AMD, "--passes 'lto<O2>,function(helloworld)'", "", "`helloworld`"),
        (NVIDIA, "--mllvm=-amdgpu-enable-hipstdpar", "sliced cut cached", ""),
        (NVIDIA, "--ptxas-arg=-v --ptxas-arg=-dlcm --ptxas-arg=cg --ptxas-arg=-O2", "sliced cut cached", ""),
        (NVIDIA, "--ptxas-arg=--maxntid=1024", "sliced cached", "--maxntid=1024"),
        (NVIDIA, "--ptxas-arg=-maxrregcount --ptxas-arg=archmin", "sliced cached", "-maxrregcount=archmin"),
        (NVIDIA, "--ptxas-arg=--entry=first,second --slice kernel", "cached", "--entry=first,second"),
        (NVIDIA, "--ptxas-arg=-pic=false", "", "-pic=false"),
    ] {
        let link = format!("{link} {option} --piece-size 1 --stats -v -o image");
        let cold = sandbox.sh(&link);
        let is_cached = number_after(&sandbox.sh(&link), "cache misses:") == Some(0);
        let is_sliced = !cold.contains("the program is not sliced, since ");
        let is_cut = cold.contains("cache miss: piece ");
        let mut found = Vec::new();
        for (holds, word) in [(is_sliced, "sliced"), (is_cut, "cut"), (is_cached, "cached")] {
            if holds {
                found.push(word);
            }
        }
        assert_eq!(found.join(" "), expected, "{link}\n{cold}");

        let has_reason =
            |start: &str| cold.lines().any(|line| line.split_once(start).is_some_and(|(_, why)| why.contains(named)));
        assert_eq!(has_reason("no slice is cut into pieces, since "), is_sliced && !is_cut, "{link}\n{cold}");
        assert_eq!(has_reason("offlink: not cached: "), !is_cached, "{link}\n{cold}");
        if !is_sliced {
            assert!(has_reason("the program is not sliced, since "), "{link}\n{cold}");
            assert_eq!(number_after(&cold, "offlink: slices:"), Some(1), "{link}\n{cold}");
        }
    }
}

/// LLVM would empty the slice that holds only the variable, and give each kernel's slice a variable of its own.
#[test]
fn hipstdpar_keeps_a_variable_that_two_files_share() {
    let sandbox = Sandbox::with(&[
        ("a.hip", "__device__ int total = 0x55443322; KERNEL add(int *p) { total += *p; }"),
        ("b.hip", "extern __device__ int total; KERNEL fetch(int *p) { *p = total; }"),
        ("headers/hipstdpar_lib.hpp", ""),
    ]);
    sandbox.sh("mkdir headers/thrust headers/rocprim");
    for (driver, passes_option) in [("--no-offload-new-driver", true), ("--offload-new-driver", false)] {
        let flags = format!("{driver} --hipstdpar --hipstdpar-{{,thrust-,prim-}}path=headers -w");
        let said = sandbox.sh(&format!(
            "hipcc {flags} a.hip b.hip
            OFFLINK_FLAGS+=' --wrapper-verbose --offlink-slice=kernel'
            clang++ $B -O2 -fgpu-rdc --offload-arch=gfx90a {flags} --hip-link -no-hip-rt -shared a.o b.o -o lib.so
            rm -rf images; mkdir images; offlink extract lib.so -o images; llvm-objdump -s -j .data images/*"
        ));
        // Clang 19 drops the initializer while it compiles, whatever links the program.
        if MAJOR >= 22 {
            assert_has(&said, &[" 22334455 "]);
        }
        assert_eq!(sandbox.kernels("lib.so"), ["gfx90a: add fetch"]);
        assert_eq!(said.contains("-amdgpu-enable-hipstdpar needs the whole program"), passes_option, "{said}");
    }
}

#[test]
fn a_file_of_options_counts_as_its_words_however_it_is_saved() {
    let sandbox = two_kernels();
    sandbox.sh(&format!("{AMD} -o usual; {AMD} --mllvm=-unroll-count=2 --mllvm=-inline-threshold=-20000 -o expected"));
    assert!(sandbox.read("usual") != sandbox.read("expected"));
    let text = "\u{FEFF}-unroll-count=2\r\n\r\n\t'-inline-threshold=-20000'\r\n";
    sandbox.write("job@2/windows, a=b", text);
    sandbox.write("utf-16", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    sandbox.write("apart", "-unroll-count 2 -inline-threshold -20000");
    sandbox.write("job@2/outer", "-unroll-count=2 @inner");
    sandbox.write("inner", "-inline-threshold=-20000\n");
    // Files that merely have the name of some word are no reason to miss.
    sandbox.sh("touch O2 lto 2");
    for file in ["'job@2/windows, a=b'", "utf-16", "apart", "job@2/outer", "<(cat apart)"] {
        let said = sandbox.sh(&format!("{AMD} --mllvm=@{file} --stats -o image"));
        assert_eq!(number_after(&said, "cache misses:"), Some(0), "{file}: {said}");
        assert!(sandbox.read("image") == sandbox.read("expected"), "{file}");
    }
    sandbox.sh(&format!(": >inner; {AMD} --mllvm=@job@2/outer -o image; cmp image usual"));

    sandbox.fails(&format!("{AMD} --mllvm=@absent -o out"), &["absent: there is no such file"]);
    sandbox.fails(&format!("rm inner; {AMD} --mllvm=@job@2/outer -o out"), &["inner: there is no such file"]);
    sandbox.fails(&format!("{AMD} --mllvm=@job@2 -o out"), &["job@2: ", "directory"]);
    sandbox.fails(&format!("echo @loop >loop; {AMD} --mllvm=@loop -o out"), &["loop: recursive"]);
    sandbox.fails(&format!("echo '# why' >noted; {AMD} --mllvm=@noted -o out"), &["noted: `#` is neither"]);
}

#[test]
fn a_file_of_options_is_read_once_for_each_way_that_names_it() {
    let sandbox = compiled();
    for words in ["--offload-opt=@$f", "--device-linker=-mllvm=@$f", "--device-compiler=amdgcn-amd-amdhsa={-mllvm,@$f}"]
    {
        let link = format!("link() {{ local f=$1; wrap -r k.o {words} --wrapper-verbose -o out; }}");
        let said = sandbox.sh(&format!("{link}; link <(echo -enable-ipra=0 '-passes=lto<O1>')"));
        assert_has(&said, &["the LLVM option -enable-ipra=0", "pipeline lto<O1>"]);
    }
}

#[test]
fn verbose_output_says_why_assembly_and_a_final_link_are_not_cached() {
    let sandbox = two_kernels();
    sandbox.write("amd.ll", "module asm \".set seven, 7\"\ndefine amdgpu_kernel void @k() { ret void }");
    assert_has(&sandbox.sh(&format!("{AMD} -v -o image")), &["offlink: not cached: ", "since its assembly"]);
    assert_has(
        &link_with(&compiled(), "--build-id"),
        &["offlink: not cached: the link of ", "files that its options name"],
    );
}
