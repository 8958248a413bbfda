//! The library's own kernels, which copy and fill. `device/transfer.cl` is their source.

#[cfg(feature = "images")]
use crate::boxes::{Placement, Region};
use crate::trace::Record;
use crate::{Event, Grid, Kernel, Program, Queue, Result, View, ViewMut};

/// A bundle for every chip. Its entries are so alike that they deflate to the size of one.
const CODE: &[u8] = include_bytes!("../device/transfer.hsaco.deflate");

/// As in the source.
const GROUP_SIZE: usize = 256;
const PIECE_BYTES: usize = 16;
/// Enough groups to fill a compute unit with waves. Beyond that, work-items loop.
const GROUPS_PER_CU: usize = 4;
/// With a longer period, a fill's stride would not fit in 32 bits.
pub(crate) const MAX_PATTERN_BYTES: usize = 64 << 20;

pub(crate) struct Builtins {
    copy: Kernel,
    fill: Kernel,
    #[cfg(feature = "images")]
    copy_box: Kernel,
}

/// What a profile shows in place of a built-in kernel.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub subject: u32,
    pub bytes: usize,
}

impl Transfer {
    fn between(to: &ViewMut<u8>, from: &View<u8>, bytes: usize) -> Option<Self> {
        let subject = match (from.resource.is_on_host(), to.0.resource.is_on_host()) {
            (true, false) => Record::UPLOAD,
            (false, true) => Record::DOWNLOAD,
            _ => Record::COPY,
        };
        Some(Self { subject, bytes })
    }
}

impl Queue {
    /// Copies between views of one length that do not overlap.
    pub(crate) fn copy_bytes(&self, to: ViewMut<u8>, from: View<u8>) -> Result<Event> {
        let len = from.len();
        assert_eq!(to.0.len(), len);
        let items = self.items_for(len);
        let transfer = Transfer::between(&to, &from, len);
        let arguments = (to, from, len as u64, (items * PIECE_BYTES) as u32);
        // SAFETY: the kernel touches the first `len` bytes of each view.
        unsafe {
            self.launch_as(
                transfer,
                &self.builtins()?.copy,
                Grid::new([items]).group([GROUP_SIZE]),
                arguments,
            )
        }
    }

    /// Copies between boxes that lie within their views, and do not overlap.
    #[cfg(feature = "images")]
    pub(crate) fn copy_box(
        &self,
        to: ViewMut<u8>,
        to_place: Placement,
        from: View<u8>,
        from_place: Placement,
        region: Region,
    ) -> Result<Event> {
        let [to, from] = [(to.0, to_place), (from, from_place)].map(|(view, place)| {
            view.part(place.offset, place.end(region).expect("the box lies in its view") - place.offset)
        });
        let [width, rows, slices] = region;
        if rows * slices == 1 {
            return self.copy_bytes(ViewMut(to), from);
        }
        let pieces = width.div_ceil(PIECE_BYTES);
        let group_width = pieces.next_power_of_two().min(GROUP_SIZE);
        let group = [group_width, GROUP_SIZE / group_width, 1];
        let most_groups = self.device().chip().max_groups_in_y_and_z as usize;
        if let Some(axis) = (1..3).find(|&axis| region[axis].div_ceil(group[axis]) > most_groups) {
            let half = |skipped: usize, count: usize| {
                let [to_place, from_place] = [to_place, from_place].map(|place| {
                    let pitch = if axis == 1 { place.row_pitch } else { place.slice_pitch };
                    Placement { offset: skipped * pitch, ..place }
                });
                let mut region = region;
                region[axis] = count;
                self.copy_box(ViewMut(to), to_place, from, from_place, region)
            };
            let first = region[axis] / 2;
            return half(0, first).and_then(|_| half(first, region[axis] - first));
        }
        let grid = Grid::new([pieces, rows, slices]).group(group);
        let arguments = (
            ViewMut(to),
            to_place.row_pitch,
            to_place.slice_pitch,
            from,
            from_place.row_pitch,
            from_place.slice_pitch,
            width,
            group_width.ilog2(),
        );
        let transfer = Transfer::between(&ViewMut(to), &from, width * rows * slices);
        // SAFETY: the kernel touches only the two boxes.
        unsafe { self.launch_as(transfer, &self.builtins()?.copy_box, grid, arguments) }
    }

    /// Repeats `pattern`, which has at most [`MAX_PATTERN_BYTES`], over `to`.
    pub(crate) fn fill_bytes(&self, to: ViewMut<u8>, pattern: &[u8]) -> Result<Event> {
        let pattern = if pattern.is_empty() { &[0] } else { pattern };
        let (len, period) = (to.0.len(), pattern.len());
        let staged_len = period + PIECE_BYTES - 1;
        let staged = self.stage(staged_len, |bytes| {
            bytes.iter_mut().zip(pattern.iter().cycle()).for_each(|(to, from)| *to = *from);
            Ok(())
        })?;
        // The fewest pieces that make a whole number of periods.
        let pieces_per_cycle = period >> period.trailing_zeros().min(PIECE_BYTES.trailing_zeros());
        let items = self.items_for(len).next_multiple_of(pieces_per_cycle);
        let tail_phase = (len - len % PIECE_BYTES) % period;
        let pattern = View::<u8>::new(&staged, 0, staged_len);
        let arguments =
            (to, pattern, len as u64, (items * PIECE_BYTES) as u32, period as u32, tail_phase as u32);
        let transfer = Some(Transfer { subject: Record::FILL, bytes: len });
        // SAFETY: the kernel writes the first `len` bytes of `to`, and reads at most a piece past the period.
        unsafe {
            self.launch_as(
                transfer,
                &self.builtins()?.fill,
                Grid::new([items]).group([GROUP_SIZE]),
                arguments,
            )
        }
    }

    /// One work-item for each piece, up to what the GPU runs at once, and enough for the bytes of a short piece.
    fn items_for(&self, len: usize) -> usize {
        let most = self.device().node().compute_units as usize * GROUPS_PER_CU * GROUP_SIZE;
        (len / PIECE_BYTES).min(most).max(PIECE_BYTES)
    }

    fn builtins(&self) -> Result<&'static Builtins> {
        let context = self.engine.context;
        context.check()?;
        context.builtins.get_or_make(|| {
            let code =
                miniz_oxide::inflate::decompress_to_vec(CODE).expect("a test checks the committed file");
            let program = Program::load_on_host(&Queue::on(context.engine_for_errand()?), &code)?;
            Ok(Builtins {
                copy: program.kernel("copy")?,
                fill: program.kernel("fill")?,
                #[cfg(feature = "images")]
                copy_box: program.kernel("copy_box")?,
            })
        })
    }
}
