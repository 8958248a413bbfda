//! Which built-in functions a program can call, judged without compiling it.
//!
//! Loading a library that is not needed takes longer than compiling a small kernel.

use std::collections::BTreeSet;

use memchr::memmem;

/// Ways for the preprocessor to make a name that is not in the text: pasted tokens, trigraphs and other files.
const MAKING_NAMES: &[&str] = &["##", "%:", "??", "include", "import", "embed"];

/// A superset of the names that a program calls.
#[derive(Debug)]
pub(crate) enum Mentions {
    Anything,
    Only(BTreeSet<String>),
}

impl Mentions {
    /// The names in pieces of OpenCL C, unless it takes the preprocessor to tell.
    pub fn in_source<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> Option<Self> {
        let text = texts.into_iter().map(splice_lines).collect::<Vec<_>>().join(&b'\n');
        let makes_names = MAKING_NAMES.iter().any(|word| memmem::find(&text, word.as_bytes()).is_some());
        (!makes_names).then(|| Self::in_preprocessed(&text))
    }

    pub fn in_preprocessed(text: &[u8]) -> Self {
        let names: BTreeSet<_> = identifiers(text).collect();
        let names_a_symbol = |name: &&str| name.trim_matches('_') == "asm" || name.starts_with("_Z");
        if names.iter().any(names_a_symbol) {
            return Self::Anything;
        }
        Self::Only(names.into_iter().map(String::from).collect())
    }

    pub fn any(&self, matches: impl Fn(&str) -> bool) -> bool {
        match self {
            Self::Anything => true,
            Self::Only(names) => names.iter().any(|name| matches(name)),
        }
    }
}

fn identifiers(text: &[u8]) -> impl Iterator<Item = &str> {
    let words = text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
    words.filter(|word| !word.is_empty()).filter_map(|word| str::from_utf8(word).ok())
}

/// Joins the lines that end in a backslash. Clang allows blanks behind it.
fn splice_lines(text: &[u8]) -> Vec<u8> {
    let mut pieces = text.split(|&byte| byte == b'\\');
    let mut spliced = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let blanks = piece.iter().take_while(|byte| b" \t\x0b\x0c".contains(byte)).count();
        match &piece[blanks..] {
            [b'\r', b'\n', rest @ ..] | [b'\n', b'\r', rest @ ..] | [b'\n' | b'\r', rest @ ..] => {
                spliced.extend(rest);
            }
            _ => spliced.extend(b"\\".iter().chain(piece)),
        }
    }
    spliced
}

/// The functions' names in the mangled symbols that `bitcode` holds, which are `_Z`, a length and the name.
pub(crate) fn mangled_names(bitcode: &[u8]) -> BTreeSet<String> {
    let name_at = |start: usize| {
        let rest = &bitcode[start + 2..];
        let (length, rest) =
            rest.split_at(rest.iter().take(3).take_while(|byte| byte.is_ascii_digit()).count());
        let name = rest.get(..str::from_utf8(length).ok()?.parse().ok()?)?;
        identifiers(name).next().filter(|identifier| identifier.len() == name.len())
    };
    let names: BTreeSet<_> = memmem::find_iter(bitcode, b"_Z").filter_map(name_at).collect();
    names.into_iter().map(String::from).collect()
}
