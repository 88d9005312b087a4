//! Links a kernel with a device library, both held in memory, and prints the PTX. It needs no CUDA toolkit.

use offlink::{DeviceLink, Emit, Error};

const KERNEL: &str = "
    declare float @square(float)

    define ptx_kernel void @square_in_place(ptr %value) {
      %old = load float, ptr %value
      %new = call float @square(float %old)
      store float %new, ptr %value
      ret void
    }";

const LIBRARY: &str = "
    define float @square(float %x) {
      %product = fmul float %x, %x
      ret float %product
    }

    define float @unused(float %x) {
      ret float %x
    }";

fn main() -> Result<(), Error> {
    let link = DeviceLink::new("sm_80").input("kernel.ll", KERNEL).emit(Emit::Ptx);

    let undefined = link.run().expect_err("nothing defines `square` yet");
    println!("Without the library: {undefined}\n");

    let linked = link.library("math.ll", LIBRARY).run()?;
    let ptx = String::from_utf8_lossy(&linked.bytes);
    assert!(ptx.contains("mul.rn.f32") && !ptx.contains("call") && !ptx.contains("unused"));
    println!("With it, {:?} is:\n{ptx}", linked.kernels);
    Ok(())
}
