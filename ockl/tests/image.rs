//! Descriptors and layouts on every chip. `cli/tests/sim/images.rs` compares them with ROCr's.

use gfx_chip::Chip;
use ockl::image::{Addressing, Error, Filter, Format, Layout, Sampling, Shape, Spec, has_free_pitch};

fn chips() -> impl Iterator<Item = &'static Chip> {
    ["gfx900", "gfx90a", "gfx1010", "gfx1030", "gfx1100", "gfx1201"].into_iter().filter_map(Chip::by_name)
}

/// The largest of each shape, and odd ones with each number of levels.
fn layouts(chip: &Chip, format: Format) -> Vec<Layout> {
    let of_shape = |shape: Shape| {
        let odd = if shape == Shape::Cube { [67, 67, 12] } else { [67, 21, 5] };
        let size = std::array::from_fn(|axis| odd[axis].min(shape.largest()[axis]));
        let chains = (1..=7).map(move |levels| Spec::new(shape, format, size).with_levels(levels));
        chains.chain([Spec::new(shape, format, shape.largest())])
    };
    Shape::ALL.into_iter().flat_map(of_shape).filter_map(|spec| Layout::new(chip, spec).ok()).collect()
}

#[test]
fn a_descriptor_decodes_to_what_made_it() {
    for chip in chips() {
        let all: Vec<_> = Format::all().flat_map(|format| layouts(chip, format)).collect();
        assert!(all.len() > 1000, "{chip}: {}", all.len());
        for layout in all {
            let mut words = layout.descriptor(0x7fed_cba9_8700).unwrap();
            assert_eq!(Layout::decode(chip, &words), Some((layout, 0x7fed_cba9_8700)), "{chip}");
            words[7] |= 1;
            assert_eq!(Layout::decode(chip, &words), None);
        }
        let sampling = Sampling {
            is_normalized: true,
            addressing: Addressing::MirroredRepeat,
            filter: Filter::Linear,
            mip_filter: Some(Filter::Linear),
            lods: [0.5, 9.25],
        };
        for sampling in [sampling, Sampling { mip_filter: None, ..Sampling::default() }] {
            assert_eq!(Sampling::decode(chip, &sampling.descriptor(chip).unwrap()), Some(sampling));
        }
    }
}

#[test]
fn no_two_rows_of_a_mip_chain_share_a_byte() {
    for chip in chips() {
        for layout in layouts(chip, Format::RGBA8).iter().filter(|layout| layout.spec().size[0] == 67) {
            let mut rows = Vec::new();
            for level in 0..layout.spec().levels {
                let ([width, height, slices], place) = (layout.spec().size_of(level), layout.level(level));
                let start =
                    |row| place.offset + row / height * place.slice_pitch + row % height * place.row_pitch;
                rows.extend((0..height * slices).map(|row| [start(row), start(row) + 4 * width]));
            }
            rows.sort();
            assert!(
                rows.concat().is_sorted() && rows.last().unwrap()[1] <= layout.bytes(),
                "{chip}: {layout:?}"
            );
        }
    }
}

#[test]
fn a_pitch_or_an_address_that_the_descriptor_cannot_hold_is_refused() {
    for chip in chips() {
        let with_pitch = |pitch| Layout::with_pitch(chip, Spec::d2(Format::RGBA8, 100, 3), pitch);
        assert_eq!(with_pitch(1024).is_ok(), has_free_pitch(chip), "{chip}");
        for pitch in [256, 400, 1 << 20] {
            assert_eq!(with_pitch(pitch), Err(Error::Pitch(pitch)), "{chip}");
        }
        for address in [0x1080, 1 << 48] {
            assert_eq!(with_pitch(512).unwrap().descriptor(address), Err(Error::Address(address)));
        }
    }
    let without = Chip::by_name("gfx942").unwrap();
    assert_eq!(Layout::new(without, Spec::d2(Format::RGBA8, 1, 1)), Err(Error::NoImages("gfx942")));
}
