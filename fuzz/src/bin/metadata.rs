#![no_main]

barecl_fuzz::target!(METADATA);
