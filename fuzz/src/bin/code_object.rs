#![no_main]

barecl_fuzz::target!(CODE_OBJECT);
