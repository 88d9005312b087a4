//! Shows that each of offlink's checks of a finished image can fail.
//!
//! offlink compiles a program as slices, each a closed program of a few kernels, and checks the image that it links from
//! them. No input should fail a check. So each test links once, damages an object or the image inside the cache, repairs
//! the cache entry's checksum, and links again. That also shows that cached results are checked.

use crate::support::{FALLBACK_WARNING, Sandbox, assert_has, assert_lacks};
use memchr::memmem;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use std::fs;

/// A finished link with a slice for each kernel. Its objects and its image are in the cache.
struct CachedLink {
    sandbox: Sandbox,
    arch: &'static str,
}

impl CachedLink {
    /// Compiles `source` with the shell function `compiler`, links it, and keeps a copy of the undamaged cache.
    fn new(source: &str, compiler: &str, arch: &'static str) -> Self {
        let sandbox = Sandbox::with(&[("k.cpp", source)]);
        sandbox.sh(&format!("{compiler} k.cpp"));
        sandbox.sh(&format!("offlink link k.o --arch {arch} --slice kernel --save-temps --save-jobs jobs -o image"));
        sandbox.sh("cp -r cache undamaged");
        Self { sandbox, arch }
    }

    fn for_amd() -> Self {
        Self::new(include_str!("support/resource_hungry.hip"), "hipcc", "gfx90a")
    }

    fn for_nvidia(source: &str) -> Self {
        Self::new(source, "cudacc", "sm_80")
    }

    /// Returns the object of the one slice that defines a symbol with `text` in its name.
    fn slice_defining(&self, text: &str) -> Vec<u8> {
        let mut objects = Vec::new();
        for path in self.sandbox.sh("ls image.*.slice*.o").lines() {
            if self.sandbox.sh(&format!("llvm-nm --defined-only {path}")).contains(text) {
                objects.push(self.sandbox.read(path));
            }
        }
        assert_eq!(objects.len(), 1, "the slices that define `{text}`");
        objects.remove(0)
    }

    /// Returns the one object that names `symbol`, up to its section headers, as the cache holds it.
    ///
    /// The saved temporary file would not do: the cache holds an object before its original symbol names are restored.
    fn cached_object_naming(&self, symbol: &str) -> Vec<u8> {
        let path = self.sandbox.sh(&format!("grep -l {symbol} jobs/*.result"));
        let result = self.sandbox.read(path.trim());

        let start = memmem::find(&result, &object::elf::ELFMAG).unwrap();
        let mut object = result[start..].to_vec();
        let end = ElfFile64::<LittleEndian>::parse(&object[..]).unwrap().elf_header().e_shoff.get(LittleEndian);
        object.truncate(end as usize);
        object
    }

    /// Applies `damage` to `original` in each cache entry that holds those bytes, and gives the entry a valid checksum.
    fn damage_cache(&self, original: &[u8], damage: impl Fn(&mut [u8])) {
        for path in self.sandbox.sh("find cache -type f -regextype egrep -regex '.*/[0-9a-f]{64}'").lines() {
            let mut entry = self.sandbox.read(path);
            let Some(offset) = memmem::find(&entry, original) else { continue };
            damage(&mut entry[offset..offset + original.len()]);

            let key = blake3::Hash::from_hex(path.rsplit('/').next().unwrap()).unwrap();
            let (checksum, value) = entry.split_at_mut(blake3::OUT_LEN);
            checksum.copy_from_slice(blake3::keyed_hash(key.as_bytes(), value).as_bytes());
            fs::write(self.sandbox.path(path), entry).unwrap();
        }
    }

    /// Damages `original` in the cache, and checks that the next link reports `cause`: as an error with the fallback to
    /// one module off, and as a warning with it on.
    #[track_caller]
    fn assert_detects(&self, original: &[u8], damage: impl Fn(&mut [u8]), cause: &str) {
        self.sandbox.sh("rm -r cache; cp -r undamaged cache");
        self.damage_cache(original, damage);

        let link = format!("link k.o --arch {} --slice kernel", self.arch);
        self.sandbox.fails(&format!("offlink {link} -o out"), &["fails offlink's own check", cause]);

        let (status, output) = self.sandbox.try_sh(&format!("$OFFLINK {link} -o one-module"));
        assert_eq!(status, Some(0), "{output}");
        assert_has(&output, &[FALLBACK_WARNING, cause]);
    }

