// RUN: ascend-opt %s --split-input-file --verify-diagnostics | filecheck %s

func.func @wrong_type(%c: i1, %i: index, %x: f32) {
  %r = scf.if %c -> (index) {
    scf.yield %i : index
  } else {
    // CHECK: .mlir:8:5: error: scf.yield passes (f32), but the scf.if returns (index)
    scf.yield %x : f32
  }
  return
}

// -----

// CHECK: error: scf.yield passes (index), but the scf.if returns ()
func.func @yields_too_much(%c: i1, %i: index) {
  scf.if %c {
    scf.yield %i : index
  }
  return
}

// -----

// CHECK: error: scf.if has results, so its else region cannot be empty
func.func @no_else(%c: i1, %i: index) {
  %r = scf.if %c -> (index) {
    scf.yield %i : index
  }
  return
}

// -----

// CHECK: error: the then region of scf.if cannot take arguments
func.func @branch_with_argument(%c: i1) {
  "scf.if"(%c) ({
  ^entry(%i: index):
    scf.yield
  }, {}) : (i1) -> ()
  return
}

// -----

// CHECK: error: scf.for passes (index), but it returns (f32)
func.func @wrong_result(%n: index) {
  %r = "scf.for"(%n, %n, %n, %n) ({
  ^body(%i: index, %a: index):
    scf.yield %a : index
  }) : (index, index, index, index) -> f32
  return
}

// -----

// CHECK: error: the first region of scf.while must end in scf.condition
func.func @no_condition() {
  scf.while () : () -> () {
    scf.yield
  } do {
    scf.yield
  }
  return
}

// -----

// CHECK: error: the second region of scf.while must end in scf.yield
func.func @two_conditions(%c: i1) {
  scf.while () : () -> () {
    scf.condition(%c)
  } do {
    scf.condition(%c)
  }
  return
}

// -----

// CHECK: error: scf.while passes (), but its first region takes (index)
func.func @missing_operand(%c: i1) {
  "scf.while"() ({
  ^test(%i: index):
    scf.condition(%c)
  }, {
    scf.yield
  }) : () -> ()
  return
}

// -----

// CHECK: error: scf.condition passes (i1), but the scf.while returns ()
func.func @condition_passes_too_much(%c: i1) {
  scf.while () : () -> () {
    scf.condition(%c) %c : i1
  } do {
    scf.yield
  }
  return
}

// -----

// CHECK: error: scf.condition passes (), but the second region takes (index)
func.func @body_takes_too_much(%c: i1) {
  scf.while () : () -> () {
    scf.condition(%c)
  } do {
  ^body(%i: index):
    scf.yield
  }
  return
}

// -----

// CHECK: error: scf.yield passes (i1), but the first region takes ()
func.func @body_yields_too_much(%c: i1) {
  scf.while () : () -> () {
    scf.condition(%c)
  } do {
    scf.yield %c : i1
  }
  return
}

// -----

// CHECK: error: cf.br passes (i1), but its target takes (index)
func.func @wrong_jump(%c: i1) {
  cf.br ^next(%c : i1)
^next(%i: index):
  return
}

// -----

// CHECK: error: cf.cond_br passes (), but its second target takes (i1)
func.func @wrong_branch(%c: i1) {
  cf.cond_br %c, ^next(%c : i1), ^next
^next(%d: i1):
  return
}
