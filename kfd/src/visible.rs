//! Which GPUs a value of `ROCR_VISIBLE_DEVICES` selects. The kernel knows nothing of it.

use core::fmt::Write;

use crate::MAX_GPUS;

/// The positions of the GPUs that `list` selects, in its order, given their
/// [`unique_id`](crate::Node::unique_id)s.
///
/// Commas separate the entries. Each is a position, or the start of a GPU's name: `GPU-` and its id in 16
/// hexadecimal digits. As in ROCr, the list ends before the first entry that names no single, new GPU.
pub fn select_visible(list: &str, unique_ids: &[u64]) -> heapless::Vec<usize, MAX_GPUS> {
    let mut selected = heapless::Vec::new();
    for entry in list.split(',').map(str::trim) {
        let position = by_name(entry, unique_ids).or_else(|| c_integer(entry));
        let new = position.filter(|position| *position < unique_ids.len() && !selected.contains(position));
        if new.is_none_or(|position| selected.push(position).is_err()) {
            break;
        }
    }
    selected
}

fn by_name(entry: &str, unique_ids: &[u64]) -> Option<usize> {
    let starts_name = |id: u64| {
        let mut name = heapless::String::<20>::new();
        write!(name, "GPU-{id:016x}").is_ok()
            && name.get(..entry.len()).is_some_and(|start| start.eq_ignore_ascii_case(entry))
    };
    // A GPU whose id is zero has no name.
    let mut matches = (0..unique_ids.len()).filter(|&at| unique_ids[at] != 0 && starts_name(unique_ids[at]));
    matches.next().filter(|_| entry.len() > "GPU-".len() && matches.next().is_none())
}

/// Decimal, or with C's prefixes for octal and hexadecimal.
fn c_integer(entry: &str) -> Option<usize> {
    let (digits, radix) = match entry.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&entry[2..], 16),
        [b'0', ..] => (entry, 8),
        _ => (entry, 10),
    };
    usize::from_str_radix(digits, radix).ok()
}
