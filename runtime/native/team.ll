; The native engine's run time: threads for scf.parallel, and Ctrl-C. team.py lays out the state.
;
; A thread's memory starts with a %Thread, and goes on with the frames that hold its allocas.
; Thread 0 is the caller's, and its %Team is the one that all share.

%Team = type {
  i64,  ; 0 threads to use
  i64,  ; 1 bytes from one thread's memory to the next
  i64,  ; 2 the last block that may go on: that of the first fault, or -1 after a signal
  ptr,  ; 3 Python's state of the calling thread
  i64,  ; 4 when to look for signals next, in nanoseconds
  i64,  ; 5 the clock to use
  ptr,  ; 6 the body of the running scf.parallel, or null
  ptr,  ; 7 the values that it captures
  i64,  ; 8 where its frame starts in a thread's memory
  i64,  ; 9 its blocks
  i64,  ; 10 the next block to hand out
  i64   ; 11 helpers still running
}
%Thread = type {
  i64,        ; 0 work left before the next poll
  [7 x i64],  ; 1 a fault: 1, then the arguments of @ascend_fault
  i64,        ; 2 the block that it runs
  i64,        ; 3 its number
  ptr,        ; 4 thread 0
  [5 x i64],  ; the team's counters get cache lines of their own
  %Team
}

declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @PyErr_CheckSignals()
declare i32 @clock_gettime(i32, ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_detach(ptr)
declare i32 @sched_yield()
declare i32 @usleep(i32)

define internal ptr @team(ptr %thread, i64 %field) alwaysinline {
  %first_at = getelementptr %Thread, ptr %thread, i32 0, i32 4
  %first = load ptr, ptr %first_at
  %team = getelementptr %Thread, ptr %first, i32 0, i32 6
  %at = getelementptr i64, ptr %team, i64 %field
  ret ptr %at
}

define internal i64 @team_value(ptr %thread, i64 %field) alwaysinline {
  %at = call ptr @team(ptr %thread, i64 %field)
  %value = load atomic i64, ptr %at acquire, align 8
  ret i64 %value
}

define internal void @set_team_value(ptr %thread, i64 %field, i64 %value) alwaysinline {
  %at = call ptr @team(ptr %thread, i64 %field)
  store atomic i64 %value, ptr %at release, align 8
  ret void
}

; Called with the GIL, which it releases. Returns whether a fault or a signal ended the run.
define i32 @ascend_run(ptr %entry, ptr %thread, ptr %arguments, i64 %threads) {
  %block_at = getelementptr %Thread, ptr %thread, i32 0, i32 2
  store i64 0, ptr %block_at
  call void @set_team_value(ptr %thread, i64 0, i64 %threads)
  call void @set_team_value(ptr %thread, i64 2, i64 9223372036854775807)
  call void @set_team_value(ptr %thread, i64 4, i64 0)
  %state_at = call ptr @team(ptr %thread, i64 3)
  %state = call ptr @PyEval_SaveThread()
  store ptr %state, ptr %state_at
  %failed = call i1 %entry(ptr %thread, ptr %arguments)
  call void @PyEval_RestoreThread(ptr %state)
  %status = zext i1 %failed to i32
  ret i32 %status
}

; Returns whether this thread should stop. Every 50 ms, thread 0 runs Python's signal handlers.
; If one raises, the exception stays set, and ctypes raises it when @ascend_run returns.
define i1 @ascend_poll(ptr %thread) {
start:
  %time = alloca [2 x i64]
  store i64 4194304, ptr %thread
  %number_at = getelementptr %Thread, ptr %thread, i32 0, i32 3
  %number = load i64, ptr %number_at
  %limit = call i64 @team_value(ptr %thread, i64 2)
  %is_first = icmp eq i64 %number, 0
  %is_unsignalled = icmp sge i64 %limit, 0
  %may_look = and i1 %is_first, %is_unsignalled
  br i1 %may_look, label %read_clock, label %answer
read_clock:
  %clock = call i64 @team_value(ptr %thread, i64 5)
  %clock32 = trunc i64 %clock to i32
  call i32 @clock_gettime(i32 %clock32, ptr %time)
  %seconds = load i64, ptr %time
  %fraction_at = getelementptr i64, ptr %time, i64 1
  %fraction = load i64, ptr %fraction_at
  %whole = mul i64 %seconds, 1000000000
  %now = add i64 %whole, %fraction
  %due = call i64 @team_value(ptr %thread, i64 4)
  %is_due = icmp sge i64 %now, %due
  br i1 %is_due, label %postpone, label %answer
postpone:
  %later = add i64 %now, 50000000
  call void @set_team_value(ptr %thread, i64 4, i64 %later)
  %has_just_begun = icmp eq i64 %due, 0
  br i1 %has_just_begun, label %answer, label %look
look:
  %state_at = call ptr @team(ptr %thread, i64 3)
  %state = load ptr, ptr %state_at
  call void @PyEval_RestoreThread(ptr %state)
  %status = call i32 @PyErr_CheckSignals()
  call ptr @PyEval_SaveThread()
  %raised = icmp ne i32 %status, 0
  br i1 %raised, label %stop_all, label %answer
stop_all:
  call void @set_team_value(ptr %thread, i64 2, i64 -1)
  br label %answer
answer:
  %block_at = getelementptr %Thread, ptr %thread, i32 0, i32 2
  %block = load i64, ptr %block_at
  %last = call i64 @team_value(ptr %thread, i64 2)
  %must_stop = icmp sgt i64 %block, %last
  ret i1 %must_stop
}

; Start thread %number, if the launch has work for it. If that fails, the others do its share.
define internal void @start(ptr %thread, i64 %number) {
start:
  %handle_at = alloca ptr
  %threads = call i64 @team_value(ptr %thread, i64 0)
  %blocks = call i64 @team_value(ptr %thread, i64 9)
  %useful = call i64 @llvm.umin.i64(i64 %threads, i64 %blocks)
  %is_useful = icmp ult i64 %number, %useful
  br i1 %is_useful, label %create, label %done
create:
  %first_at = getelementptr %Thread, ptr %thread, i32 0, i32 4
  %first = load ptr, ptr %first_at
  %stride = call i64 @team_value(ptr %thread, i64 1)
  %distance = mul i64 %number, %stride
  %helper = getelementptr i8, ptr %first, i64 %distance
  %helper_number_at = getelementptr %Thread, ptr %helper, i32 0, i32 3
  store i64 %number, ptr %helper_number_at
  %helper_first_at = getelementptr %Thread, ptr %helper, i32 0, i32 4
  store ptr %first, ptr %helper_first_at
  %running = call ptr @team(ptr %thread, i64 11)
  atomicrmw add ptr %running, i64 1 seq_cst
  %error = call i32 @pthread_create(ptr %handle_at, ptr null, ptr @help, ptr %helper)
  %started = icmp eq i32 %error, 0
  br i1 %started, label %detach, label %retract
detach:
  %handle = load ptr, ptr %handle_at
  call i32 @pthread_detach(ptr %handle)
  br label %done
retract:
  atomicrmw sub ptr %running, i64 1 seq_cst
  br label %done
done:
  ret void
}

; Start two more threads, then take blocks in order. After a fault, earlier blocks still finish,
; so the fault that is reported is the one that a single thread would have met.
define internal void @work(ptr %thread) {
start:
  %number_at = getelementptr %Thread, ptr %thread, i32 0, i32 3
  %number = load i64, ptr %number_at
  %twice = shl i64 %number, 1
  %left = add i64 %twice, 1
  %right = add i64 %twice, 2
  call void @start(ptr %thread, i64 %left)
  call void @start(ptr %thread, i64 %right)
  %body_at = call ptr @team(ptr %thread, i64 6)
  %body = load ptr, ptr %body_at
  %captured_at = call ptr @team(ptr %thread, i64 7)
  %captured = load ptr, ptr %captured_at
  %frame_offset = call i64 @team_value(ptr %thread, i64 8)
  %frame = getelementptr i8, ptr %thread, i64 %frame_offset
  %blocks = call i64 @team_value(ptr %thread, i64 9)
  %next = call ptr @team(ptr %thread, i64 10)
  %limit_at = call ptr @team(ptr %thread, i64 2)
  br label %take
take:
  %block = atomicrmw add ptr %next, i64 1 monotonic
  %limit = load atomic i64, ptr %limit_at acquire, align 8
  %exists = icmp ult i64 %block, %blocks
  %is_wanted = icmp sle i64 %block, %limit
  %goes_on = and i1 %exists, %is_wanted
  br i1 %goes_on, label %run, label %done
run:
  %block_at = getelementptr %Thread, ptr %thread, i32 0, i32 2
  store i64 %block, ptr %block_at
  %failed = call i1 %body(ptr %thread, ptr %frame, ptr %captured, i64 %block)
  br i1 %failed, label %fail, label %take
fail:
  atomicrmw min ptr %limit_at, i64 %block seq_cst
  br label %done
done:
  ret void
}

define internal ptr @help(ptr %thread) {
  %running = call ptr @team(ptr %thread, i64 11)
  call void @work(ptr %thread)
  atomicrmw sub ptr %running, i64 1 seq_cst
  ret ptr null
}

; Run %body for each block below %blocks, and return whether any failed.
define i1 @ascend_parallel(ptr %thread, ptr %frame, ptr %body, ptr %captured, i64 %blocks) {
start:
  %body_at = call ptr @team(ptr %thread, i64 6)
  %outer = load ptr, ptr %body_at
  %is_outermost = icmp eq ptr %outer, null
  br i1 %is_outermost, label %share, label %alone
alone:
  %block = phi i64 [0, %start], [%next, %run]
  %exists = icmp ult i64 %block, %blocks
  br i1 %exists, label %run, label %stop
run:
  %next = add i64 %block, 1
  %block_failed = call i1 %body(ptr %thread, ptr %frame, ptr %captured, i64 %block)
  br i1 %block_failed, label %stop, label %alone
stop:
  ret i1 %exists
share:
  store ptr %body, ptr %body_at
  %captured_at = call ptr @team(ptr %thread, i64 7)
  store ptr %captured, ptr %captured_at
  %frame_address = ptrtoint ptr %frame to i64
  %thread_address = ptrtoint ptr %thread to i64
  %frame_offset = sub i64 %frame_address, %thread_address
  call void @set_team_value(ptr %thread, i64 8, i64 %frame_offset)
  call void @set_team_value(ptr %thread, i64 9, i64 %blocks)
  call void @set_team_value(ptr %thread, i64 10, i64 0)
  call void @work(ptr %thread)
  br label %wait
wait:
  %tries = phi i64 [0, %share], [%more, %spin], [%more, %sleep]
  %more = add i64 %tries, 1
  %running = call i64 @team_value(ptr %thread, i64 11)
  %is_over = icmp eq i64 %running, 0
  br i1 %is_over, label %over, label %pause
pause:
  %is_soon = icmp ult i64 %tries, 4000
  br i1 %is_soon, label %spin, label %sleep
spin:
  call i32 @sched_yield()
  br label %wait
sleep:
  call i32 @usleep(i32 50)
  call i1 @ascend_poll(ptr %thread)
  br label %wait
over:
  store ptr null, ptr %body_at
  %limit = call i64 @team_value(ptr %thread, i64 2)
  %failed = icmp ne i64 %limit, 9223372036854775807
  ret i1 %failed
}
