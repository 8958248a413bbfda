//! One `%` of a format: `%[flags][width][.precision][vN][length]letter`.

use alloc::string::String;
use alloc::vec::Vec;
use core::iter;

use super::number;

/// The largest width or precision. C asks for 4095 characters from one conversion.
const LONGEST: usize = 4096;

pub(super) struct Conversion<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    elements: usize,
    /// The width of an integer, as the length modifier has it.
    bits: u32,
    letter: u8,
}

impl<'a> Conversion<'a> {
    /// Takes a conversion from the front of `format`, which is just behind the `%`.
    pub fn parse(format: &mut &'a [u8]) -> Option<Self> {
        let flags = take_while(format, |byte| b"-+ #0".contains(byte));
        let width = take_number(format);
        let precision = take(format, b".").then(|| take_number(format));
        let elements = match take(format, b"v") {
            true => Some(take_number(format)).filter(|count| [2, 3, 4, 8, 16].contains(count))?,
            false => 1,
        };
        let lengths: [(&[u8], u32); 6] =
            [(b"hh", 8), (b"hl", 32), (b"h", 16), (b"ll", 64), (b"l", 64), (b"z", 64)];
        let bits = lengths.into_iter().find(|(length, _)| take(format, length)).map_or(32, |(_, bits)| bits);
        let letter = *format.split_off_first().filter(|letter| b"diouxXfFeEgGaAcsp".contains(letter))?;
        Some(Self { flags, width, precision, elements, bits, letter })
    }

    pub fn is_string(&self) -> bool {
        self.letter == b's'
    }

    pub fn print(&self, argument: &[u8], out: &mut Vec<u8>) {
        if self.is_string() {
            let text = argument.split(|&byte| byte == 0).next().unwrap_or_default();
            return self.pad("", &text[..text.len().min(self.precision.unwrap_or(usize::MAX))], false, out);
        }
        // A vector of three takes the room of four. Small elements may have been widened.
        let element_bytes = (argument.len() / self.elements.next_power_of_two()).clamp(1, 8);
        for (index, element) in argument.chunks_exact(element_bytes).take(self.elements).enumerate() {
            if index > 0 {
                out.push(b',');
            }
            let value = element.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
            let stored_bits = 8 * element_bytes as u32;
            match self.letter {
                b'c' => self.pad("", &element[..1], false, out),
                b'p' => self.pad("0x", alloc::format!("{value:x}").as_bytes(), false, out),
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => {
                    self.integer(value, self.bits.min(stored_bits), out)
                }
                _ => self.float(number::widen(value, stored_bits), out),
            }
        }
    }

    fn integer(&self, value: u64, bits: u32, out: &mut Vec<u8>) {
        let unused = u64::BITS - bits;
        let (signed, unsigned) = ((value << unused) as i64 >> unused, value << unused >> unused);
        let (prefix, digits) = match self.letter {
            b'd' | b'i' => (self.sign(signed < 0), alloc::format!("{}", signed.unsigned_abs())),
            b'u' => ("", alloc::format!("{unsigned}")),
            b'o' => ("", alloc::format!("{unsigned:o}")),
            _ => (if self.has(b'#') && unsigned != 0 { "0x" } else { "" }, alloc::format!("{unsigned:x}")),
        };
        let digits = digits.trim_start_matches('0');
        let mut least = self.precision.unwrap_or(1);
        if self.letter == b'o' && self.has(b'#') {
            least = least.max(digits.len() + 1);
        }
        self.pad_number(prefix.into(), alloc::format!("{digits:0>least$}"), self.precision.is_none(), out);
    }

    fn float(&self, value: f64, out: &mut Vec<u8>) {
        let mut prefix = String::from(self.sign(value.is_sign_negative()));
        let (value, precision, point) = (value.abs(), self.precision.unwrap_or(6), self.has(b'#'));
        let digits = match self.letter.to_ascii_lowercase() {
            _ if value.is_nan() => "nan".into(),
            _ if value.is_infinite() => "inf".into(),
            b'f' => number::fixed(value, precision, point),
            b'e' => number::scientific(value, precision, point),
            b'g' => number::general(value, precision, point),
            _ => {
                prefix += "0x";
                number::hexadecimal(value, self.precision, point)
            }
        };
        self.pad_number(prefix, digits, value.is_finite(), out);
    }

    fn pad_number(&self, mut prefix: String, mut digits: String, may_fill: bool, out: &mut Vec<u8>) {
        if self.letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        self.pad(&prefix, digits.as_bytes(), may_fill && self.has(b'0'), out);
    }

    fn pad(&self, prefix: &str, body: &[u8], with_zeros: bool, out: &mut Vec<u8>) {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, behind) = match (self.has(b'-'), with_zeros) {
            (true, _) => (0, 0, missing),
            (false, true) => (0, missing, 0),
            (false, false) => (missing, 0, 0),
        };
        out.extend(iter::repeat_n(b' ', before).chain(prefix.bytes()).chain(iter::repeat_n(b'0', zeros)));
        out.extend(body.iter().copied().chain(iter::repeat_n(b' ', behind)));
    }

    fn sign(&self, negative: bool) -> &'static str {
        match () {
            () if negative => "-",
            () if self.has(b'+') => "+",
            () if self.has(b' ') => " ",
            () => "",
        }
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }
}

fn take(format: &mut &[u8], prefix: &[u8]) -> bool {
    format.strip_prefix(prefix).map(|rest| *format = rest).is_some()
}

fn take_while<'a>(format: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let length = format.iter().take_while(|byte| wanted(byte)).count();
    format.split_off(..length).unwrap_or_default()
}

fn take_number(format: &mut &[u8]) -> usize {
    let digits = take_while(format, u8::is_ascii_digit);
    digits.iter().fold(0, |number, digit| (number * 10 + usize::from(digit - b'0')).min(LONGEST))
}
