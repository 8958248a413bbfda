//! What each mnemonic means. Generations renamed many, so a meaning can have several.

mod memory;
mod scalar;
mod vector;

pub use memory::{local, memory};
pub use scalar::{scalar, scalar_memory};
pub use vector::{comparison, vector};

/// Defines functions from a mnemonic to its form. Without `= FORM`, an entry means the operation that has its
/// first name.
macro_rules! meanings {
    ($($(#[$doc:meta])* $table:ident -> $type:ident {
        $($name:ident $(| $alias:ident)* $(= $form:expr)?,)*
    })*) => {$(
        $(#[$doc])*
        pub fn $table(mnemonic: &str) -> Option<$type> {
            static TABLE: &[(&[&str], $type)] =
                &[$((&[stringify!($name), $(stringify!($alias)),*], meanings!(@ $name $($form)?)),)*];
            static INDEX: std::sync::LazyLock<rustc_hash::FxHashMap<&str, $type>> = std::sync::LazyLock::new(|| {
                TABLE.iter().flat_map(|(names, form)| names.iter().map(|&name| (name, *form))).collect()
            });
            INDEX.get(mnemonic).copied()
        }
    )*};
    (@ $name:ident) => { Plain(&$name) };
    (@ $name:ident $form:expr) => { $form };
}
use meanings;
