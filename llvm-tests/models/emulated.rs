//! The emulated GPUs are stricter than hardware: they stop a kernel that uses more registers, stack or shared memory than
//! its image declares. These tests lower each of those figures in a linked program, and expect that fault.

use crate::support::platform::Platform;
use crate::support::{Sandbox, assert_has};
use object::{Object, ObjectSection, ObjectSymbol};

/// The emulators' exit status after a fault.
const GPU_FAULT_STATUS: i32 = 96;

/// Kernel code that uses the last element of a shared array and of a stack array, and leaves 3 in `*cell`.
const USE_MEMORY: &str = "
    __shared__ volatile int shared[64];
    volatile int local[64];
    shared[*cell] = 1;
    local[*cell] = 2;
    *cell = shared[*cell] + local[*cell];";

/// Bytes to write at an offset in a device image.
struct Patch {
    offset: usize,
    bytes: &'static [u8],
}

/// A linked program that has one kernel, `k`.
struct Program {
    sandbox: Sandbox,
    platform: Platform,
    /// The device image, which the program holds uncompressed.
    image: Vec<u8>,
}

impl Program {
    /// Links a program whose kernel runs `prologue` and then [`USE_MEMORY`], and checks that it is right as linked.
    fn link(platform: Platform, prologue: &str) -> Self {
        let sandbox = Sandbox::new();
        let body = format!("{prologue} {USE_MEMORY}");
        let build = format!("source $ROOT/llvm-tests/models/support/kernel_program.sh; build_kernel_program '{body}'");
        sandbox.on(platform, &build);
        assert_eq!(sandbox.on(platform, "run_on ./app"), "3\n");

        let image = sandbox.read("app.image");
        Self { sandbox, platform, image }
    }

    /// Checks that a copy of the program with `patches` in its image stops with the message `fault`.
    #[track_caller]
    fn assert_faults_with(&self, patches: &[Patch], fault: &str) {
        let mut program = self.sandbox.read("app");
        let image_offset = find(&program, &self.image);
        for Patch { offset, bytes } in patches {
            program[image_offset + offset..][..bytes.len()].copy_from_slice(bytes);
        }
        self.sandbox.write("patched", program);

        let run = format!("PLATFORM={}; chmod +x patched; run_on ./patched", self.platform.name());
        let (status, printed) = self.sandbox.try_sh(&run);
        assert_eq!(status, Some(GPU_FAULT_STATUS), "{printed}");
        assert_has(&printed, &["GPU fault: ", fault]);
    }
}

/// Returns the offset of the first occurrence of `pattern` in `bytes`.
fn find(bytes: &[u8], pattern: &[u8]) -> usize {
    bytes.windows(pattern.len()).position(|window| window == pattern).unwrap()
}

/// Returns the patches that set a segment's size to 16 bytes, both in the kernel descriptor and in the metadata.
fn shrink_amd_segment(image: &[u8], descriptor_field: usize, metadata_key: &[u8]) -> [Patch; 2] {
    // In the metadata, the key is followed by a tag and two big-endian bytes.
    let metadata_value = find(image, metadata_key) + metadata_key.len() + 1;
    [Patch { offset: descriptor_field, bytes: &[16, 0] }, Patch { offset: metadata_value, bytes: &[0, 16] }]
}

#[test]
fn gfx90a_stops_a_kernel_that_exceeds_its_declared_resources() {
    // Offsets in a kernel descriptor.
    const GROUP_SEGMENT_FIXED_SIZE: usize = 0;
    const PRIVATE_SEGMENT_FIXED_SIZE: usize = 4;
    const COMPUTE_PGM_RSRC1: usize = 48;

    let program = Program::link(Platform::Hip, r#"asm volatile("v_mov_b32 v40, 0" ::: "v40");"#);
    let image = program.image.as_slice();
    // The descriptor lies in the first segment, where an address is also an offset.
    let descriptor = object::File::parse(image).unwrap().symbol_by_name("k.kd").unwrap().address() as usize;

    let less_lds = shrink_amd_segment(image, descriptor + GROUP_SEGMENT_FIXED_SIZE, b".group_segment_fixed_size");
    program.assert_faults_with(&less_lds, "access outside the kernel's LDS");

    let less_stack = shrink_amd_segment(image, descriptor + PRIVATE_SEGMENT_FIXED_SIZE, b".private_segment_fixed_size");
    program.assert_faults_with(&less_stack, "access outside the kernel's scratch");

    let fewer_registers = Patch { offset: descriptor + COMPUTE_PGM_RSRC1, bytes: &[0] };
    program.assert_faults_with(&[fewer_registers], "register beyond the kernel's budget of 8");
}

/// Returns the offset in `cubin` of the value of the first attribute with the code `attribute` in `.nv.info`.
fn attribute_value_offset(cubin: &[u8], attribute: u8) -> usize {
    let file = object::File::parse(cubin).unwrap();
    let (section_offset, _) = file.section_by_name(".nv.info").unwrap().file_range().unwrap();
    let section_offset = section_offset as usize;
    // An attribute is its format, code and size, then a symbol and a value.
    section_offset + find(&cubin[section_offset..], &[4, attribute, 8, 0]) + 8
}

/// Returns the offset in the 64-bit ELF file `elf` of the `sh_size` field of the section `name`.
fn section_size_offset(elf: &[u8], name: &str) -> usize {
    let index = object::File::parse(elf).unwrap().section_by_name(name).unwrap().index().0;
    let section_headers = usize::from_le_bytes(elf[0x28..0x30].try_into().unwrap());
    section_headers + 64 * index + 32
}

#[test]
fn sm_80_stops_a_kernel_that_exceeds_its_declared_resources() {
    // Codes of attributes in `.nv.info`.
    const STACK_SIZE: u8 = 0x12;
    const REGISTER_COUNT: u8 = 0x2f;

    let program = Program::link(Platform::Cuda, "");
    let cubin = program.image.as_slice();

    let less_shared_memory = Patch { offset: section_size_offset(cubin, ".nv.shared.k"), bytes: &[16, 0] };
    program.assert_faults_with(&[less_shared_memory], "access outside the kernel's shared memory");

    // The stack grows down, so the frame starts below address 0.
    let no_stack = Patch { offset: attribute_value_offset(cubin, STACK_SIZE), bytes: &[0, 0] };
    program.assert_faults_with(&[no_stack], "access outside the kernel's stack");

    let fewer_registers = Patch { offset: attribute_value_offset(cubin, REGISTER_COUNT), bytes: &[2] };
    program.assert_faults_with(&[fewer_registers], "register beyond the kernel's budget of 2");
}
