//! The host's formatting, against the C library's.

use std::ffi::{CStr, CString};

use codeobj::PrintfFormat;
use fastrand::Rng;
use ockl::printf;

fn ours(format: &str, arguments: &[&[u8]]) -> String {
    let argument_sizes = arguments.iter().map(|argument| argument.len() as u32).collect();
    let record = [&7u32.to_le_bytes()[..], &arguments.concat()].concat();
    let buffer = [&(record.len() as u64).to_le_bytes()[..], &record].concat();
    let mut out = Vec::new();
    printf::format(&buffer, &[PrintfFormat { id: 7, argument_sizes, format: format.into() }], &mut |text| {
        out.extend_from_slice(text)
    });
    String::from_utf8(out).unwrap()
}

macro_rules! theirs {
    ($format:expr, $value:expr) => {{
        let (mut text, format) = ([0u8; 1024], CString::new($format.clone()).unwrap());
        // SAFETY: the size is the buffer's, and the format has one conversion, of the value's type.
        unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), $value) };
        CStr::from_bytes_until_nul(&text).unwrap().to_str().unwrap().to_owned()
    }};
}

fn random_format(rng: &mut Rng, length: &str, letters: &str) -> String {
    let flags: String = "-+ #0".chars().filter(|_| rng.u8(..4) == 0).collect();
    let width = if rng.bool() { rng.u8(1..30).to_string() } else { String::new() };
    let precision = if rng.bool() { format!(".{}", rng.u8(..20)) } else { String::new() };
    format!(
        "<%{flags}{width}{precision}{length}{}>",
        rng.choice(letters.as_bytes()).map(|&c| c as char).unwrap()
    )
}

#[test]
fn integers_are_printed_as_in_c() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..20_000 {
        let length = rng.choice(["hh", "h", "", "l"]).unwrap();
        let (format, value) = (random_format(&mut rng, length, "diouxX"), rng.i64(..) >> rng.u8(..64));
        assert_eq!(ours(&format, &[&value.to_le_bytes()]), theirs!(format, value), "{format}");
    }
}

#[test]
fn floats_are_printed_as_in_c() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..20_000 {
        let special = [0.0, -0.0, f64::INFINITY, f64::NAN, -f64::NAN, 5e-324, 1e-4, 1e-5, 1e5, 1e6, f64::MAX];
        let value = match rng.u8(..3) {
            0 => rng.choice(special).unwrap(),
            1 => f64::from(rng.i16(..)) / f64::from(1 << rng.u8(..20)),
            _ => f64::from_bits(rng.u64(..)),
        };
        let format = random_format(&mut rng, "", "fFeEgGaA");
        assert_eq!(ours(&format, &[&value.to_le_bytes()]), theirs!(format, value), "{format} of {value:e}");
    }
}

#[test]
fn text_and_vectors_are_printed() {
    assert_eq!(
        ours("%5s|%-5.2s|%3c|100%%\\72\\n", &[b"abc\0", b"abc\0", b"x\0\0\0"]),
        "  abc|ab   |  x|100%:\n"
    );
    assert_eq!(ours("%v3hhd %#v2hx", &[&[1, 255, 3, 9], &[1, 0, 255, 255]]), "1,-1,3 0x1,0xffff");
    assert_eq!(ours("%.1v2hf", &[&[0, 0x3c, 0, 0xc1]]), "1.0,-2.5");
    assert_eq!(ours("%y %v5d %d %", &[]), "%y %v5d %d %");
}
