//! What kernels print. An input is lines of formats, an empty line, and the buffer.

use codeobj::PrintfFormat;
use zerocopy::IntoBytes;

use super::{Parser, allocation};

pub const PRINTF: Parser = Parser {
    samples: || {
        let sample = |formats: &[u8], records: &[u32]| {
            [formats, b"\n\n", [4 * records.len() as u32, 1 << 20].as_bytes(), records.as_bytes()].concat()
        };
        let four = u32::from_le_bytes(*b"four");
        vec![
            sample(b"\x04\x08|%-+5d %#.3lx\\n\n\x04|100%% %c\\72", &[0, 7, 1, 2, 1, 65, 0, 9, 9, 9]),
            sample(b"\x08\x10\x04|%10.4e %v4hlg %v2ha", &[0, 0, 1 << 30, 1, 2, 3, 0x7f80_0000, 0x3c00_c100]),
            sample(b"\x08\x04|%s %d", &[0, four, 7, 0x9d3f_6ac1]),
            sample(b"\x10|%4096v16hhd", &[0; 50]),
        ]
    },
    check: |input| {
        let Some(gap) = input.windows(2).position(|pair| pair == b"\n\n") else { return false };
        let formats: Vec<_> = (0..).zip(input[..gap].split(|&byte| byte == b'\n')).map(format).collect();
        let mut printed = 0;
        let print = || ockl::printf::format(&input[gap + 2..], &formats, &mut |text| printed += text.len());
        allocation::within((512 << 10) + 64 * input.len(), print);
        printed > 0
    },
};

/// A byte for each argument's size, `|`, and the text.
fn format((id, line): (u32, &[u8])) -> PrintfFormat {
    let mut parts = line.splitn(2, |&byte| byte == b'|');
    let argument_sizes = parts.next().unwrap_or_default().iter().map(|&size| size.into()).collect();
    PrintfFormat { id, argument_sizes, format: parts.next().unwrap_or_default().to_vec() }
}
