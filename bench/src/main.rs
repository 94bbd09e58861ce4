//! The `littlepool` command.

fn main() {}
