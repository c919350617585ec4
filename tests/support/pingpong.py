"""A matmul written instruction by instruction, with the flags of CATLASS's ping-pong policy.

Slot s uses event id s for A and s + 2 for B. Everything starts free, and is waited for at the end.
An L1 slot is awaited just before its first part is copied to L0, and freed just after its last.
"""

import re

from ascend_dialect import parse


def pingpong_matmul(m, n, k, l1=(128, 256, 256), k0=64, blocks=24, preload=False, flags=True):
    """The text of `@matmul` for f16 and an A2 chip. The tiles must divide the sizes."""
    m1, n1, k1 = l1
    slices, parts, columns = k // k1, k1 // k0, n // n1
    tasks = m // m1 * columns
    sizes = {0, 1, 2, 16, 256, m1, n1, k1, n, k, slices, parts, parts - 1, columns, tasks}
    sizes |= {m1 // 16, k0 // 16, m1 * k0, 16 * k0, 16 * n1}
    constants = "\n".join(f"%c{x} = arith.constant {x} : index" for x in sorted(sizes))
    free = [f"{event}, {id}" for event in ("MTE1_MTE2", "M_MTE1") for id in range(4)] + ["FIX_M, 0"]

    def each_flag(op):
        return "\n".join(f"ascend.{op} {flag}" for flag in free)

    def origin(task, p):
        return f"""
        %{p}i = arith.divui {task}, %c{columns} : index
        %{p}j = arith.remui {task}, %c{columns} : index
        %{p}row = arith.muli %{p}i, %c{m1} : index
        %{p}column = arith.muli %{p}j, %c{n1} : index"""

    def load(task, slice, slot, p):
        return f"""{origin(task, p)}
        %{p}k = arith.muli {slice}, %c{k1} : index
        %{p}a_row = arith.muli %{p}row, %c{k} : index
        %{p}a_at = arith.addi %{p}a_row, %{p}k : index
        %{p}b_row = arith.muli %{p}k, %c{n} : index
        %{p}b_at = arith.addi %{p}b_row, %{p}column : index
        %{p}a = ascend.slot %a_l1[{slot}]
        %{p}b = ascend.slot %b_l1[{slot}]
        %{p}b_id = arith.addi {slot}, %c2 : index
        ascend.wait_flag MTE1_MTE2, {slot}
        ascend.nd2nz %{p}a, %a[%{p}a_at]
            rows = {m1}, columns = {k1}, src_stride = {k}, dst_c0_stride = {m1}
        ascend.set_flag MTE2_MTE1, {slot}
        ascend.wait_flag MTE1_MTE2, %{p}b_id
        ascend.nd2nz %{p}b, %b[%{p}b_at]
            rows = {k1}, columns = {n1}, src_stride = {n}, dst_c0_stride = {k1}
        ascend.set_flag MTE2_MTE1, %{p}b_id"""

    def when(condition, body):
        return f"scf.if {condition} {{\n{body}\n}}"

    first_load = f"""
        %has_task = arith.cmpi slt, %block, %c{tasks} : index
        {when("%has_task", load("%block", "%c0", "%c0", "first_"))}"""
    next_task_load = f"""
        %following = arith.addi %task, %blocks : index
        %has_following = arith.cmpi slt, %following, %c{tasks} : index
        %is_last_slice = arith.cmpi eq, %next, %c{slices} : index
        %preloads = arith.andi %is_last_slice, %has_following : i1
        {when("%preloads", load("%following", "%c0", "%other", "pre_"))}"""
    nz, zz, zn = (f"#ascend.layout<{name}>" for name in ("NZ", "ZZ", "ZN"))
    text = f"""
    func.func @matmul(%a: memref<{m}x{k}xf16>, %b: memref<{k}x{n}xf16>, %c: memref<{m}x{n}xf16>)
        attributes {{ascend.kernel = "cube", ascend.blocks = {blocks}}} {{
      {constants}
      %a_l1 = ascend.alloc copies 2 : memref<{m1}x{k1}xf16, {nz}, #ascend.space<l1>>
      %b_l1 = ascend.alloc copies 2 : memref<{k1}x{n1}xf16, {nz}, #ascend.space<l1>>
      %a_l0 = ascend.alloc copies 2 : memref<{m1}x{k0}xf16, {zz}, #ascend.space<l0a>>
      %b_l0 = ascend.alloc copies 2 : memref<{k0}x{n1}xf16, {zn}, #ascend.space<l0b>>
      %c_l0 = ascend.alloc : memref<{m1}x{n1}xf32, #ascend.layout<NZ, 16x16>, #ascend.space<l0c>>
      %block = ascend.block_idx
      %blocks = ascend.block_num
      {each_flag("set_flag")}
      {first_load if preload else ""}
      %end:2 = scf.for %task = %block to %c{tasks} step %blocks
          iter_args(%task_s1 = %c0, %task_s0 = %c0) -> (index, index) {{
        {"" if preload else load("%task", "%c0", "%task_s1", "first_")}
        ascend.wait_flag FIX_M, 0
        %after:2 = scf.for %x = %c0 to %c{slices} step %c1
            iter_args(%s1 = %task_s1, %slice_s0 = %task_s0) -> (index, index) {{
          %next = arith.addi %x, %c1 : index
          %other = arith.xori %s1, %c1 : index
          %has_next = arith.cmpi slt, %next, %c{slices} : index
          {when("%has_next", load("%task", "%next", "%other", "next_"))}
          {next_task_load if preload else ""}
          %a1 = ascend.slot %a_l1[%s1]
          %b1 = ascend.slot %b_l1[%s1]
          %b1_id = arith.addi %s1, %c2 : index
          %after_s0 = scf.for %part = %c0 to %c{parts} step %c1
              iter_args(%s0 = %slice_s0) -> (index) {{
            %is_first = arith.cmpi eq, %part, %c0 : index
            %is_last = arith.cmpi eq, %part, %c{parts - 1} : index
            %a0 = ascend.slot %a_l0[%s0]
            %b0 = ascend.slot %b_l0[%s0]
            %b0_id = arith.addi %s0, %c2 : index
            ascend.wait_flag M_MTE1, %s0
            {when("%is_first", "ascend.wait_flag MTE2_MTE1, %s1")}
            %a_part = arith.muli %part, %c{m1 * k0} : index
            scf.for %r = %c0 to %c{m1 // 16} step %c1 {{
              %to = arith.muli %r, %c{16 * k0} : index
              %fractal = arith.muli %r, %c256 : index
              %from = arith.addi %a_part, %fractal : index
              ascend.load_data %a0[%to], %a1[%from] repeat = {k0 // 16}, src_stride = {m1 // 16}
            }}
            {when("%is_last", "ascend.set_flag MTE1_MTE2, %s1")}
            ascend.wait_flag M_MTE1, %b0_id
            {when("%is_first", "ascend.wait_flag MTE2_MTE1, %b1_id")}
            %b_part = arith.muli %part, %c{16 * k0} : index
            scf.for %r = %c0 to %c{k0 // 16} step %c1 {{
              %to = arith.muli %r, %c{16 * n1} : index
              %fractal = arith.muli %r, %c256 : index
              %from = arith.addi %b_part, %fractal : index
              ascend.load_data transpose %b0[%to], %b1[%from]
                  repeat = {n1 // 16}, src_stride = {k1 // 16}
            }}
            {when("%is_last", "ascend.set_flag MTE1_MTE2, %b1_id")}
            ascend.set_flag MTE1_M, 0
            ascend.wait_flag MTE1_M, 0
            %progress = arith.addi %x, %part : index
            %init = arith.cmpi eq, %progress, %c0 : index
            ascend.mmad %c_l0, %a0, %b0 m = {m1}, n = {n1}, k = {k0}, init = %init
            {"ascend.pipe_barrier M" if m1 // 16 * (n1 // 16) < 10 else ""}
            ascend.set_flag M_MTE1, %b0_id
            ascend.set_flag M_MTE1, %s0
            %other_s0 = arith.xori %s0, %c1 : index
            scf.yield %other_s0 : index
          }}
          scf.yield %other, %after_s0 : index, index
        }}
        {origin("%task", "")}
        %c_row = arith.muli %row, %c{n} : index
        %c_at = arith.addi %c_row, %column : index
        ascend.set_flag M_FIX, 0
        ascend.wait_flag M_FIX, 0
        ascend.fixpipe F322F16 %c[%c_at], %c_l0
            m = {m1}, n = {n1}, src_stride = {m1}, dst_stride = {n}
        ascend.set_flag FIX_M, 0
        scf.yield %after#0, %after#1 : index, index
      }}
      {each_flag("wait_flag")}
      func.return
    }}"""
    if not flags:
        text = re.sub(r" *ascend\.(set_flag|wait_flag|pipe_barrier) .*\n", "", text)
        text = re.sub(r" *scf\.if \S+ \{\n\}\n", "", text)
        text = text.replace('"cube",', '"cube", ascend.in_order,')
    return parse(text)
