"""All that relies on how xDSL works inside. Read this folder first when upgrading xDSL.

| Module | Relies on |
|---|---|
| `messages` | The wording of its parse errors |
| `parser` | Which parsing methods call which, to mend what it misreads or reads slowly |
| `verifier` | `Operation.verify` reporting through `emit_error` |
| `arith` | Every parsed op being made by its class's `create` |
| `linalg` | Its linalg ops staying valid in a dialect that has our `matmul` |
| `driver` | What the constructor of `xDSLOptMain` sets up |
"""
