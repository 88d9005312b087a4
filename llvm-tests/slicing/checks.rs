//! Each check of an image fires. The damage is done in the cache, so these links are cached ones too.

use crate::support::{FALLBACK_WARNING, Sandbox, assert_has, assert_lacks};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use std::fs;

const PROGRAM: &str = r#"extern "C" { __device__ int total; }
    static __device__ int apples, lemons;
    static __device__ __attribute__((noinline)) int large(int at) {
      __shared__ volatile int tile[64];
      volatile int frame[100];
      asm volatile("" : "+v"(at));
      asm volatile("v_mov_b32 v70, 0\nv_accvgpr_write_b32 a20, 0\ns_mov_b32 s60, 0" : "={v70}"(frame[1]), "={a20}"(frame[2]), "={s60}"(frame[3]));
      return frame[at] = tile[at];
    }
    DEVICE __attribute__((visibility("protected"), noinline)) int depth(volatile int *n) { return *n ? depth(n + 1) + *n * depth(n + 2) : 0; }
    KERNEL first(int *p) { *p = large(*p) + total + apples++; }
    KERNEL second(int *p) { *p = depth(p) + lemons++; }"#;

/// A link whose slices and image are in the cache.
struct Cached {
    sandbox: Sandbox,
    arguments: &'static str,
}

impl Cached {
    fn new(source: &str, compile: &str, arguments: &'static str) -> Self {
        let sandbox = Sandbox::with(&[("k.cpp", source)]);
        sandbox.sh(&format!(
            "{compile} k.cpp; offlink link k.o {arguments} --slice kernel --save-temps --save-jobs jobs -o image; cp -r cache whole"
        ));
        Self { sandbox, arguments }
    }

    fn for_amd() -> Self {
        Self::new(PROGRAM, "hipcc", "--arch gfx90a")
    }

    /// The object of the slice that defines a symbol whose name holds `part`.
    fn slice_with(&self, part: &str) -> Vec<u8> {
        let script = format!(
            "for f in image.*.slice*.o; do llvm-nm --defined-only $f >list; ! grep -q {part} list || echo $f; done"
        );
        self.sandbox.read(self.sandbox.sh(&script).trim())
    }

    /// The one object that names `symbol`, under the canonical names that it has in the cache.
    fn cached_object_with(&self, symbol: &str) -> Vec<u8> {
        let result = self.sandbox.read(self.sandbox.sh(&format!("grep -l {symbol} jobs/*.result")).trim());
        let object = result[memchr::memmem::find(&result, &object::elf::ELFMAG).unwrap()..].to_vec();
        let end = ElfFile64::<LittleEndian>::parse(&object[..]).unwrap().elf_header().e_shoff.get(LittleEndian);
        object[..end as usize].to_vec()
    }

    /// Replaces `original` in each entry of the cache by a damaged copy.
    fn damage_cache(&self, original: &[u8], damage: impl Fn(&mut [u8])) {
        for name in self.sandbox.sh("find cache -type f -regextype egrep -regex '.*/[0-9a-f]{64}'").lines() {
            let mut entry = self.sandbox.read(name);
            let Some(at) = memchr::memmem::find(&entry, original) else { continue };
            damage(&mut entry[at..at + original.len()]);
            let key = blake3::Hash::from_hex(name.rsplit('/').next().unwrap()).unwrap();
            let (checksum, value) = entry.split_at_mut(blake3::OUT_LEN);
            checksum.copy_from_slice(blake3::keyed_hash(key.as_bytes(), value).as_bytes());
            fs::write(self.sandbox.path(name), entry).unwrap();
        }
    }

    /// Damages `original` in the cache, and expects the next link to say `cause`.
    #[track_caller]
    fn expect_fault(&self, original: &[u8], damage: impl Fn(&mut [u8]), cause: &str) {
        self.sandbox.sh("rm -r cache; cp -r whole cache");
        self.damage_cache(original, damage);
        let link = format!("link k.o {} --slice kernel", self.arguments);
        self.sandbox.fails(&format!("offlink {link} -o out"), &["fails offlink's own check", cause]);
        let (status, said) = self.sandbox.try_sh(&format!("$OFFLINK {link} -o mended"));
        assert_eq!(status, Some(0), "{said}");
        assert_has(&said, &[FALLBACK_WARNING, cause]);
    }

