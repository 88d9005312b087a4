//! The formats that we write, against the tools that define them; and inspect, extract, pack and embed.

use crate::support::{MAJOR, Sandbox, assert_has};

fn one_kernel() -> Sandbox {
    Sandbox::with(&[("k.cu", "__device__ int counter; __global__ void add(int n) { counter += n; }")])
}

#[test]
fn a_fat_binary_is_the_one_that_fatbinary_makes() {
    let sandbox = one_kernel();
    let archs: &[&str] = if MAJOR == 19 { &["90a", "80"] } else { &["90a", "80", "120", "100a"] };
    let images: String = archs.iter().map(|sm| format!(" --image3=kind=elf,sm={sm},file=sm_{sm}.cubin")).collect();
    sandbox.sh(&format!(
        "ARCH=sm_{} cudacc k.cu; offlink wrap --emit-fatbin-only k.o -o ours
        for sm in {}; do offlink extract ours --arch sm_$sm -o sm_$sm.cubin; done; fatbinary -64 --create theirs {images}; cmp ours theirs",
        archs.join(",sm_"),
        archs.join(" ")
    ));
    assert_eq!(sandbox.kernels("theirs").len(), archs.len());
}

#[test]
fn ptx_that_is_given_is_carried_beside_the_cubin() {
    let listing = one_kernel().sh("cudacc k.cu; offlink link k.o --arch sm_80 --emit ptx -o k.ptx
        offlink pack --image=file=k.ptx,triple=nvptx64-nvidia-cuda,arch=sm_80,kind=cuda -o package
        offlink wrap --emit-fatbin-only package -o k.fatbin; cuobjdump -ptx -res-usage k.fatbin");
    assert_has(&listing, &["Function _Z3addi", ".entry _Z3addi"]);
}

#[test]
fn the_bundler_reads_our_bundles_and_we_read_its() {
    let sandbox = one_kernel();
    sandbox.sh("ARCH=gfx908,gfx90a:xnack+ hipcc k.cu");
    let id = "hip-amdgcn-amd-amdhsa--gfx90a:xnack+";
    for (option, magic) in [("", "__CL"), ("--compress --compression-level=9", "CCOB")] {
        sandbox.sh(&format!(
            "offlink wrap --emit-fatbin-only {option} k.o -o ours; offlink extract ours --arch gfx90a:xnack+ -o ours.co
            clang-offload-bundler -type=o -unbundle -input=ours -targets={id} -output=theirs.co; cmp ours.co theirs.co
            clang-offload-bundler -type=bc {option} -targets=host-x86_64-unknown-linux-gnu-,{id} -input=/dev/null -input=ours.co -output=theirs"
        ));
        assert!(sandbox.read("ours").starts_with(magic.as_bytes()));
        assert_eq!(sandbox.kernels("theirs"), ["gfx90a:xnack+: _Z3addi"]);
    }
}

#[test]
fn packages_go_both_ways_with_llvms_packager() {
    let sandbox = one_kernel();
    let packager = if MAJOR == 19 { "clang-offload-packager" } else { "llvm-offload-binary" };
    sandbox.sh(&format!(
        "hipcc k.cu; offlink extract k.o -o k.bc; I=triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip
        offlink pack --image=file=k.bc,$I,feature=+a,feature=+b -o ours; {packager} ours --image=file=back.bc,${{I%,*}}; cmp k.bc back.bc
        {packager} --image=file=k.bc,$I -o theirs; offlink extract theirs -o again.bc; cmp k.bc again.bc"
    ));
    sandbox.fails("offlink pack --image=file=k.bc -o out", &["triple= is missing"]);
}

#[test]
fn the_peer_links_what_embed_writes() {
    let sandbox = one_kernel();
    sandbox.write("main.c", "int main(void) {}");
    sandbox.sh("hipcc k.cu; offlink extract k.o -o k.bc; offlink pack --image=file=k.bc,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip -o package");
    for flags in ["", "-flto -fuse-ld=lld"] {
        sandbox.sh(&format!("clang -w {flags} -c main.c; offlink embed main.o package -o fat.o"));
        for linker in ["", "peer"] {
            sandbox.sh(&format!("{linker} gpulink {flags} fat.o -o app"));
            assert_eq!(sandbox.kernels("app"), ["gfx90a: _Z3addi"], "{linker} {flags}");
        }
    }
    sandbox.fails("offlink embed main.o k.bc -o out", &["k.bc: it is not a package"]);
}

#[test]
fn inspect_describes_members_and_programs() {
    let sandbox = one_kernel();
    sandbox.sh("cudacc k.cu; ar rc lib.a k.o; gpulink -shared k.o -o lib.so");
    assert_has(
        &sandbox.sh("offlink inspect lib.a"),
        &[
            "lib.a(k.o)",
            "nvptx64-nvidia-cuda sm_80",
            "cuda, bitcode",
            &format!("LLVM{MAJOR}"),
            "add(int)",
            "variable counter",
        ],
    );
    let image = &sandbox.json("offlink inspect --json lib.so")["images"][0];
    assert_eq!(
        [&image["format"], &image["kernels"][0]["name"], &image["variables"][0]["symbol"]],
        ["cubin", "add(int)", "counter"]
    );
    sandbox.fails("offlink inspect k.cu", &["k.cu: it is not"]);
}

#[test]
fn extracted_files_stay_in_their_folder_under_names_of_their_own() {
    let sandbox = one_kernel();
    let written = sandbox.sh(
        "I=--image=file=k.cu,triple=../../up,arch=a; offlink pack $I $I -o package; offlink extract package -o folder",
    );
    assert_eq!(written, "folder/package-.._.._up-a.bin\nfolder/package-.._.._up-a.2.bin\n");
}
