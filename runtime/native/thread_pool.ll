; The native engine's runtime: threads for scf.parallel, and Ctrl-C.
;
; This is a template. thread_pool.py lays out the state, and puts each field's byte offset in place
; of its name. The pool's fields are those of thread 0, which is the caller's.

declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @PyErr_CheckSignals()
declare i32 @clock_gettime(i32, ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_detach(ptr)
declare i32 @sched_yield()
declare i32 @usleep(i32)

define internal ptr @pool_field(ptr %thread, i64 %field) alwaysinline {
  %first_at = getelementptr i8, ptr %thread, i64 $thread_first
  %first = load ptr, ptr %first_at
  %at = getelementptr i8, ptr %first, i64 %field
  ret ptr %at
}

define internal i64 @pool_value(ptr %thread, i64 %field) alwaysinline {
  %at = call ptr @pool_field(ptr %thread, i64 %field)
  %value = load atomic i64, ptr %at acquire, align 8
  ret i64 %value
}

define internal void @set_pool_value(ptr %thread, i64 %field, i64 %value) alwaysinline {
  %at = call ptr @pool_field(ptr %thread, i64 %field)
  store atomic i64 %value, ptr %at release, align 8
  ret void
}

; Called with the GIL, which it releases. Returns whether a fault or a signal ended the run.
define i32 @ascend_run(ptr %entry, ptr %thread, ptr %arguments, i64 %threads) {
  %block_at = getelementptr i8, ptr %thread, i64 $thread_block
  store i64 0, ptr %block_at
  call void @set_pool_value(ptr %thread, i64 $pool_threads, i64 %threads)
  call void @set_pool_value(ptr %thread, i64 $pool_last_block, i64 9223372036854775807)
  call void @set_pool_value(ptr %thread, i64 $pool_next_signal_check, i64 0)
  %state_at = call ptr @pool_field(ptr %thread, i64 $pool_python_state)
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
  %fuel_at = getelementptr i8, ptr %thread, i64 $thread_fuel
  store i64 $poll_interval, ptr %fuel_at
  %number_at = getelementptr i8, ptr %thread, i64 $thread_number
  %number = load i64, ptr %number_at
  %limit = call i64 @pool_value(ptr %thread, i64 $pool_last_block)
  %is_first = icmp eq i64 %number, 0
  %is_unsignalled = icmp sge i64 %limit, 0
  %may_look = and i1 %is_first, %is_unsignalled
  br i1 %may_look, label %read_clock, label %answer
read_clock:
  %clock = call i64 @pool_value(ptr %thread, i64 $pool_clock)
  %clock32 = trunc i64 %clock to i32
  call i32 @clock_gettime(i32 %clock32, ptr %time)
  %seconds = load i64, ptr %time
  %fraction_at = getelementptr i64, ptr %time, i64 1
  %fraction = load i64, ptr %fraction_at
  %whole = mul i64 %seconds, 1000000000
  %now = add i64 %whole, %fraction
  %due = call i64 @pool_value(ptr %thread, i64 $pool_next_signal_check)
  %is_due = icmp sge i64 %now, %due
  br i1 %is_due, label %postpone, label %answer
postpone:
  %later = add i64 %now, 50000000
  call void @set_pool_value(ptr %thread, i64 $pool_next_signal_check, i64 %later)
  %has_just_begun = icmp eq i64 %due, 0
  br i1 %has_just_begun, label %answer, label %look
look:
  %state_at = call ptr @pool_field(ptr %thread, i64 $pool_python_state)
  %state = load ptr, ptr %state_at
  call void @PyEval_RestoreThread(ptr %state)
  %status = call i32 @PyErr_CheckSignals()
  call ptr @PyEval_SaveThread()
  %raised = icmp ne i32 %status, 0
  br i1 %raised, label %stop_all, label %answer
stop_all:
  call void @set_pool_value(ptr %thread, i64 $pool_last_block, i64 -1)
  br label %answer
answer:
  %block_at = getelementptr i8, ptr %thread, i64 $thread_block
  %block = load i64, ptr %block_at
  %last = call i64 @pool_value(ptr %thread, i64 $pool_last_block)
  %must_stop = icmp sgt i64 %block, %last
  ret i1 %must_stop
}

; Start thread %number, if the launch has work for it. If that fails, the others do its share.
define internal void @start(ptr %thread, i64 %number) {
start:
  %handle_at = alloca ptr
  %threads = call i64 @pool_value(ptr %thread, i64 $pool_threads)
  %blocks = call i64 @pool_value(ptr %thread, i64 $pool_blocks)
  %useful = call i64 @llvm.umin.i64(i64 %threads, i64 %blocks)
  %is_useful = icmp ult i64 %number, %useful
  br i1 %is_useful, label %create, label %done
create:
  %first_at = getelementptr i8, ptr %thread, i64 $thread_first
  %first = load ptr, ptr %first_at
  %stride = call i64 @pool_value(ptr %thread, i64 $pool_stride)
  %distance = mul i64 %number, %stride
  %worker = getelementptr i8, ptr %first, i64 %distance
  %worker_number_at = getelementptr i8, ptr %worker, i64 $thread_number
  store i64 %number, ptr %worker_number_at
  %worker_first_at = getelementptr i8, ptr %worker, i64 $thread_first
  store ptr %first, ptr %worker_first_at
  %running = call ptr @pool_field(ptr %thread, i64 $pool_workers)
  atomicrmw add ptr %running, i64 1 seq_cst
  %error = call i32 @pthread_create(ptr %handle_at, ptr null, ptr @worker_main, ptr %worker)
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
  %number_at = getelementptr i8, ptr %thread, i64 $thread_number
  %number = load i64, ptr %number_at
  %twice = shl i64 %number, 1
  %left = add i64 %twice, 1
  %right = add i64 %twice, 2
  call void @start(ptr %thread, i64 %left)
  call void @start(ptr %thread, i64 %right)
  %body_at = call ptr @pool_field(ptr %thread, i64 $pool_body)
  %body = load ptr, ptr %body_at
  %captured_at = call ptr @pool_field(ptr %thread, i64 $pool_captured)
  %captured = load ptr, ptr %captured_at
  %frame_offset = call i64 @pool_value(ptr %thread, i64 $pool_frame_offset)
  %frame = getelementptr i8, ptr %thread, i64 %frame_offset
  %blocks = call i64 @pool_value(ptr %thread, i64 $pool_blocks)
  %next = call ptr @pool_field(ptr %thread, i64 $pool_next_block)
  %limit_at = call ptr @pool_field(ptr %thread, i64 $pool_last_block)
  br label %take
take:
  %block = atomicrmw add ptr %next, i64 1 monotonic
  %limit = load atomic i64, ptr %limit_at acquire, align 8
  %exists = icmp ult i64 %block, %blocks
  %is_wanted = icmp sle i64 %block, %limit
  %goes_on = and i1 %exists, %is_wanted
  br i1 %goes_on, label %run, label %done
run:
  %block_at = getelementptr i8, ptr %thread, i64 $thread_block
  store i64 %block, ptr %block_at
  %failed = call i1 %body(ptr %thread, ptr %frame, ptr %captured, i64 %block)
  br i1 %failed, label %fail, label %take
fail:
  atomicrmw min ptr %limit_at, i64 %block seq_cst
  br label %done
done:
  ret void
}

define internal ptr @worker_main(ptr %thread) {
  %running = call ptr @pool_field(ptr %thread, i64 $pool_workers)
  call void @work(ptr %thread)
  atomicrmw sub ptr %running, i64 1 seq_cst
  ret ptr null
}

; Run %body for each block below %blocks, and return whether any failed. A nested scf.parallel
; runs on its own thread alone.
define i1 @ascend_parallel(ptr %thread, ptr %frame, ptr %body, ptr %captured, i64 %blocks) {
start:
  %body_at = call ptr @pool_field(ptr %thread, i64 $pool_body)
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
  %captured_at = call ptr @pool_field(ptr %thread, i64 $pool_captured)
  store ptr %captured, ptr %captured_at
  %frame_address = ptrtoint ptr %frame to i64
  %thread_address = ptrtoint ptr %thread to i64
  %frame_offset = sub i64 %frame_address, %thread_address
  call void @set_pool_value(ptr %thread, i64 $pool_frame_offset, i64 %frame_offset)
  call void @set_pool_value(ptr %thread, i64 $pool_blocks, i64 %blocks)
  call void @set_pool_value(ptr %thread, i64 $pool_next_block, i64 0)
  call void @work(ptr %thread)
  br label %wait
wait:
  %tries = phi i64 [0, %share], [%more, %spin], [%more, %sleep]
  %more = add i64 %tries, 1
  %running = call i64 @pool_value(ptr %thread, i64 $pool_workers)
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
  %limit = call i64 @pool_value(ptr %thread, i64 $pool_last_block)
  %failed = icmp ne i64 %limit, 9223372036854775807
  ret i1 %failed
}
