//! Tests of `barecl sim`, and through it of the software GPU against AMD's own runtimes.

mod amd;
mod command;
mod compare;
mod run;
