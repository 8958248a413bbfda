//! Tests of `barecl sim`, and through it of the software GPU against AMD's own runtimes.

mod amd;
mod bare;
mod command;
mod compare;
mod images;
mod run;
mod visible;
