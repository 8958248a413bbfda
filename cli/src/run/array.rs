//! A buffer's contents, and the files that hold them.

use std::io::Write;
use std::path::Path;
use std::{fs, io};

use npyz::{NpyFile, Order};
use serde_json::Value;

use super::scalar::{BYTE, SCALARS, Scalar};

/// A scalar, and how many of them make an element.
pub type Element = (&'static Scalar, usize);

pub struct Array {
    pub scalar: &'static Scalar,
    width: usize,
    /// That of the `.npy` file that it came from.
    shape: Option<Vec<u64>>,
    pub bytes: Vec<u8>,
}

fn is_npy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

impl Array {
    pub fn new((scalar, width): Element, bytes: Vec<u8>) -> Self {
        Self { scalar, width, shape: None, bytes }
    }

    pub fn with_bytes(&self, bytes: Vec<u8>) -> Self {
        Self { shape: self.shape.clone(), bytes, ..*self }
    }

    /// How many numbers it has.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.scalar.size
    }

    pub fn elements(&self) -> usize {
        self.len() / self.width
    }

    pub fn numbers(&self) -> impl Iterator<Item = Value> {
        self.bytes.chunks_exact(self.scalar.size).map(self.scalar.show)
    }

    pub fn load(path: &Path, element: Option<Element>) -> Result<Self, String> {
        let load = || {
            let bytes = fs::read(path)?;
            if is_npy(path) {
                return Self::from_npy(&bytes, element);
            }
            let array = Self::new(element.unwrap_or((BYTE, 1)), bytes);
            let Scalar { name, size, .. } = array.scalar;
            match array.bytes.len() % size {
                0 => Ok(array),
                _ => Err(io::Error::other(format!("its size is no multiple of a {name}'s {size} bytes"))),
            }
        };
        load().map_err(|error| format!("{}: {error}", path.display()))
    }

    fn from_npy(bytes: &[u8], element: Option<Element>) -> io::Result<Self> {
        let file = NpyFile::new(bytes)?;
        let (shape, order, dtype) = (file.shape().to_vec(), file.order(), file.dtype().descr());
        let count = shape.iter().try_fold(1u64, |count, &side| count.checked_mul(side));
        if count.is_none_or(|count| count > bytes.len() as u64) {
            return Err(io::Error::other(format!("it is too short for its shape, {shape:?}")));
        }
        let read = |scalar: &'static Scalar| Some((scalar, (scalar.read_npy)(NpyFile::new(bytes).ok()?)?));
        let found = element.map_or_else(|| SCALARS.iter().find_map(read), |(scalar, _)| read(scalar));
        let wanted = element.map_or("a type of number", |(scalar, _)| scalar.name);
        let (scalar, bytes) = found
            .ok_or_else(|| io::Error::other(format!("it holds {dtype}, and the kernel takes {wanted}")))?;
        let bytes = if order == Order::Fortran { in_c_order(&bytes?, scalar.size, &shape) } else { bytes? };
        Ok(Self { scalar, width: element.map_or(1, |(_, width)| width), shape: Some(shape), bytes })
    }

    /// A file that is there stays whole if this fails.
    pub fn save(&self, path: &Path) -> Result<(), String> {
        let save = || {
            let flat = [self.len() as u64];
            let npy = is_npy(path)
                .then(|| (self.scalar.write_npy)(&self.bytes, self.shape.as_deref().unwrap_or(&flat)));
            let npy = npy.transpose()?;
            let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
            file.write_all(npy.as_deref().unwrap_or(&self.bytes)).and_then(|()| file.commit())
        };
        save().map_err(|error| format!("cannot write {}: {error}", path.display()))
    }
}

/// The same array with its last index running fastest, and not its first.
fn in_c_order(bytes: &[u8], size: usize, shape: &[u64]) -> Vec<u8> {
    let source = |mut place: u64| {
        shape.iter().rev().fold(0, |source, &side| {
            let index = place % side;
            place /= side;
            source * side + index
        })
    };
    (0..(bytes.len() / size) as u64)
        .flat_map(|place| &bytes[source(place) as usize * size..][..size])
        .copied()
        .collect()
}
