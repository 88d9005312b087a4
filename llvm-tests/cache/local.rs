//! The slice cache gives what a cold link gives, and costs only what changed.

use crate::support::{Sandbox, assert_has, assert_lacks, number_after};

/// How many slices a link with `--offlink-stats` compiled.
fn misses(statistics: &str) -> usize {
    statistics.rsplit_once("cache misses: ").unwrap().1.trim().parse().unwrap()
}

fn hip_workload() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh("workload --model hip --files 3 --kernels 6; rm main.hip");
    sandbox.sh(COMPILE_HIP);
    sandbox
}

const COMPILE_HIP: &str = "for f in *.hip; do [ $f -ot ${f%.hip}.o ] || clang -x hip -O2 -nogpuinc -nogpulib -fgpu-rdc --offload-new-driver --offload-arch=gfx90a -c $f; done";
const LINK_HIP: &str = "offlink link *.o --arch gfx90a";

#[test]
fn after_any_series_of_edits_a_cached_link_equals_a_cold_one() {
    let sandbox = Sandbox::new();
    sandbox.sh("workload --files 3 --kernels 3");
    let gpu = if cfg!(feature = "llvm19") { "CPU=(-O2 -fopenmp -foffload-lto -w --offload-arch=sm_90);" } else { "" };
    let mut random = fastrand::Rng::with_seed(4);
    let mut edits = [0, 1, 2, 3, 4, 0, 1];
    random.shuffle(&mut edits);
    let (mut option, mut earlier) = ("", Vec::new());
    for edit in std::iter::once(9).chain(edits) {
        let number = random.u16(1..);
        let script = match edit {
            0 => format!(
                "sed '0,/(a ^ b) + 0u/! s/(a ^ b) + [0-9]*u/(a ^ b) + {number}u/' unit1.cpp >new; cat new >unit1.cpp"
            ),
            1 => format!("sed 's/(a ^ b) + [0-9]*u/(a ^ b) + {number}u/' helpers.cpp >new; cat new >helpers.cpp"),
            2 => format!("sed 's/= {{[0-9]*u/= {{{number}u/' helpers.cpp >new; cat new >helpers.cpp"),
            3 => "printf 'void more(int *p) {\\n#pragma omp target map(p[:1])\\n++*p;\\n}' >added.cpp".to_owned(),
            _ => String::new(),
        };
        option = if edit == 4 { "-Wl,--offload-opt=-inline-threshold=-20000" } else { option };
        sandbox.sh(&format!(
            "{gpu} {script}\nfor f in *.cpp; do [ $f -ot ${{f%.cpp}}.o ] || ompcc -gline-tables-only $f; done"
        ));
        let link = |cache| {
            let said = sandbox.sh(&format!(
                "{gpu} omplink *.o {option} -Rpass=inline -Rpass-missed=inline -Wl,--offlink-cache={cache} -o app"
            ));
            (said, sandbox.read("app"))
        };
        let cold = link("off");
        assert!(cold == link("on") && cold == link("on"), "after edit {edit}");
        assert!(cold.1 != earlier && cold.0.contains("remark"), "edit {edit} changed nothing");
        earlier = cold.1;
    }
}

#[test]
fn a_relink_costs_what_changed() {
    let sandbox = hip_workload();
    let link = || sandbox.sh(&format!("{LINK_HIP} --stats -o image"));
    assert!(misses(&link()) > 6);
    let unchanged = link();
    assert_eq!(misses(&unchanged), 0);
    assert_lacks(&unchanged, &["read bitcode", "ld.lld"]);
    sandbox.sh(&format!("workload --model hip --files 3 --kernels 6 --edit 5; rm main.hip; {COMPILE_HIP}"));
    assert_eq!(misses(&link()), 1);
}

#[test]
fn a_new_ptxas_or_option_misses_and_messages_are_replayed() {
    let sandbox = Sandbox::with(&[
        ("k.cu", "KERNEL k(int *p) { *p = 1; }"),
        ("new/bin/ptxas", "#!/bin/sh\n[ $1 = --version ] && echo patched\nexec ptxas \"$@\"\n"),
    ]);
    let link = |options: &str| sandbox.sh(&format!("offlink link k.o --arch sm_80 {options} -o image"));
    sandbox.sh("chmod +x new/bin/ptxas; cudacc k.cu");
    for options in [
        "",
        "--cuda-path new",
        "-O1",
        "--ptxas whole",
        "--passes 'lto<O3>'",
        "--mllvm=-inline-threshold=1",
        "--feature +ptx85 -g",
    ] {
        assert_eq!([(); 2].map(|()| misses(&link(&format!("--stats {options}")))), [1, 0], "{options}");
    }
    let cold = link("--ptxas-arg=-v");
    assert_has(&cold, &["registers"]);
    assert_eq!(link("--ptxas-arg=-v"), cold);
}

