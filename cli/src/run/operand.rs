//! A kernel's arguments, from the words that stand for them.

use std::path::Path;

use codeobj::{Argument, ArgumentKind, Kernel};

use super::array::{Array, Element};
use super::scalar::{BYTE, Scalar};

pub enum Operand {
    Value(Vec<u8>),
    Buffer(Array),
    Null,
    /// Its bytes.
    Local(usize),
}

impl Operand {
    pub fn array(&self) -> Option<&Array> {
        if let Self::Buffer(array) = self { Some(array) } else { None }
    }
}

pub fn parse_all(kernel: &Kernel, words: &[String]) -> Result<Vec<Operand>, String> {
    let declarations: Vec<_> = kernel.arguments.iter().map(crate::inspect::declaration).collect();
    if words.len() != declarations.len() {
        let (name, list) = (kernel.name.escape_debug(), declarations.join(", "));
        return Err(format!(
            "{name}({}) takes {} arguments, and {} were given",
            list.escape_debug(),
            declarations.len(),
            words.len()
        ));
    }
    let parse_one = |(index, (parameter, word)): (usize, (&Argument, &String))| {
        parse(parameter, word).map_err(|problem| {
            format!("argument {index} ({}): {problem}", declarations[index].escape_debug())
        })
    };
    kernel.arguments.iter().zip(words).enumerate().map(parse_one).collect()
}

/// The place of the buffer that has this name or number.
pub fn find_buffer(kernel: &Kernel, operands: &[Operand], name: &str) -> Result<usize, String> {
    let place = kernel.arguments.iter().position(|parameter| parameter.name.as_deref() == Some(name));
    let place = place.or(name.parse().ok()).filter(|&at| operands.get(at).and_then(Operand::array).is_some());
    place.ok_or_else(|| format!("{name:?} is not the name or the number of a buffer among the arguments"))
}

fn parse(parameter: &Argument, word: &str) -> Result<Operand, String> {
    let stated = word.split_once(':').and_then(|(name, rest)| Some((Scalar::in_type(name)?, rest)));
    let declared = || Scalar::in_type(parameter.type_name.as_deref()?);
    let (element, word) =
        (stated.map(|(element, _)| element).or_else(declared), stated.map_or(word, |(_, rest)| rest));
    Ok(match parameter.kind {
        ArgumentKind::GlobalBuffer if word == "null" => Operand::Null,
        ArgumentKind::GlobalBuffer => Operand::Buffer(contents(word, element)?),
        ArgumentKind::DynamicSharedPointer => Operand::Local(bytes_for(word, element.unwrap_or((BYTE, 1)))?),
        ArgumentKind::ByValue => {
            let mut array = contents(word, element)?;
            // A vector of three has the size of four.
            if array.len() == 3 && parameter.type_name.as_ref().is_some_and(|name| name.ends_with('3')) {
                array.bytes.resize(4 * array.scalar.size, 0);
            }
            Operand::Value(array.bytes)
        }
        _ => return Err("only values, buffers and local memory can be given here".into()),
    })
}

fn contents(word: &str, element: Option<Element>) -> Result<Array, String> {
    if let Some(path) = word.strip_prefix('@') {
        return Array::load(Path::new(path), element);
    }
    let element @ (scalar, _) = element.ok_or_else(|| format!("say its type, as in float:{word}"))?;
    let mut bytes = Vec::new();
    let append = |bytes: &mut Vec<u8>, text: &str| match (scalar.parse)(text, bytes) {
        true => Ok(()),
        false => Err(format!("{text:?} is no {}; a file's name starts with @", scalar.name)),
    };
    match word.split_once(':') {
        Some((kind @ ("zeros" | "range"), count)) => {
            let len = bytes_for(count, element)?;
            bytes.try_reserve_exact(len).map_err(|_| format!("there is no memory for {len} bytes"))?;
            if kind == "range" {
                (0..len / scalar.size).try_for_each(|number| append(&mut bytes, &number.to_string()))?;
            }
            bytes.resize(len, 0);
        }
        _ => word.split(',').try_for_each(|text| append(&mut bytes, text))?,
    }
    Ok(Array::new(element, bytes))
}

fn bytes_for(count: &str, (scalar, width): Element) -> Result<usize, String> {
    let bytes = count.parse::<usize>().ok().and_then(|count| count.checked_mul(scalar.size * width));
    bytes.ok_or_else(|| format!("{count:?} is no number of elements"))
}
