//! OpenCL C's types of number.

use std::fmt::Display;
use std::io;
use std::str::FromStr;

use npyz::{AutoSerialize, Deserialize, NpyFile, WriteOptions, WriterBuilder};
use serde_json::Value;
use zerocopy::{FromBytes, Immutable, IntoBytes};

type Bytes = io::Result<Vec<u8>>;

/// A type, and what can be done with bytes that hold it.
pub struct Scalar {
    pub name: &'static str,
    pub size: usize,
    /// Appends a number that is given as text, and says whether that is one.
    pub parse: fn(&str, &mut Vec<u8>) -> bool,
    pub show: fn(&[u8]) -> Value,
    /// The numbers of a file, if it has this type.
    pub read_npy: fn(NpyFile<&[u8]>) -> Option<Bytes>,
    /// A file of these numbers in this shape.
    pub write_npy: fn(&[u8], &[u64]) -> Bytes,
}

pub const BYTE: &Scalar = &SCALARS[0];
pub const SCALARS: &[Scalar] = &[
    Scalar::of::<u8>("uchar"),
    Scalar::of::<i8>("char"),
    Scalar::of::<u16>("ushort"),
    Scalar::of::<i16>("short"),
    Scalar::of::<u32>("uint"),
    Scalar::of::<i32>("int"),
    Scalar::of::<u64>("ulong"),
    Scalar::of::<i64>("long"),
    Scalar::of::<npyz::half::f16>("half"),
    Scalar::of::<f32>("float"),
    Scalar::of::<f64>("double"),
];

fn numbers<T: FromBytes>(bytes: &[u8]) -> impl Iterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).filter_map(|number| T::read_from_bytes(number).ok())
}

impl Scalar {
    const fn of<T>(name: &'static str) -> Self
    where
        T: FromStr + Display + FromBytes + IntoBytes + Immutable + AutoSerialize + Deserialize,
    {
        Self {
            name,
            size: size_of::<T>(),
            parse: |text, bytes| {
                text.trim().parse::<T>().map(|number| bytes.extend(number.as_bytes())).is_ok()
            },
            show: |bytes| {
                let text = numbers::<T>(bytes).next().map(|number| number.to_string()).unwrap_or_default();
                // JSON has no infinity and no NaN, so those stay text.
                text.parse().map_or_else(|_| text.into(), Value::Number)
            },
            read_npy: |file| {
                let numbers = file.data::<T>().ok()?.collect::<io::Result<Vec<_>>>();
                Some(numbers.map(|numbers| numbers.as_bytes().into()))
            },
            write_npy: |bytes, shape| {
                let mut file = Vec::new();
                let mut writer =
                    WriteOptions::<T>::new().default_dtype().shape(shape).writer(&mut file).begin_nd()?;
                writer.extend(numbers::<T>(bytes)).and_then(|()| writer.finish())?;
                Ok(file)
            },
        }
    }

    /// The scalar of a type such as `uint` or `float4*`, and how many of them an element has room for.
    pub fn in_type(name: &str) -> Option<(&'static Self, usize)> {
        let name = name.trim_end_matches('*').replace("unsigned ", "u").replace("atomic_", "");
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let width = match &name[scalar.len()..] {
            "" => 1,
            "3" => 4,
            width => width.parse().ok().filter(|width| [2, 4, 8, 16].contains(width))?,
        };
        Some((SCALARS.iter().find(|known| known.name == scalar)?, width))
    }
}
