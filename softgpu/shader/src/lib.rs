//! The software GPU's shader core.
