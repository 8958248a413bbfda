//! The `barecl` command.

fn main() {}
