//! A strict software AMD GPU.
