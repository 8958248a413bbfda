//! The copy engine.

pub mod layout;