    #[track_caller]
    fn assert_detects_in_image(&self, damage: impl Fn(&mut [u8]), cause: &str) {
        self.assert_detects(&self.sandbox.read("image"), damage, cause);
    }
}

fn offsets_of(text: &str, bytes: &[u8]) -> Vec<usize> {
    memmem::find_iter(bytes, text).collect()
}

/// Returns a damage that replaces each `old` by the equally long `new`.
fn rename(old: &'static str, new: &'static str) -> impl Fn(&mut [u8]) {
    move |bytes| {
        for offset in offsets_of(old, bytes) {
            bytes[offset..offset + old.len()].copy_from_slice(new.as_bytes());
        }
    }
}

/// Returns a damage that clears `mask` in the 16 bits at `field_offset` of the AMD kernel descriptor `symbol`.
fn clear_in_descriptor(symbol: &'static str, field_offset: usize, mask: u16) -> impl Fn(&mut [u8]) {
    move |bytes| {
        let file = object::File::parse(&*bytes).unwrap();
        let descriptor = file.symbol_by_name(symbol).unwrap();
        let section = file.section_by_index(descriptor.section_index().unwrap()).unwrap();
        let descriptor_offset = section.file_range().unwrap().0 + descriptor.address() - section.address();

        let offset = descriptor_offset as usize + field_offset;
        let [low, high] = mask.to_le_bytes();
        bytes[offset] &= !low;
        bytes[offset + 1] &= !high;
    }
}

/// Returns a damage that zeroes the number after each `key` in AMD's metadata notes, which are MessagePack.
fn zero_in_notes(key: &'static str) -> impl Fn(&mut [u8]) {
    const UINT8: u8 = 0xCC;
    const UINT16: u8 = 0xCD;
    move |bytes| {
        for key_offset in offsets_of(key, bytes) {
            let offset = key_offset + key.len();
            let value = match bytes[offset] {
                UINT8 => offset + 1..offset + 2,
                UINT16 => offset + 1..offset + 3,
                _ => offset..offset + 1,
            };
            bytes[value].fill(0);
        }
    }
}

/// Returns a damage that applies `change` to the attribute `kind` of the kernel `first` in a cubin's `.nv.info`.
///
/// An attribute has one byte for its format, one for its kind, two for its size, four for its symbol and four for its value.
fn change_attribute(kind: u8, change: fn(&mut [u8])) -> impl Fn(&mut [u8]) {
    move |bytes| {
        let file = object::File::parse(&*bytes).unwrap();
        let symbol = file.symbol_by_name("first").unwrap().index().0 as u32;
        let header = [[4, kind, 8, 0], symbol.to_le_bytes()].concat();
        let offset = memmem::find(bytes, &header).unwrap();
        change(&mut bytes[offset..offset + 12]);
    }
}

fn zero_value(attribute: &mut [u8]) {
    attribute[8..].fill(0);
}

fn zero_kind(attribute: &mut [u8]) {
    attribute[1] = 0;
}

