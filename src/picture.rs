//! Picture files, as pixels that a buffer or an image takes.

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::error::{ParameterError, ParameterErrorKind};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbaImage};

/// A picture with eight bits each of red, green, blue and alpha.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// The rows, from the top.
    pub pixels: Vec<[u8; 4]>,
}

/// Why a picture was not read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct PictureError {
    path: PathBuf,
    cause: ImageError,
}

impl Picture {
    /// Reads a PNG, JPEG or BMP file of up to 512 MiB of pixels, and turns it upright.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, PictureError> {
        at(path.as_ref(), |path| {
            let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
            image::Limits::default().reserve(decoder.total_bytes())?;
            let orientation = decoder.orientation()?;
            let mut image = DynamicImage::from_decoder(decoder)?;
            image.apply_orientation(orientation);
            let (width, height) = (image.width() as usize, image.height() as usize);
            Ok(Self { width, height, pixels: image.into_rgba8().as_chunks().0.into() })
        })
    }

    /// Writes the format that the path's extension names. JPEG has no alpha.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), PictureError> {
        at(path.as_ref(), |path| {
            let mismatch = ParameterError::from_kind(ParameterErrorKind::DimensionMismatch);
            let image = self.to_image().ok_or(ImageError::Parameter(mismatch))?;
            // Encoding first leaves an older file whole if it fails.
            let mut file = Cursor::new(Vec::new());
            DynamicImage::from(image).write_to(&mut file, ImageFormat::from_path(path)?)?;
            Ok(fs::write(path, file.into_inner())?)
        })
    }

    fn to_image(&self) -> Option<RgbaImage> {
        self.width.checked_mul(self.height).filter(|&count| count == self.pixels.len())?;
        RgbaImage::from_raw(self.width.try_into().ok()?, self.height.try_into().ok()?, self.pixels.concat())
    }
}

fn at<T>(path: &Path, work: impl FnOnce(&Path) -> Result<T, ImageError>) -> Result<T, PictureError> {
    work(path).map_err(|cause| PictureError { path: path.into(), cause })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_is_read_back_whatever_the_file_is_called() {
        let folder = tempfile::tempdir().unwrap();
        // JPEG keeps brightness better than hue.
        let pixels = (0..15).map(|i| [100 + i, 50 + i, 200 + i, 255]).collect();
        let picture = Picture { width: 5, height: 3, pixels };
        for (name, tolerance) in [("a.png", 0), ("a.BMP", 0), ("a.jpeg", 6)] {
            picture.save(folder.path().join(name)).unwrap();
            fs::rename(folder.path().join(name), folder.path().join("misnamed.png")).unwrap();
            let read = Picture::open(folder.path().join("misnamed.png")).unwrap();
            assert_eq!((read.width, read.height), (5, 3));
            let mut pairs = read.pixels.as_flattened().iter().zip(picture.pixels.as_flattened());
            assert!(pairs.all(|(read, written)| read.abs_diff(*written) <= tolerance), "{name}: {read:?}");
        }
    }

    #[test]
    fn a_failure_names_the_file_and_leaves_it_whole() {
        let file = tempfile::NamedTempFile::with_suffix(".png").unwrap();
        fs::write(&file, "text").unwrap();
        let short = Picture { width: 2, height: 2, pixels: vec![[0; 4]] };
        for error in [Picture::open(&file).unwrap_err(), short.save(&file).unwrap_err()] {
            assert!(error.to_string().starts_with(file.path().to_str().unwrap()), "{error}");
        }
        assert_eq!(fs::read(&file).unwrap(), b"text");
    }
}