    #[track_caller]
    fn expect_fault_in_image(&self, damage: impl Fn(&mut [u8]), cause: &str) {
        self.expect_fault(&self.sandbox.read("image"), damage, cause);
    }
}

fn rename(old: &'static str, new: &'static str) -> impl Fn(&mut [u8]) {
    move |bytes| {
        let places: Vec<usize> = memchr::memmem::find_iter(bytes, old).collect();
        places.into_iter().for_each(|at| bytes[at..at + old.len()].copy_from_slice(new.as_bytes()));
    }
}

/// Clears the bits of `mask` in the 16 at `offset` of a kernel's descriptor.
fn clear_in_descriptor(symbol: &'static str, offset: usize, mask: u16) -> impl Fn(&mut [u8]) {
    move |bytes| {
        let file = object::File::parse(&*bytes).unwrap();
        let descriptor = file.symbol_by_name(symbol).unwrap();
        let section = file.section_by_index(descriptor.section_index().unwrap()).unwrap();
        let at = (section.file_range().unwrap().0 + descriptor.address() - section.address()) as usize + offset;
        bytes[at..at + 2].iter_mut().zip(mask.to_le_bytes()).for_each(|(byte, mask)| *byte &= !mask);
    }
}

/// Makes the number after each `key` of the metadata notes very small.
fn lower_in_notes(key: &'static str) -> impl Fn(&mut [u8]) {
    const EIGHT_BITS: u8 = 0xCC;
    const SIXTEEN_BITS: u8 = 0xCD;
    move |bytes| {
        for at in memchr::memmem::find_iter(bytes, key).map(|at| at + key.len()).collect::<Vec<_>>() {
            let digits = match bytes[at] {
                EIGHT_BITS => at + 1..at + 2,
                SIXTEEN_BITS => at + 1..at + 3,
                _ => at..at + 1,
            };
            bytes[digits].fill(0);
        }
    }
}

#[test]
fn a_kernel_or_variable_that_cannot_be_looked_up_is_found() {
    let amd = Cached::for_amd();
    amd.expect_fault_in_image(rename("second.kd", "second.xx"), "kernel `second` cannot be looked up");
    amd.expect_fault_in_image(rename("total\0", "other\0"), "variable `total` cannot be looked up");
    amd.expect_fault_in_image(rename("AMDGPU\0", "AMDGPX\0"), "the stack of kernel `first` are not known");

    let nvidia =
        Cached::new("extern \"C\" { __device__ int total; } KERNEL first() { total++; }", "cudacc", "--arch sm_80");
    nvidia.expect_fault_in_image(rename("first\0", "other\0"), "kernel `first` cannot be looked up");
    nvidia.expect_fault_in_image(rename("total\0", "other\0"), "variable `total` cannot be looked up");
}

#[test]
fn a_second_owner_is_found() {
    let amd = Cached::for_amd();
    amd.expect_fault(&amd.slice_with("lemons"), rename("lemons", "apples"), "`apples` has more than one owner");
}

#[test]
fn a_call_into_another_slice_is_found() {
    let amd = Cached::for_amd();
    amd.expect_fault(
        &amd.slice_with("first"),
        rename("total\0", "depth\0"),
        "`depth` is called from a slice that does not",
    );
}

#[test]
fn a_symbol_that_no_driver_supplies_is_found() {
    let source = "DEVICE void *malloc(unsigned long); __device__ void *kept; KERNEL first() { kept = malloc(8); }";
    Cached::new(source, "cudacc", "--arch sm_80")
        .expect_fault_in_image(rename("malloc\0", "absent\0"), "`absent` is undefined");
}

