//! Images and samplers as the texture unit sees them: formats, layouts in memory, and descriptors.
//!
//! ```
//! use ockl::image::{Format, Layout, Spec};
//!
//! let chip = gfx_chip::Chip::by_name("gfx1100").unwrap();
//! let layout = Layout::new(chip, Spec::d2(Format::RGBA8, 100, 30))?;
//! assert_eq!(layout.level(0).row_pitch, 512);
//! let words = layout.descriptor(0x7f00_0000_1000)?;
//! assert_eq!(Layout::decode(chip, &words), Some((layout, 0x7f00_0000_1000)));
//! # Ok::<(), ockl::image::Error>(())
//! ```

mod color;
mod descriptor;
mod fields;
mod format;
mod layout;
mod sampler;
mod spec;

pub use color::Color;
pub use descriptor::{BASE_ALIGNMENT, IMAGE_WORDS};
pub use format::{ChannelOrder, ChannelType, Format};
use gfx_chip::Chip;
pub use layout::{Layout, Level, ROW_ALIGNMENT};
pub use sampler::{Addressing, Filter, SAMPLER_WORDS, Sampling};
pub use spec::{MAX_BUFFER_TEXELS, MAX_SIDE, MAX_SLICES, Shape, Spec};

/// Why an image or a sampler cannot be made, or a part of an image cannot be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum Error {
    #[error("{0} has no image hardware")]
    NoImages(&'static str),
    #[error("the hardware has no {shape:?} image of {format:?}")]
    Format { format: Format, shape: Shape },
    #[error("the image's {side} is {given}, and must be from 1 to {most}")]
    Size { side: &'static str, given: usize, most: usize },
    #[error("a cube map has square faces, six for each cube")]
    Cube,
    #[error("{given} mip levels were asked for, and this image can have from 1 to {most} on this chip")]
    Levels { given: usize, most: usize },
    #[error("the image's rows cannot lie {0} bytes apart on this chip")]
    Pitch(usize),
    #[error("an image cannot start at {0:#x}")]
    Address(u64),
    #[error("a sampler can repeat only normalized coordinates")]
    Repeat,
    #[error("a sampler's range of mip levels must not be empty")]
    LodRange,
    #[error("the area is empty, or does not lie within a level of the image")]
    Area,
    #[error("the pitches make rows or slices overlap")]
    Overlap,
    #[error("the colour is not of the image's kind: floats, signed or unsigned integers")]
    Color,
    #[error("the images differ in the size of their texels or areas")]
    Mismatch,
}

/// Whether the chip samples with a level or gradients, and gathers. gfx90a has only the plain sample.
pub fn has_mipmaps(chip: &Chip) -> bool {
    chip.has_images && chip.name != "gfx90a"
}

/// Whether a 2D image can have rows further apart than its width needs. gfx10.1 has no field for that.
pub fn has_free_pitch(chip: &Chip) -> bool {
    chip.has_images && fields::of(chip.generation).pitch.is_some()
}
