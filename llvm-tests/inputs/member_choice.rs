//! On random graphs of objects and archives, offlink takes the members that GNU ld and lld take.

use crate::support::Sandbox;
use std::collections::BTreeSet;

const OBJECTS: usize = 10;
const SYMBOLS: usize = 7;

fn random_object(random: &mut fastrand::Rng, number: usize) -> String {
    let mut text = format!(".data\nobject{number}:\n");
    for symbol in (0..SYMBOLS).map(|symbol| format!("s{symbol}")) {
        text += &match random.u8(..14) {
            0 | 1 => format!(".globl {symbol}\n{symbol}: .quad 0\n"),
            2 => format!(".weak {symbol}\n{symbol}: .quad 0\n"),
            3..=5 => format!(".quad {symbol}\n"),
            6 => format!(".weak {symbol}\n.quad {symbol}\n"),
            _ => String::new(),
        };
    }
    text
}

fn random_line(random: &mut fastrand::Rng) -> String {
    let archive = |random: &mut fastrand::Rng| format!("lib{}.a", random.usize(..3));
    let mut words: Vec<String> = (0..4)
        .map(|_| match random.u8(..8) {
            0 | 1 => format!("--start-group {} {} --end-group", archive(random), archive(random)),
            2 => format!("-u s{}", random.usize(..SYMBOLS)),
            _ => archive(random),
        })
        .collect();
    words.insert(random.usize(..3), "0.o".into());
    words.join(" ")
}

fn numbers_after(text: &str, prefix: &str) -> BTreeSet<usize> {
    text.split(prefix)
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
        .collect()
}

#[test]
fn members_match_the_host_linkers() {
    let sandbox = Sandbox::new();
    for number in 0..OBJECTS {
        sandbox.write(&format!("{number}.ll"), format!("define amdgpu_kernel void @kernel{number}() {{ ret void }}"));
    }
    sandbox.sh("for f in *.ll; do llvm-as $f; offlink pack --image=file=${f%.ll}.bc,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip -o ${f%.ll}.package; done");
    let mut members_taken = 0;
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        for number in 0..OBJECTS {
            let device_code = format!(".section .llvm.offloading,\"e\",@0x6fff4c0b\n.incbin \"{number}.package\"\n");
            sandbox.write(&format!("{number}.s"), random_object(&mut random, number) + &device_code);
        }
        sandbox.sh("for f in *.s; do as $f -o ${f%.s}.o; done; rm -f *.a; ar rcs lib0.a [123].o; ar rcs lib1.a [456].o; ar rcs lib2.a [789].o");
        for _ in 0..2 {
            let line = random_line(&mut random);
            for linker in ["ld", "ld.lld"] {
                let symbols = sandbox.sh(&format!(
                    "offlink wrap --linker-path=$(command -v {linker}) -shared --allow-multiple-definition {line} -o out; nm out; offlink inspect out"
                ));
                let (by_host, by_offlink) = (numbers_after(&symbols, " object"), numbers_after(&symbols, " kernel"));
                assert_eq!(by_host, by_offlink, "seed {seed}: {linker} {line}");
                members_taken += by_host.len() - 1;
            }
        }
    }
    assert!(members_taken > 50, "the graphs took only {members_taken} members");
}