#[test]
fn a_library_function_in_place_of_the_programs_own_is_found() {
    let source = "#pragma omp begin declare target
        extern \"C\" int getpid();
        extern \"C\" __attribute__((visibility(\"hidden\"))) int getuid() { return 1; }
        int result;
        #pragma omp end declare target
        void launch() {\n#pragma omp target\nresult = getpid();\n}";
    let cpu = Cached::new(source, "ompcc", "--arch generic");
    cpu.expect_fault(&cpu.cached_object_with("getpid"), rename("getpid\0", "getuid\0"), "`getuid` is undefined");
}

#[test]
fn a_descriptor_that_does_not_cover_the_callees_is_found() {
    let amd = Cached::for_amd();
    for (symbol, offset, mask, cause) in [
        ("first.kd", 0, u16::MAX, "`first` is given 0 bytes of LDS, and with its callees needs 256"),
        ("first.kd", 4, u16::MAX, "`first` is given 0 bytes of stack"),
        ("first.kd", 44, 0x3F, "`first` is given 4 vector registers, and with its callees needs 71"),
        ("first.kd", 48, 0x3F, "`first` is given 8 vector registers"),
        ("first.kd", 48, 0x02, "accumulation registers, and with its callees needs 21"),
        ("second.kd", 56, 1 << 11, "`second` needs a stack of unknown size"),
    ] {
        amd.expect_fault_in_image(clear_in_descriptor(symbol, offset, mask), cause);
    }
}

#[test]
fn a_note_that_does_not_cover_the_callees_is_found() {
    let amd = Cached::for_amd();
    for (key, resource) in [
        (".vgpr_count", "vector registers"),
        (".agpr_count", "accumulation registers"),
        (".sgpr_count", "scalar registers"),
        (".private_segment_fixed_size", "bytes of stack"),
        (".group_segment_fixed_size", "bytes of LDS"),
    ] {
        amd.expect_fault_in_image(lower_in_notes(key), &format!("is given 0 {resource}"));
    }
}

/// Sets an attribute of `.nv.info` for the symbol `first`. Each is a format, a kind, a size, a symbol and a value.
fn change_attribute(kind: u8, change: fn(&mut [u8])) -> impl Fn(&mut [u8]) {
    move |bytes| {
        let file = object::File::parse(&*bytes).unwrap();
        let symbol = file.symbol_by_name("first").unwrap().index().0 as u32;
        let start = [[4, kind, 8, 0], symbol.to_le_bytes()].concat();
        let at = memchr::memmem::find(bytes, &start).unwrap();
        change(&mut bytes[at..at + 12]);
    }
}

#[test]
fn a_cubin_that_does_not_cover_the_callees_is_found() {
    const REGISTERS: u8 = 0x2F;
    const STACK: u8 = 0x12;
    let source = "static __device__ __attribute__((noinline)) int large(int at) { volatile int frame[100]; frame[at] = 1; return frame[at / 2]; }
        KERNEL first(int *p) { *p = large(*p); }
        KERNEL second() {}";
    let nvidia = Cached::new(source, "cudacc", "--arch sm_80");
    let clear_value = |attribute: &mut [u8]| attribute[8..].fill(0);
    let hide = |attribute: &mut [u8]| attribute[1] = 0;
    nvidia.expect_fault_in_image(change_attribute(REGISTERS, clear_value), "`first` is given 0 registers");
    nvidia.expect_fault_in_image(change_attribute(STACK, clear_value), "`first` is given 0 bytes of stack");
    for kind in [REGISTERS, STACK] {
        nvidia.expect_fault_in_image(change_attribute(kind, hide), "the stack of kernel `first` are not known");
    }
}

#[test]
fn a_link_fails_if_its_one_module_fails_the_check() {
    let amd = Cached::for_amd();
    let link = "$OFFLINK link k.o --arch gfx90a";
    amd.sandbox.sh(&format!("{link} --slice none -o unsliced"));
    for image in ["image", "unsliced"] {
        amd.damage_cache(&amd.sandbox.read(image), lower_in_notes(".vgpr_count"));
    }
    // With slices, the one module is the fallback.
    for mode in ["none", "kernel"] {
        let cause = ["the image for gfx90a fails offlink's own check", "kernel `first` is given 0 vector registers"];
        let said = amd.sandbox.fails(&format!("{link} --slice {mode} -o out"), &cause);
        assert_lacks(&said, &[FALLBACK_WARNING]);
    }
}

/// Its debug information names the variable, which gets no address. The peer's image leaves it undefined too.
#[test]
fn shared_memory_that_no_kernel_reaches_is_no_fault() {
    let source = "DEVICE int unreached(int x) { __shared__ volatile int tile[4]; return tile[x & 3] = x; }
        __device__ int (*table)(int) = unreached;
        KERNEL k(int *p) { *p = 1; }";
    let sandbox = Sandbox::with(&[("k.hip", source)]);
    let symbols = sandbox.sh("hipcc -g k.hip; offlink link k.o --arch gfx90a -o image; llvm-nm image");
    assert_has(&symbols, &["U _ZZ9unreachedE4tile"]);
}
