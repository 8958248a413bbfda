#![no_main]

barecl_fuzz::target!(TOPOLOGY);
