//! Builds device code for BareCL's tests.
