//! Tests of the software GPU, through the driver's crates and through raw calls.

mod caches;
mod calls;
mod events;
mod failures;
mod generations;
mod profiles;
mod raw;
mod rig;
mod rules;
mod work;