#[test]
fn a_kernel_or_variable_that_cannot_be_looked_up_is_found() {
    let amd = CachedLink::for_amd();
    amd.assert_detects_in_image(rename("second.kd", "second.xx"), "kernel `second` cannot be looked up");
    amd.assert_detects_in_image(rename("total\0", "other\0"), "variable `total` cannot be looked up");
    amd.assert_detects_in_image(rename("AMDGPU\0", "AMDGPX\0"), "the stack of kernel `first` are not known");

    let nvidia = CachedLink::for_nvidia(r#"extern "C" { __device__ int total; } KERNEL first() { total++; }"#);
    nvidia.assert_detects_in_image(rename("first\0", "other\0"), "kernel `first` cannot be looked up");
    nvidia.assert_detects_in_image(rename("total\0", "other\0"), "variable `total` cannot be looked up");
}

#[test]
fn a_non_copyable_symbol_that_two_slices_define_is_found() {
    let amd = CachedLink::for_amd();
    let cause = "non-copyable symbol `apples` is defined more than once";
    amd.assert_detects(&amd.slice_defining("lemons"), rename("lemons", "apples"), cause);
}

#[test]
fn a_call_into_another_slice_is_found() {
    let amd = CachedLink::for_amd();
    let cause = "`depth` is called from a slice that does not define it";
    amd.assert_detects(&amd.slice_defining("first"), rename("total\0", "depth\0"), cause);
}

#[test]
fn a_symbol_that_no_driver_provides_is_found() {
    let source = "DEVICE void *malloc(unsigned long); __device__ void *kept; KERNEL first() { kept = malloc(8); }";
    CachedLink::for_nvidia(source).assert_detects_in_image(rename("malloc\0", "absent\0"), "`absent` is undefined");
}

#[test]
fn a_library_function_in_place_of_the_programs_own_is_found() {
    let source = r#"
        #pragma omp begin declare target
        extern "C" int getpid();
        extern "C" __attribute__((visibility("hidden"))) int getuid() { return 1; }
        int result;
        #pragma omp end declare target

        void launch() {
        #pragma omp target
          result = getpid();
        }"#;
    let cpu = CachedLink::new(source, "ompcc", "generic");
    cpu.assert_detects(&cpu.cached_object_naming("getpid"), rename("getpid\0", "getuid\0"), "`getuid` is undefined");
}

#[test]
fn a_descriptor_without_the_callees_resource_usage_is_found() {
    // The offsets of a kernel descriptor's fields, as in LLVM's AMDHSAKernelDescriptor.h.
    const LDS_SIZE: usize = 0;
    const STACK_SIZE: usize = 4;
    const RSRC3: usize = 44;
    const RSRC1: usize = 48;
    const PROPERTIES: usize = 56;

    let amd = CachedLink::for_amd();
    for (symbol, field_offset, mask, cause) in [
        ("first.kd", LDS_SIZE, u16::MAX, "`first` is given 0 bytes of LDS, and with its callees needs 256"),
        ("first.kd", STACK_SIZE, u16::MAX, "`first` is given 0 bytes of stack"),
        ("first.kd", RSRC3, 0x3F, "`first` is given 4 vector registers, and with its callees needs 71"),
        ("first.kd", RSRC1, 0x3F, "`first` is given 8 vector registers"),
        ("first.kd", RSRC1, 0x02, "accumulation registers, and with its callees needs 21"),
        ("second.kd", PROPERTIES, 1 << 11, "`second` needs a stack of unknown size"),
    ] {
        amd.assert_detects_in_image(clear_in_descriptor(symbol, field_offset, mask), cause);
    }
}

#[test]
fn a_note_without_the_callees_resource_usage_is_found() {
    let amd = CachedLink::for_amd();
    for (key, resource) in [
        (".vgpr_count", "vector registers"),
        (".agpr_count", "accumulation registers"),
        (".sgpr_count", "scalar registers"),
        (".private_segment_fixed_size", "bytes of stack"),
        (".group_segment_fixed_size", "bytes of LDS"),
    ] {
        amd.assert_detects_in_image(zero_in_notes(key), &format!("is given 0 {resource}"));
    }
}

#[test]
fn a_cubin_without_the_callees_resource_usage_is_found() {
    const REGISTERS: u8 = 0x2F;
    const STACK: u8 = 0x12;
    let source = "
        static __device__ __attribute__((noinline)) int large(int at) {
          volatile int frame[100];
          frame[at] = 1;
          return frame[at / 2];
        }
        KERNEL first(int *p) { *p = large(*p); }
        KERNEL second() {}";

    let nvidia = CachedLink::for_nvidia(source);
    nvidia.assert_detects_in_image(change_attribute(REGISTERS, zero_value), "`first` is given 0 registers");
    nvidia.assert_detects_in_image(change_attribute(STACK, zero_value), "`first` is given 0 bytes of stack");
    for kind in [REGISTERS, STACK] {
        nvidia.assert_detects_in_image(change_attribute(kind, zero_kind), "the stack of kernel `first` are not known");
    }
}

#[test]
fn a_link_fails_if_its_one_module_fails_the_check() {
    let amd = CachedLink::for_amd();
    let link = "$OFFLINK link k.o --arch gfx90a";
    amd.sandbox.sh(&format!("{link} --slice none -o unsliced"));
    for image in ["image", "unsliced"] {
        amd.damage_cache(&amd.sandbox.read(image), zero_in_notes(".vgpr_count"));
    }

    // With `--slice kernel`, the one module is the fallback.
    for mode in ["none", "kernel"] {
        let cause = ["the image for gfx90a fails offlink's own check", "kernel `first` is given 0 vector registers"];
        let output = amd.sandbox.fails(&format!("{link} --slice {mode} -o out"), &cause);
        assert_lacks(&output, &[FALLBACK_WARNING]);
    }
}
