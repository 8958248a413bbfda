//! Our image and sampler descriptors are ROCr's, and our device library reads those that ROCr makes.

use std::collections::BTreeSet;

use cl_compiler::{Clang, Settings};
use gfx_chip::{Chip, Generation};
use ockl::image::{Addressing, ChannelOrder, Filter, Format, Layout, Sampling, Shape, Spec};

use crate::run::{rocr_program, sim};

/// By the numbers of HSA's geometries. The last two are for depth.
const SHAPES: [Shape; 8] = [
    Shape::D1,
    Shape::D2,
    Shape::D3,
    Shape::D1Array,
    Shape::D2Array,
    Shape::Buffer,
    Shape::D2,
    Shape::D2Array,
];
const ADDRESSING: [Addressing; 5] = [
    Addressing::None,
    Addressing::ClampToEdge,
    Addressing::ClampToBorder,
    Addressing::Repeat,
    Addressing::MirroredRepeat,
];

/// The numbers on each line that starts with `title`.
fn lines<'a>(text: &'a str, title: &'a str) -> impl Iterator<Item = Vec<usize>> {
    let numbers =
        |line: &str| line.split_whitespace().map(|word| usize::from_str_radix(word, 16).unwrap()).collect();
    text.lines().filter_map(move |line| line.strip_prefix(title)).map(numbers)
}

fn words(numbers: &[usize]) -> Vec<u32> {
    numbers.iter().map(|&word| word as u32).collect()
}

/// Gives ROCr's words our value wherever they differ for a reason.
fn explain(chip: &Chip, spec: &Spec, theirs: &mut [u32]) {
    if spec.shape == Shape::Buffer {
        // ROCr counts bytes. The manuals count records, which keeps a kernel inside the buffer.
        assert_eq!(theirs[2] as usize, spec.size[0] * spec.format.bytes());
        theirs[2] = spec.size[0] as u32;
        // ROCr puts the low bits of the texel's size into the index stride, which only swizzled buffers use.
        theirs[3] &= !(3 << 21);
    } else if chip.generation == Generation::Gfx9 && spec.shape.largest()[1] == 1 {
        // ROCr subtracts one from a height of zero. A 1D image does not use it.
        theirs[2] &= !(0x3fff << 14);
    } else if chip.generation == Generation::Gfx11
        && (spec.shape, spec.size) == (Shape::D3, Shape::D3.largest())
    {
        // Asked for a linear image, ROCr forbids all tiles but those of 256 KiB, which are new in gfx11.
        theirs[3] &= !(31 << 20);
    }
}

fn compare_images(chip: &Chip, text: &str) {
    let mut compared = BTreeSet::new();
    for line in lines(text, "image") {
        let [geometry, order, channel_type, width, height, slices, pitch, bytes, address] = line[..9] else {
            panic!()
        };
        let is_named =
            |format: &Format| (format.order as usize, format.channel_type as usize) == (order, channel_type);
        let spec =
            Spec::new(SHAPES[geometry], Format::all().find(is_named).unwrap(), [width, height, slices]);
        let layout = match spec.shape {
            Shape::D2 if pitch != 0 => Layout::with_pitch(chip, spec, pitch),
            _ => Layout::new(chip, spec),
        };
        let Ok(layout) = layout else {
            // ROCr has depth in every shape, and OpenCL only in two.
            assert!(
                spec.format.order == ChannelOrder::Depth && !spec.format.fits(spec.shape),
                "{chip}: {spec:?}"
            );
            continue;
        };
        let mut theirs = words(&line[9..]);
        explain(chip, &spec, &mut theirs);
        assert_eq!(layout.descriptor(address as u64).unwrap()[..11], theirs, "{chip}: {spec:?}");
        assert!(
            spec.shape == Shape::Buffer || layout.bytes() == bytes,
            "{chip}: {spec:?} takes {bytes} bytes"
        );
        compared.insert((geometry, order, channel_type));
    }
    assert!(compared.len() > 500, "{chip}: only {} pairs of shape and format", compared.len());
}

fn compare_samplers(chip: &Chip, text: &str) {
    let mut compared = 0;
    for line in lines(text, "sampler") {
        let sampling = Sampling {
            is_normalized: line[0] == 1,
            filter: [Filter::Nearest, Filter::Linear][line[1]],
            addressing: ADDRESSING[line[2]],
            // HSA has no mip levels.
            mip_filter: None,
            ..Sampling::default()
        };
        // OpenCL does not allow the others.
        if let Ok(ours) = sampling.descriptor(chip) {
            assert_eq!(ours[..4], words(&line[3..]), "{chip}: {sampling:?}");
            compared += 1;
        }
    }
    assert_eq!(compared, 16, "{chip}");
}

#[test]
fn descriptors_are_rocrs_and_our_kernels_read_rocrs() {
    let Some(rocm) = testkit::rocm() else { return };
    let clang = Clang::new(Settings { cache_directory: None, ..Settings::from_environment() });
    for chip in testkit::each_kind().into_iter().filter_map(Chip::by_name).filter(|chip| chip.has_images) {
        let source = include_bytes!("programs/images.cl");
        let kernels = clang.build_for(chip.name, source, "-cl-std=CL3.0").unwrap();
        let gpu = format!("{}+linux=6.12", chip.name);
        let run =
            sim(&gpu, &[&rocr_program(&rocm), &testkit::file(&kernels.binary), &"images"]).assert_right();
        // On gfx10.1 ROCr too has no wider pitch. On gfx11 it has no linear 3D image, as `explain` tells.
        let refused = match chip.generation {
            Generation::Gfx10_1 => BTreeSet::from([vec![1, 3]]),
            Generation::Gfx11 => BTreeSet::from([vec![2, 67]]),
            _ => BTreeSet::new(),
        };
        assert_eq!(BTreeSet::from_iter(lines(&run.stdout, "refused")), refused, "{chip}");
        compare_images(chip, &run.stdout);
        compare_samplers(chip, &run.stdout);
    }
}
