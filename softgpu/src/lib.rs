//! A strict software AMD GPU: Linux's side of KFD, the command processor, the copy engines and a shader core.
//!
//! A [`Machine`] implements [`kfd::System`], so a driver runs on it unchanged. It refuses what Linux refuses,
//! and where hardware would hang or corrupt memory it stops and names the [`Rule`]. See `docs/software-gpu.md`.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let machine = Box::leak(Box::new(softgpu::Machine::new("gfx1100+large-bar,gfx1103".parse()?)));
//! let driver = kfd::Driver::open(machine)?;
//! assert_eq!(driver.nodes()[1].chip()?.name, "gfx1103");
//! assert!(machine.violations().is_empty());
//! # Ok(())
//! # }
//! ```

mod chaos;
mod config;
mod gpu;
mod in_process;
mod kernel;
mod machine;
mod model;
mod report;
mod rule;
#[cfg(feature = "sim")]
pub mod sim;

pub use config::{Config, ConfigError};
pub use machine::Machine;
pub use report::{Counters, DispatchReport, Fault, Holdings, PacketRecord, QueueRecord, Record, Violation};
pub use rule::Rule;
pub use softgpu_shader::{Access, CLASSES, Counts, Rule as ShaderRule};
