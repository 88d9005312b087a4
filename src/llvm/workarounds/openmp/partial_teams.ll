; Defines a barrier for a partial team: the threads of an OpenMP parallel region that runs on only part of its block.
; `partial_teams.rs` says where these functions are called.
; `partial_teams_amdgpu.ll` or `partial_teams_nvptx.ll` is appended. That file defines `__offlink_wait_for_threads`,
; `__offlink_wait_for_block` and `__offlink_pause`, and the shuffles if its hardware needs them. A team is always the
; first threads of its block.

; The low 16 bits count the warps that wait. The high bits count the barriers that the team has passed.
@__offlink_team_arrivals = internal addrspace(3) global i32 undef, align 4

declare i8 @__kmpc_is_spmd_exec_mode()
declare i32 @omp_get_num_threads()
declare i32 @omp_get_team_size(i32)
declare i32 @omp_get_thread_limit()
declare i32 @omp_in_parallel()

; Resets the counter before a parallel region, since shared memory has no initial value. The runtime has a barrier for
; the whole block before the region and after it, so every thread may do this. A nested region must leave the counter
; alone.
define void @__offlink_prepare_team() nounwind "llvm.assume"="ompx_spmd_amenable" {
  %in_parallel = call i32 @omp_in_parallel()
  %is_nested = icmp ne i32 %in_parallel, 0
  br i1 %is_nested, label %done, label %reset
reset:
  store atomic i32 0, ptr addrspace(3) @__offlink_team_arrivals monotonic, align 4
  br label %done
done:
  ret void
}

; Returns the thread count `team` if the kernel is in SPMD mode and the block has more threads, or else 0. In generic
; mode the runtime rounds a team down to whole warps, and has a barrier for it.
define internal i32 @__offlink_if_partial(i32 %team) nounwind {
  %mode = call i8 @__kmpc_is_spmd_exec_mode()
  %is_spmd = icmp ne i8 %mode, 0
  %block = call i32 @omp_get_thread_limit()
  %is_smaller = icmp slt i32 %team, %block
  %is_partial = and i1 %is_spmd, %is_smaller
  %result = select i1 %is_partial, i32 %team, i32 0
  ret i32 %result
}

; Returns the size of the current team if it is partial, or else 0. The program's own barriers use this size. In a
; nested region the team is one thread.
define i32 @__offlink_partial_team() nounwind "llvm.assume"="ompx_spmd_amenable" {
  %team = call i32 @omp_get_num_threads()
  %result = call i32 @__offlink_if_partial(i32 %team)
  ret i32 %result
}

; Returns the size of the outermost region's team if it is partial, or else 0. The runtime's barriers use this size,
; since all threads of that region set up shared state together.
define i32 @__offlink_partial_outer_team() nounwind "llvm.assume"="ompx_spmd_amenable" {
  %in_parallel = call i32 @omp_in_parallel()
  %has_team = icmp ne i32 %in_parallel, 0
  %team = call i32 @omp_get_team_size(i32 1)
  %if_partial = call i32 @__offlink_if_partial(i32 %team)
  %result = select i1 %has_team, i32 %if_partial, i32 0
  ret i32 %result
}

; Waits until the first `team` threads of the block have arrived.
define void @__offlink_team_barrier(i32 %team) convergent nounwind "llvm.assume"="ompx_spmd_amenable" {
  %is_alone = icmp eq i32 %team, 1
  br i1 %is_alone, label %done, label %wait
wait:
  call void @__offlink_wait_for_threads(i32 %team)
  br label %done
done:
  ret void
}

; Waits for the outermost region's team if it is partial.
define void @__offlink_wait_if_partial() convergent nounwind "llvm.assume"="ompx_spmd_amenable" {
  %team = call i32 @__offlink_partial_outer_team()
  %is_partial = icmp ne i32 %team, 0
  br i1 %is_partial, label %wait, label %done
wait:
  call void @__offlink_team_barrier(i32 %team)
  br label %done
done:
  ret void
}

; Waits for the current team if it fills its block, which it can only do in SPMD mode. A team of one thread, such as
; that of a nested region, does not wait: the block's other threads may be at a barrier of the outer region, and a
; barrier here would release them early.
define void @__offlink_wait_if_whole_block() convergent nounwind "llvm.assume"="ompx_spmd_amenable" {
  %mode = call i8 @__kmpc_is_spmd_exec_mode()
  %is_spmd = icmp ne i8 %mode, 0
  %team = call i32 @omp_get_num_threads()
  %has_others = icmp sgt i32 %team, 1
  %partial_team = call i32 @__offlink_if_partial(i32 %team)
  %is_not_partial = icmp eq i32 %partial_team, 0
  %has_spmd_team = and i1 %is_spmd, %has_others
  %fills_block = and i1 %has_spmd_team, %is_not_partial
  br i1 %fills_block, label %wait, label %done
wait:
  call void @__offlink_wait_for_block()
  br label %done
done:
  ret void
}

; Waits until `warps` threads have called this function. One thread of each of the team's warps calls it.
define void @__offlink_wait_for_warps(i32 %warps) nounwind {
  %before = atomicrmw add ptr addrspace(3) @__offlink_team_arrivals, i32 1 monotonic, align 4
  %passed = lshr i32 %before, 16
  %waiting = and i32 %before, 65535
  %arrived = add i32 %waiting, 1
  %is_last = icmp eq i32 %arrived, %warps
  br i1 %is_last, label %release, label %wait
release:
  ; Adding 65536 - warps clears the count of waiting warps, and adds one to the count of passed barriers.
  %step = sub i32 65536, %warps
  atomicrmw add ptr addrspace(3) @__offlink_team_arrivals, i32 %step monotonic, align 4
  ret void
wait:
  call void @__offlink_pause()
  %now = load atomic volatile i32, ptr addrspace(3) @__offlink_team_arrivals monotonic, align 4
  %passed_now = lshr i32 %now, 16
  %is_released = icmp ne i32 %passed_now, %passed
  br i1 %is_released, label %done, label %wait
done:
  ret void
}
