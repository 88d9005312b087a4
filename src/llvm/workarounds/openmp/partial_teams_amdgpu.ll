; The AMDGPU functions for `partial_teams.ll`, a barrier for only some threads of a workgroup.
; A wave runs in lockstep, so its shuffles wait for no lane.

declare i32 @llvm.amdgcn.wavefrontsize()
declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.amdgcn.s.barrier()
declare void @llvm.amdgcn.s.sleep(i32)
declare void @llvm.amdgcn.wave.barrier()

; Waits until the workgroup's first `threads` threads have arrived. The hardware's only barrier waits for the whole
; workgroup, so lane 0 of each wave waits in software.
define void @__offlink_wait_for_threads(i32 %threads) convergent nounwind {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.wave.barrier()
  %size = call i32 @llvm.amdgcn.wavefrontsize()
  %last_lane = sub i32 %size, 1
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = and i32 %thread, %last_lane
  %leads = icmp eq i32 %lane, 0
  br i1 %leads, label %lead, label %done
lead:
  %padded = add i32 %threads, %last_lane
  %waves = udiv i32 %padded, %size
  call void @__offlink_wait_for_warps(i32 %waves)
  br label %done
done:
  call void @llvm.amdgcn.wave.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

; Waits for the whole workgroup.
define void @__offlink_wait_for_block() convergent nounwind {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

; Sleeps briefly, between the polls of a spin loop.
define void @__offlink_pause() nounwind {
  call void @llvm.amdgcn.s.sleep(i32 1)
  ret void
}