#[test]
fn a_broken_or_shared_cache_never_changes_the_output() {
    let sandbox = hip_workload();
    sandbox.sh(&format!(
        "{LINK_HIP} --cache off -o cold; [ ! -e cache ]
        for n in 1 2 3 4; do ({LINK_HIP} -o image$n) & done; wait; for n in 1 2 3 4; do cmp cold image$n; done
        check() {{ {LINK_HIP} -o image; cmp cold image; }}
        for f in cache/*/*/*; do printf X | dd of=$f bs=1 seek=40 conv=notrunc status=none; done; check
        for f in cache/*/*/* cache/*/offlink-disk-usage; do truncate -s 5 $f; done; check
        entries=(cache/*/*/*); for f in ${{entries[@]:1}}; do cp ${{entries[0]}} $f; done; check
        OFFLINK_CACHE_DIR=/proc/read-only check; OFFLINK_CACHE_DIR=$PWD/cold check
        rm -r cache; timeout -s KILL 0.1 $OFFLINK link *.o --arch gfx90a -o killed || true; check"
    ));
}

#[test]
fn the_least_recently_used_entries_go_and_clear_spares_other_files() {
    let sandbox = hip_workload();
    let size = || -> u64 {
        sandbox.sh("offlink cache stats").split_once('(').unwrap().1.split(' ').next().unwrap().parse().unwrap()
    };
    let link = |options: &str| misses(&sandbox.sh(&format!("{options} --stats -o image")));
    link(LINK_HIP);
    let first = size();
    link(&format!("{LINK_HIP} -O1"));
    let limit = size() + (size() - first) / 2;
    for options in ["", "-O3"] {
        link(&format!("OFFLINK_CACHE_SIZE={limit} {LINK_HIP} {options}"));
    }
    assert!(size() <= limit);
    assert_eq!(link(LINK_HIP), 0);
    assert!(link(&format!("{LINK_HIP} -O1")) > 0);
    sandbox.sh("echo mine >cache/notes; offlink cache clear; [ -e cache/notes ]");
    assert_eq!(size(), 0);
}

const ONE_KERNEL: &str = "define amdgpu_kernel void @k() { ret void }";

#[test]
fn the_users_files_in_the_cache_folder_stay_whatever_their_names() {
    Sandbox::with(&[("k.ll", ONE_KERNEL)]).sh(r#"hex=$(printf 'ab%.0s' {1..32}); mkdir -p cache/ab cache/offlink-cache/ab elsewhere
        files=(cache/{size,probe,ab/$hex,ab/.tmp0123456789abcdef} cache/offlink-cache/{size,ab/.tmp-notes} elsewhere/cd${hex:2})
        for file in ${files[@]}; do echo "the user's own file, longer than a checksum" >$file; done
        ln -s ../../elsewhere cache/offlink-cache/cd; md5sum ${files[@]} >sums; ls -A cache >before
        OFFLINK_CACHE_SIZE=1 offlink link k.ll --arch gfx90a -o image; md5sum --quiet -c sums
        offlink cache stats --remote-cache file://$PWD/cache | grep -c 'and can be written'
        offlink cache clear; md5sum --quiet -c sums; ls -A cache | diff before -"#);
}

#[test]
fn clear_also_removes_the_entries_of_the_layout_without_an_own_folder() {
    let left = Sandbox::with(&[("k.ll", ONE_KERNEL)]).sh("offlink link k.ll --arch gfx90a -o image
        mv cache/offlink-cache/?? cache; echo ledger or not >cache/size; offlink cache clear; find cache -type f");
    assert_eq!(left, "cache/size\n");
}

#[test]
fn many_small_entries_keep_within_the_limit_on_the_disk() {
    let said =
        Sandbox::new().sh(r#"for n in {1..60}; do echo "define amdgpu_kernel void @k$n() { ret void }" >k$n.ll; done
        OFFLINK_CACHE_SIZE=200K offlink link *.ll --arch gfx90a -o image
        offlink cache stats; du -csB1 cache/*/?? | sed -n 's/\(.*\)\ttotal/on the disk: \1/p'"#);
    let on_disk = number_after(&said, "on the disk:").unwrap();
    assert!((100 << 10..=200 << 10).contains(&on_disk), "{said}");
    assert_has(&said, &[&format!("({on_disk} bytes)")]);
}

#[test]
fn a_file_that_the_link_reads_is_never_out_of_date() {
    let blob = |place: &str| {
        let include = r#"".pushsection .rodata\0A.incbin \22changing\22\0A.popsection""#;
        let (outside, inside) = match place {
            "module" => (format!("module asm {include}"), String::new()),
            _ => (String::new(), format!("call void asm sideeffect {include}, \"\"()")),
        };
        format!("{outside}\ndefine amdgpu_kernel void @k() {{\n{inside}\nret void\n}}")
    };
    let calls = "define internal i32 @square(i32 %a) { %b = mul i32 %a, %a\nret i32 %b }
        define ptx_kernel void @k(ptr %p) {\n%x = load i32, ptr %p\n%y = call i32 @square(i32 %x)
        %z = call i32 @square(i32 %y)\nstore i32 %z, ptr %p\nret void\n}";
    let sandbox = Sandbox::with(&[("module.ll", &blob("module")), ("inline.ll", &blob("inline")), ("calls.ll", calls)]);
    sandbox.write("outer", "-optf changing");
    for (arguments, before, after) in [
        ("module.ll --arch gfx90a", "AAAA", "BBBB"),
        ("inline.ll --arch gfx90a", "AAAA", "BBBB"),
        ("calls.ll --arch sm_80 --ptxas-arg=--options-file=changing", "--maxrregcount=64", "-O0"),
        ("calls.ll --arch sm_80 --ptxas-arg=-optf --ptxas-arg=outer", "-O1", "-O0"),
        ("calls.ll --arch sm_80 --mllvm=@changing", "-inline-threshold=200", "-inline-threshold=-20000"),
    ] {
        let link = format!("offlink link {arguments}");
        sandbox.write("changing", before);
        sandbox.sh(&format!("{link} -o first"));
        sandbox.write("changing", after);
        sandbox.sh(&format!("{link} -o cached; {link} --cache off -o cold"));
        assert!(sandbox.read("cached") == sandbox.read("cold"), "{arguments}");
        assert!(sandbox.read("first") != sandbox.read("cold"), "{arguments} has no effect");
    }
    sandbox
        .fails("echo -optf loop >loop; offlink link calls.ll --arch sm_80 --ptxas-arg=-optf=loop -o out", &["loop: "]);
}

#[test]
fn a_tool_that_changes_under_the_same_version_misses() {
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL k(int *p) { *p = 1; }")]);
    let link = |ptxas: &str, nvlink: &str| {
        sandbox.write("kit/bin/ptxas", format!("#!/bin/sh\nexec ptxas {ptxas} \"$@\"\n"));
        sandbox.write("kit/bin/nvlink", format!("#!/bin/sh\nexec nvlink {nvlink} \"$@\"\n"));
        let said = sandbox.sh("chmod +x kit/bin/*; offlink link k.o --arch sm_80 --cuda-path kit --stats -o image");
        (misses(&said), said.contains("s  nvlink"))
    };
    sandbox.sh("cudacc k.cu");
    assert_eq!([link("", ""), link("", "")], [(1, true), (0, false)]);
    assert_eq!([link("", "-w"), link("-w", "-w")].map(|(misses, _)| misses), [0, 1]);
    assert_eq!(link("-w", "-Werror"), (0, true));
}

#[test]
fn an_input_that_is_rewritten_during_a_link_spoils_no_later_one() {
    let kernel = |name: &str, operation: &str| {
        format!(
            "define ptx_kernel void @{name}(ptr %p) {{\n%r = atomicrmw {operation} ptr %p, i32 3 monotonic\nret void\n}}"
        )
    };
    let sandbox = Sandbox::with(&[
        ("a.ll", &kernel("a", "add")),
        ("b.ll", &kernel("b", "add")),
        ("other.ll", &kernel("b", "xor")),
    ]);
    // By the time that the first slice is assembled, the second input has been hashed and not yet cut.
    let rewrite = "[ $1 = --version ] || [ -z \"$REWRITE\" ] || dd if=$REWRITE/other.bc of=$REWRITE/b.bc conv=notrunc status=none";
    sandbox.write("kit/bin/ptxas", format!("#!/bin/sh\n{rewrite}\nexec ptxas \"$@\"\n"));
    sandbox.sh("chmod +x kit/bin/ptxas; for name in a b other; do llvm-as <$name.ll >$name.bc; done; cp b.bc original
        link() { offlink link a.bc b.bc --arch sm_80 --cuda-path kit -j 1 \"$@\"; }
        REWRITE=$PWD link -o racing; cmp b.bc other.bc
        cp original b.bc; link -o later; link --cache off -o cold; cmp later cold");
}
