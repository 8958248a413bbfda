//! The compiler and the device library, with what they build run on the software GPU.

mod builtins;
mod cache;
mod language;
mod linking;
mod options;
mod rig;
