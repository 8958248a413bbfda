//! LLVM 22 makes `(half)(a * b)` into one instruction for `a * b + 0`, which is +0 where the product is -0.
//!
//! No option stops that. So a program in which it may have happened is built again, from IR in which LLVM cannot
//! see what it converts.

use std::fmt::Write;

/// The upper halves of the first word of `v_fma_mixlo_f16` and `v_fma_mixhi_f16`, on gfx9 and from gfx10.
const OPCODES: [u16; 4] = [0xd3a1, 0xd3a2, 0xcc21, 0xcc22];
const CONSTANT_ZERO: u32 = 128;

/// Whether an object may hold such an instruction. Data that looks like one only costs time.
pub(crate) fn may_be_in(object: &[u8]) -> bool {
    object.as_chunks().0.windows(2).any(|words| {
        let [first, second] = [words[0], words[1]].map(u32::from_le_bytes);
        OPCODES.contains(&((first >> 16) as u16)) && second >> 18 & 0x1ff == CONSTANT_ZERO
    })
}

/// Passes the operand of each conversion from float through empty inline assembly.
pub(crate) fn hide_operands(ir: &str) -> String {
    let mut hidden = String::new();
    for (number, line) in ir.lines().enumerate() {
        // Writing to a string cannot fail.
        let _ = match conversion(line) {
            Some((start, ty, operand, end)) => writeln!(
                hidden,
                "  %hidden.{number} = call {ty} asm \"\", \"=v,0\"({ty} {operand})\n{start} %hidden.{number} to {end}"
            ),
            None => writeln!(hidden, "{line}"),
        };
    }
    hidden
}

/// Cuts `%2 = fptrunc float %1 to half` into all before the operand, its type, the operand and all behind `to`.
fn conversion(line: &str) -> Option<(&str, &str, &str, &str)> {
    let (before, end) = line.split_once(" to ")?;
    let (start, operand) = before.rsplit_once(' ')?;
    let (_, flags_and_type) = start.strip_prefix("  %")?.split_once(" = fptrunc")?;
    let ty = &flags_and_type[flags_and_type.find('<').or(flags_and_type.find("float"))?..];
    (ty.contains("float") && operand.starts_with('%')).then_some((start, ty, operand, end))
}
