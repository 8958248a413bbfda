//! What an image is, wherever it lies.

use gfx_chip::Chip;

use super::{Error, Format, has_mipmaps};

/// The greatest width and height.
pub const MAX_SIDE: usize = 16384;
/// The greatest depth, and the most layers or faces.
pub const MAX_SLICES: usize = 8192;
/// The most texels in a [`Shape::Buffer`].
pub const MAX_BUFFER_TEXELS: usize = 1 << 27;

/// An image's dimensions. The numbers are the descriptor's. A depth image is 2D, or an array of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// `image1d_buffer_t`: one long row that cannot be sampled.
    Buffer = 0,
    /// `image1d_t`.
    D1 = 8,
    /// `image2d_t`.
    D2 = 9,
    /// `image3d_t`.
    D3 = 10,
    /// One cube map or several, whose slices are the faces +x, -x, +y, -y, +z and -z of each.
    Cube = 11,
    /// `image1d_array_t`.
    D1Array = 12,
    /// `image2d_array_t`.
    D2Array = 13,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 7] =
        [Self::Buffer, Self::D1, Self::D2, Self::D3, Self::Cube, Self::D1Array, Self::D2Array];

    /// The greatest width, height and number of slices.
    pub fn largest(self) -> [usize; 3] {
        match self {
            Self::Buffer => [MAX_BUFFER_TEXELS, 1, 1],
            Self::D1 => [MAX_SIDE, 1, 1],
            Self::D1Array => [MAX_SIDE, 1, MAX_SLICES],
            Self::D2 => [MAX_SIDE, MAX_SIDE, 1],
            Self::D3 | Self::Cube | Self::D2Array => [MAX_SIDE, MAX_SIDE, MAX_SLICES],
        }
    }
}

/// An image's shape, format and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    /// Its dimensions.
    pub shape: Shape,
    /// Its texels.
    pub format: Format,
    /// Its width, its height and its slices: the depth, the layers or the faces. What the shape lacks is 1.
    pub size: [usize; 3],
    /// Its mip levels, the largest included.
    pub levels: usize,
}

impl Spec {
    /// An image of one level.
    pub const fn new(shape: Shape, format: Format, size: [usize; 3]) -> Self {
        Self { shape, format, size, levels: 1 }
    }

    /// A 2D image of one level.
    pub const fn d2(format: Format, width: usize, height: usize) -> Self {
        Self::new(Shape::D2, format, [width, height, 1])
    }

    /// A cube map, or an array of them.
    pub const fn cubes(format: Format, side: usize, count: usize) -> Self {
        Self::new(Shape::Cube, format, [side, side, count.saturating_mul(6)])
    }

    /// The same with that many mip levels.
    #[must_use]
    pub const fn with_levels(self, levels: usize) -> Self {
        Self { levels, ..self }
    }

    /// The size of a mip level. Layers and faces do not shrink.
    pub fn size_of(&self, level: usize) -> [usize; 3] {
        let shrunk = self.size.map(|side| side.unbounded_shr(level as u32).max(1));
        [shrunk[0], shrunk[1], if self.shape == Shape::D3 { shrunk[2] } else { self.size[2] }]
    }

    pub(super) fn check(&self, chip: &Chip) -> Result<(), Error> {
        let Self { shape, format, size: [width, height, slices], levels } = *self;
        if !chip.has_images {
            return Err(Error::NoImages(chip.name));
        }
        let sides = ["width", "height", "number of slices"].into_iter().zip(self.size).zip(shape.largest());
        for ((side, given), most) in sides {
            if !(1..=most).contains(&given) {
                return Err(Error::Size { side, given, most });
            }
        }
        if !format.fits(shape) {
            return Err(Error::Format { format, shape });
        }
        if shape == Shape::Cube && (width != height || !slices.is_multiple_of(6)) {
            return Err(Error::Cube);
        }
        let longest = width.max(height).max(if shape == Shape::D3 { slices } else { 1 });
        let most = if has_mipmaps(chip) && shape != Shape::Buffer { longest.ilog2() as usize + 1 } else { 1 };
        (1..=most).contains(&levels).ok_or(Error::Levels { given: levels, most })
    }
}
