; This program compiles for NVPTX only as one module, which shows that @never stays 0.
; The slice of @reads must compile the call to AMD's intrinsic, and the backend crashes on that.

@never = internal global i32 0

declare void @llvm.amdgcn.s.barrier()

define ptx_kernel void @writes() {
  store i32 0, ptr @never
  ret void
}

define ptx_kernel void @reads() {
  %flag = load i32, ptr @never
  %is_set = icmp ne i32 %flag, 0
  br i1 %is_set, label %foreign, label %end
foreign:
  call void @llvm.amdgcn.s.barrier()
  br label %end
end:
  ret void
}
