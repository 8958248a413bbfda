//! Facts about AMD GPU chips, in one table.

#![no_std]
