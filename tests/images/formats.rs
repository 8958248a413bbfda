//! Texel formats: the bytes that OpenCL specifies, the host's packing and the texture unit's must agree.

use barecl::{ChannelOrder::*, ChannelType::*, Color, Format, ImageSpec, Shape};

use crate::rig::{Rig, on_each_chip};

/// Copies the bits of texel 0 to `p[0]`, and with `writes`, those of `p[1]` to texel 1.
const SOURCE: &str = "
    kernel void k(read_write IMAGE image, int writes, global uint4 *p) {
        p[0] = read_imageui(image, AT(0));
        if (writes) write_imageui(image, AT(1), p[1]);
    }";

/// For each kind of colour: values that every format of that kind holds closely, or saturates.
fn color_for(format: Format) -> [u32; 4] {
    match format.color_of([0; 4]) {
        Color::Float(_) => [0.2, 0.4, 0.8, 2.0 / 3.0].map(f32::to_bits),
        Color::Signed(_) => [-100, 7, 90, -3].map(i32::cast_unsigned),
        Color::Unsigned(_) => [200, 7, 90, 3],
    }
}

/// What a kernel reads where `color` was written, by the table of channel orders in OpenCL C's specification.
fn as_read(format: Format, [r, g, b, a]: [u32; 4]) -> [u32; 4] {
    let one = if matches!(format.color_of([0; 4]), Color::Float(_)) { 1f32.to_bits() } else { 1 };
    match format.order {
        R => [r, 0, 0, one],
        A => [0, 0, 0, a],
        Rg => [r, g, 0, one],
        Ra => [r, 0, 0, a],
        Rgb => [r, g, b, one],
        Rgba | Bgra | Argb | Abgr | Srgba | Sbgra => [r, g, b, a],
        Intensity => [r; 4],
        Luminance => [r, r, r, one],
        Depth => [r, 0, 0, 0],
    }
}

fn check_all(rig: &Rig, shape: Shape, definitions: &str) {
    let (queue, kernel) = (&rig.queue, rig.kernel(&format!("{definitions}{SOURCE}")));
    for format in Format::all().filter(|format| format.fits(shape)) {
        let (color, mut image) =
            (color_for(format), queue.image(ImageSpec::new(shape, format, [3, 1, 1])).unwrap());
        let first = barecl::Area { size: [1; 3], ..image.level(0) };
        queue.fill_image(&mut image, first, format.color_of(color)).unwrap();
        let mut words = queue.upload(&[[0; 4], color]).unwrap();
        // SAFETY: the kernel uses two elements, and an image of its shape.
        unsafe { queue.launch(&kernel, 1, (&mut image, i32::from(format.is_writable()), &mut words)) }
            .unwrap();

        let (read, expected) = (queue.download(&words).unwrap()[0], as_read(format, color));
        let step = match format.channel_type {
            Unorm555 | Unorm565 => 1.0 / 31.0,
            Snorm8 | Unorm8 => 1.0 / 127.0,
            Snorm16 | Unorm16 | Half | Unorm101010 | Unorm1010102 => 1.0 / 1023.0,
            _ => 0.0,
        };
        let is_close =
            |(a, b): (&u32, u32)| *a == b || (f32::from_bits(*a) - f32::from_bits(b)).abs() < step / 2.0;
        assert!(read.iter().zip(expected).all(is_close), "{format:?} reads as {read:x?}, not {expected:x?}");

        let (texel, zeros) = (format.pack(format.color_of(color)).unwrap(), vec![0; format.bytes()]);
        let expected = [&texel[..], if format.is_writable() { &texel } else { &zeros }, &zeros].concat();
        assert_eq!(queue.download_image::<u8>(&image).unwrap(), expected, "{format:?}");
    }
}

#[test]
fn every_format_is_read_and_written_as_the_host_packs_it() {
    on_each_chip(|rig| {
        check_all(rig, Shape::D2, "#define IMAGE image2d_t\n#define AT(x) (int2)(x, 0)\n");
        check_all(rig, Shape::Buffer, "#define IMAGE image1d_buffer_t\n#define AT(x) x\n");
    });
}

#[test]
fn the_host_packs_texels_as_opencl_specifies() {
    let color = Color::Float([1.0, 0.5, 0.0, 0.25]);
    for (order, channel_type, color, bytes) in [
        (Rgba, Unorm8, color, &[255, 128, 0, 64][..]),
        (Bgra, Unorm8, color, &[0, 128, 255, 64]),
        (Argb, Unorm8, color, &[64, 255, 128, 0]),
        (Abgr, Snorm8, color, &[32, 0, 64, 127]),
        (Sbgra, Unorm8, color, &[0, 188, 255, 64]),
        (Ra, Half, color, &[0, 0x3c, 0, 0x34]),
        (Rgb, Unorm565, color, &(31_u16 << 11 | 32 << 5).to_le_bytes()),
        (Rgb, Unorm555, color, &(31_u16 << 10 | 16 << 5).to_le_bytes()),
        (Rgb, Unorm101010, color, &(1023_u32 << 20 | 512 << 10).to_le_bytes()),
        (Rgba, Unorm1010102, color, &(1023_u32 << 22 | 512 << 12 | 1).to_le_bytes()),
        (Rg, Unorm8, Color::Float([f32::NAN, 7.0, 0.0, 0.0]), &[0, 255]),
        (Rg, Signed8, Color::Signed([-300, 300, 0, 0]), &[128, 127]),
        (A, Unsigned16, Color::Unsigned([0, 0, 0, 70_000]), &[255, 255]),
    ] {
        assert_eq!(
            Format::new(order, channel_type).pack(color).unwrap(),
            bytes,
            "{order:?} {channel_type:?}"
        );
    }
}
