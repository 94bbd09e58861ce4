//! What the `littlepool` command and the benchmarks are made of. Not a stable API.
