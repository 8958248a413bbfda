//! Gives libFuzzer the samples and the checks of the seeded tests.

#[path = "../../tests/damage/parsers/mod.rs"]
pub mod parsers;

use std::path::PathBuf;
use std::{env, fs};

/// Defines the fuzz target for one of [`parsers`].
#[macro_export]
macro_rules! target {
    ($parser:ident) => {
        libfuzzer_sys::fuzz_target!(init: $crate::sow(&$crate::parsers::$parser), |input: &[u8]| {
            ($crate::parsers::$parser.check)(input);
        });
    };
}

/// Puts the parser's samples in the corpus, which is the first directory on libFuzzer's command line.
pub fn sow(parser: &parsers::Parser) {
    let Some(corpus) = env::args_os().map(PathBuf::from).find(|path| path.is_dir()) else { return };
    for (index, sample) in (parser.samples)().iter().enumerate() {
        fs::write(corpus.join(format!("sample-{index}")), sample).unwrap();
    }
}
