; The NVPTX functions for `partial_teams.ll`: a barrier and shuffles for only some threads of a block.

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.shfl.sync.down.i32(i32, i32, i32, i32)
declare i32 @llvm.umin.i32(i32, i32)
declare void @llvm.nvvm.bar.warp.sync(i32)
declare void @llvm.nvvm.barrier.sync(i32)
declare void @llvm.nvvm.barrier.sync.cnt(i32, i32)
declare void @llvm.nvvm.membar.cta()

; Returns a mask of the lanes of this thread's warp that are among the block's first `threads`.
; This thread must be one of those threads.
define internal i32 @__offlink_team_lanes(i32 %threads) nounwind {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ; A warp has 32 lanes, so this is the first thread of the warp.
  %first = and i32 %thread, -32
  %remaining = sub i32 %threads, %first
  %lanes = call i32 @llvm.umin.i32(i32 %remaining, i32 32)
  %idle = sub i32 32, %lanes
  %mask = lshr i32 -1, %idle
  ret i32 %mask
}

; Waits until the block's first `threads` threads have arrived. The hardware's barriers count whole warps, so any other
; count waits in software. Barrier 7 is the one that the runtime uses for a team in generic mode.
define void @__offlink_wait_for_threads(i32 %threads) convergent nounwind {
  %rest = and i32 %threads, 31
  %has_whole_warps = icmp eq i32 %rest, 0
  br i1 %has_whole_warps, label %in_hardware, label %in_software
in_hardware:
  call void @llvm.nvvm.barrier.sync.cnt(i32 7, i32 %threads)
  ret void
in_software:
  %mask = call i32 @__offlink_team_lanes(i32 %threads)
  call void @llvm.nvvm.bar.warp.sync(i32 %mask)
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %lane = and i32 %thread, 31
  %leads = icmp eq i32 %lane, 0
  br i1 %leads, label %lead, label %done
lead:
  %whole_warps = lshr i32 %threads, 5
  %warps = add i32 %whole_warps, 1
  call void @llvm.nvvm.membar.cta()
  call void @__offlink_wait_for_warps(i32 %warps)
  call void @llvm.nvvm.membar.cta()
  br label %done
done:
  call void @llvm.nvvm.bar.warp.sync(i32 %mask)
  ret void
}

; Waits for the whole block. Barrier 8 is the one that the runtime uses for threads that may have diverged.
define void @__offlink_wait_for_block() convergent nounwind {
  call void @llvm.nvvm.barrier.sync(i32 8)
  ret void
}

; Does nothing between the polls of a spin loop, since `nanosleep` would need sm_70.
define void @__offlink_pause() nounwind {
  ret void
}

; The next two functions shuffle down among the team's lanes, and take the arguments of the runtime's shuffles. A
; reduction always gives the warp's size as the width, and ignores what it gets from a lane outside the team.
; The operand 31 of `shfl.sync.down` is the last lane of a warp.
define i32 @__offlink_team_shuffle_int32(i32 %value, i16 signext %delta, i16 signext %width) convergent nounwind {
  %threads = call i32 @omp_get_num_threads()
  %mask = call i32 @__offlink_team_lanes(i32 %threads)
  %step = sext i16 %delta to i32
  %result = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 %mask, i32 %value, i32 %step, i32 31)
  ret i32 %result
}

define i64 @__offlink_team_shuffle_int64(i64 %value, i16 signext %delta, i16 signext %width) convergent nounwind {
  %threads = call i32 @omp_get_num_threads()
  %mask = call i32 @__offlink_team_lanes(i32 %threads)
  %step = sext i16 %delta to i32
  %halves = bitcast i64 %value to <2 x i32>
  %low = extractelement <2 x i32> %halves, i32 0
  %high = extractelement <2 x i32> %halves, i32 1
  %new_low = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 %mask, i32 %low, i32 %step, i32 31)
  %new_high = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 %mask, i32 %high, i32 %step, i32 31)
  %with_low = insertelement <2 x i32> poison, i32 %new_low, i32 0
  %with_both = insertelement <2 x i32> %with_low, i32 %new_high, i32 1
  %result = bitcast <2 x i32> %with_both to i64
  ret i64 %result
}
