//! Builds device code and host programs for BareCL's tests.
//!
//! Results are cached under `target/testkit` by their inputs. Everything here panics on failure, with the
//! tool's own message.
//!
//! ```
//! let source = "kernel void clear(global int *p) { p[get_global_id(0)] = 0; }";
//! let wave64 = testkit::DeviceCode::opencl(source).flag("-mwavefrontsize64").build("gfx1100");
//! assert!(wave64.starts_with(b"\x7fELF"));
//! ```

mod cache;
mod chips;
mod committed;
mod device;
mod host;
mod icd;
mod rocm;

pub use cache::{file, run};
pub use chips::{ONE_OF_EACH_KIND, TARGETS, each_kind, profiles, swept_chips, usual_chip};
pub use committed::assert_current;
pub use device::{DeviceCode, bundle, disassemble, text_section};
pub use host::host_program;
pub use icd::icd;
pub use rocm::{rocm, rocm_program};
