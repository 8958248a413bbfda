//! Moving texels, and what the Rust API refuses.

use std::assert_matches;

use barecl::{
    Addressing, Area, ChannelOrder, ChannelType, Color, Error, Format, ImageError, ImageSpec, Pitches,
    Sampling, Shape,
};

use crate::rig::{on, on_each_chip};

const WORDS: Format = Format::new(ChannelOrder::R, ChannelType::Unsigned32);

#[test]
fn areas_are_written_copied_filled_and_read_with_pitches() {
    on_each_chip(|rig| {
        let (queue, spec) = (&rig.queue, ImageSpec::new(Shape::D3, WORDS, [67, 5, 4]));
        let (mut first, mut second) = (queue.image(spec).unwrap(), queue.image(spec).unwrap());
        let area = |origin| Area { level: 0, origin, size: [33, 3, 2] };
        let (numbers, gaps) = (Vec::from_iter(1..=400u32), Pitches { row: 40 * 4, slice: 200 * 4 });

        queue.write_image(&mut first, area([34, 2, 1]), &numbers, gaps).unwrap();
        let whole = second.level(0);
        queue.fill_image(&mut second, whole, Color::Unsigned([7; 4])).unwrap();
        queue.copy_image(&mut second, area([1, 0, 2]), &first, area([34, 2, 1])).unwrap();
        let expected = (0..67 * 5 * 4).map(|n| match [n % 67, n / 67 % 5, n / 335] {
            [x @ 1..34, y @ 0..3, z @ 2..4] => x + 40 * y + 200 * (z - 2),
            _ => 7,
        });
        assert_eq!(queue.download_image::<u32>(&second).unwrap(), Vec::from_iter(expected));

        let (mut buffer, mut read) = (queue.zeroed::<u32>(400).unwrap(), vec![0u32; 400]);
        queue.copy_from_image(&mut buffer, gaps, &second, area([1, 0, 2])).unwrap();
        queue.copy_to_image(&mut first, area([0; 3]), &buffer, gaps).unwrap();
        queue.read_image(&first, area([0; 3]), &mut read, gaps).unwrap();
        let expected = (0..400).map(|n| if n % 40 < 33 && n % 200 < 120 { n + 1 } else { 0 });
        assert_eq!(read, Vec::from_iter(expected));
    });
}

#[test]
fn the_last_texel_of_the_longest_sides_is_reached() {
    on_each_chip(|rig| {
        let kernel = rig.kernel(
            "kernel void k(write_only image2d_array_t i) {
                write_imageui(i, (int4)(get_image_dim(i), get_image_array_size(i), 1) - 1, 9);
            }",
        );
        for size in [[16384, 2, 1], [1, 16384, 2], [1, 1, 8192]] {
            let mut image = rig.queue.image(ImageSpec::new(Shape::D2Array, WORDS, size)).unwrap();
            // SAFETY: the image has the kernel's shape.
            unsafe { rig.queue.launch(&kernel, 1, (&mut image,)) }.unwrap();
            let texels = rig.queue.download_image::<u32>(&image).unwrap();
            assert_eq!((texels.last(), texels.iter().sum()), (Some(&9), 9), "{size:?}");
        }
    });
}

#[test]
fn what_cannot_be_is_refused_with_its_cause() {
    on("gfx1100", |rig| {
        let (queue, srgb) = (&rig.queue, Format::new(ChannelOrder::Srgba, ChannelType::Unorm8));
        for (spec, message) in [
            (ImageSpec::d2(WORDS, 16385, 1), "the image's width is 16385, and must be from 1 to 16384"),
            (ImageSpec::d2(WORDS, 1, 0), "the image's height is 0,"),
            (ImageSpec::new(Shape::D3, WORDS, [1, 1, 8193]), "slices is 8193,"),
            (ImageSpec::cubes(WORDS, 4, usize::MAX), "and must be from 1 to 8192"),
            (ImageSpec::new(Shape::Cube, WORDS, [4, 5, 6]), "square faces"),
            (ImageSpec::d2(WORDS, 15, 2).with_levels(5), "from 1 to 4"),
            (ImageSpec::new(Shape::Buffer, srgb, [4, 1, 1]), "the hardware has no Buffer image of"),
            (ImageSpec::new(Shape::D3, WORDS, [16384, 16384, 8192]), "memory"),
        ] {
            let refusal = queue.image(spec).unwrap_err().to_string();
            assert!(refusal.contains(message), "{refusal}");
        }
        let cause = |error| match error {
            Error::Image(cause) => cause,
            other => panic!("{other}"),
        };
        let repeating = Sampling { addressing: Addressing::Repeat, ..Sampling::default() };
        assert_eq!(cause(queue.sampler(repeating).unwrap_err()), ImageError::Repeat);

        let mut image = queue.image(ImageSpec::d2(WORDS, 4, 4)).unwrap();
        let (whole, packed) = (image.level(0), Pitches::default());
        for area in [
            image.level(1),
            Area { origin: [1, 0, 0], ..whole },
            Area { origin: [0, usize::MAX, 0], ..whole },
        ] {
            assert_eq!(
                cause(queue.write_image(&mut image, area, &[0u32; 16], packed).unwrap_err()),
                ImageError::Area
            );
        }
        let narrow = Pitches { row: 12, slice: 0 };
        assert_eq!(
            cause(queue.read_image(&image, whole, &mut [0u32; 16], narrow).unwrap_err()),
            ImageError::Overlap
        );
        assert_eq!(
            cause(queue.fill_image(&mut image, whole, Color::Float([0.0; 4])).unwrap_err()),
            ImageError::Color
        );
        assert_matches!(
            queue.read_image(&image, whole, &mut [0u32; 15], packed),
            Err(Error::OutOfBounds { .. })
        );
        assert!(queue.download_image::<[u8; 3]>(&image).is_err());
    });
}
