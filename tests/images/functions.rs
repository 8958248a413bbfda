//! Every image function of OCKL against the model, on images of odd sizes, inside them and over their borders.

use std::fmt::Write;

use barecl::{
    Addressing, ChannelOrder, ChannelType, Filter, Format, Image, ImageSpec, Kernel, Pitches, Sampling, Shape,
};
use ockl::image::has_mipmaps;
use testkit::DeviceCode;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::model::{Model, RANGE, Texel, meet};
use crate::rig::{CLANG, Rig, on_each_chip};

const PROBES: usize = 96;

/// The suffix of each shape, its image, and the coordinates of its loads, its samples and its gradients.
const SHAPES: [(&str, Shape, [usize; 3], [&str; 3]); 10] = [
    ("1Db", Shape::Buffer, [37, 1, 1], ["p.at.x", "", ""]),
    ("1D", Shape::D1, [37, 1, 1], ["p.at.x", ".x", ".x"]),
    ("1Da", Shape::D1Array, [37, 1, 3], ["p.at.xz", ".xy", ".x"]),
    ("2D", Shape::D2, [37, 11, 1], ["p.at.xy", ".xy", ".xy"]),
    ("2Dd", Shape::D2, [67, 11, 1], ["p.at.xy", ".xy", ".xy"]),
    ("2Da", Shape::D2Array, [19, 7, 3], ["p.at", "", ".xy"]),
    ("2Dad", Shape::D2Array, [67, 7, 3], ["p.at", "", ".xy"]),
    ("3D", Shape::D3, [19, 7, 5], ["p.at", "", ""]),
    ("CM", Shape::Cube, [9, 9, 6], ["p.at.xy, p.at.z", "", ""]),
    ("CMa", Shape::Cube, [9, 9, 18], ["(int4)(p.at.xy, p.at.z / 6, 0), p.at.z % 6", "", ""]),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verb {
    Load,
    LoadLevel,
    Store,
    StoreLevel,
    Sample,
    SampleLevel,
    SampleGradients,
    Gather(usize),
    Query(usize),
}

struct Function {
    name: String,
    verb: Verb,
    spec: ImageSpec,
    /// The statement that calls it.
    call: String,
}

#[derive(Clone, Copy, Debug, Default, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
struct Probe {
    /// A texel, and then its level.
    at: [i32; 4],
    c: [f32; 4],
    gradients: [[f32; 4]; 2],
    texel: Texel,
    lod: [f32; 4],
}

/// Where AMD's library differs from its own manual, or from the specifications of graphics.
#[derive(Clone, Copy, PartialEq)]
enum Library {
    Ours,
    Amds,
}

fn functions(rig: &Rig) -> Vec<Function> {
    let mut all = Vec::new();
    for (suffix, shape, size, [at, c, slope]) in SHAPES {
        let is_depth = suffix.ends_with('d');
        let order = if is_depth { ChannelOrder::Depth } else { ChannelOrder::Rgba };
        let levels = if shape == Shape::Buffer || !has_mipmaps(rig.chip) { 1 } else { 4 };
        let spec = ImageSpec::new(shape, Format::new(order, ChannelType::Float), size).with_levels(levels);
        let mut add = |verb, stem: &str, arguments: &str| {
            let name = format!("__ockl_image_{stem}_{suffix}");
            let call = match verb {
                Verb::Store | Verb::StoreLevel => format!("{name}(i{arguments})"),
                Verb::Query(_) => format!("out->x = {name}(i)"),
                _ if is_depth => format!("out->x = {name}(i{arguments})"),
                _ => format!("*out = __builtin_convertvector({name}(i{arguments}), float4)"),
            };
            let needs_mipmaps = matches!(verb, Verb::SampleLevel | Verb::SampleGradients | Verb::Gather(_));
            if has_mipmaps(rig.chip) || !needs_mipmaps {
                all.push(Function { name, verb, spec, call });
            }
        };
        let forms: &[_] = match is_depth {
            true => &[("", "p.texel.x")],
            false => &[("", "p.texel"), ("h", "__builtin_convertvector(p.texel, half4)")],
        };
        for (h, texel) in forms {
            add(Verb::Load, &format!("load{h}"), &format!(", {at}"));
            add(Verb::Store, &format!("store{h}"), &format!(", {at}, {texel}"));
            if shape == Shape::Buffer {
                continue;
            }
            add(Verb::LoadLevel, &format!("load{h}_mip"), &format!(", {at}, p.at.w"));
            add(Verb::LoadLevel, &format!("load{h}_lod"), &format!(", {at}, p.at.w"));
            add(Verb::StoreLevel, &format!("store{h}_lod"), &format!(", {at}, p.at.w, {texel}"));
            add(Verb::Sample, &format!("sample{h}"), &format!(", s, p.c{c}"));
            add(Verb::SampleLevel, &format!("sample{h}_lod"), &format!(", s, p.c{c}, p.lod.x"));
            if shape != Shape::Cube {
                let arguments = format!(", s, p.c{c}, p.dx{slope}, p.dy{slope}");
                add(Verb::SampleGradients, &format!("sample{h}_grad"), &arguments);
            }
        }
        for (channel, letter) in "rgba".chars().enumerate().filter(|_| suffix == "2D") {
            add(Verb::Gather(channel), &format!("gather4{letter}"), ", s, p.c.xy");
        }
        // The first two are HSA's numbers for floats, and for depth or RGBA.
        for (query, is_there, answer) in [
            ("channel_data_type", true, 15),
            ("channel_order", true, if is_depth { 18 } else { 8 }),
            ("width", true, size[0]),
            ("height", size[1] > 1, size[1]),
            ("depth", shape == Shape::D3, size[2]),
            ("array_size", suffix.contains('a'), 3),
            ("num_mip_levels", shape != Shape::Buffer, levels),
        ] {
            if is_there {
                add(Verb::Query(answer), query, "");
            }
        }
    }
    all
}

fn source(functions: &[Function]) -> String {
    let mut source = String::from(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef struct { int4 at; float4 c, dx, dy, texel, lod; } Probe;
        kernel void k(read_write image2d_t image, sampler_t sampler, int function, global const Probe *probes,
                      global float4 *out) {
            constant uint *i = __builtin_astype(image, constant uint *), *s = __builtin_astype(sampler, constant uint *);
            Probe p = probes[get_global_id(0)];
            out += get_global_id(0);
            switch (function) {\n",
    );
    for (number, function) in functions.iter().enumerate() {
        writeln!(source, "case {number}: {}; break;", function.call).unwrap();
    }
    source + "}}"
}

/// The samplers to try a function with.
fn samplings(verb: Verb, library: Library) -> Vec<Sampling> {
    let mut all = Vec::new();
    // With `None` a kernel may not look outside.
    for addressing in Addressing::ALL.into_iter().filter(|&addressing| addressing != Addressing::None) {
        for filter in [Filter::Nearest, Filter::Linear] {
            let sampling = Sampling { is_normalized: true, addressing, filter, ..Sampling::default() };
            let others = match verb {
                Verb::Sample | Verb::Gather(_) => Sampling { is_normalized: false, ..sampling },
                Verb::SampleLevel | Verb::SampleGradients => {
                    Sampling { mip_filter: Some(Filter::Linear), lods: [0.25, 2.75], ..sampling }
                }
                _ => return vec![Sampling::default()],
            };
            // AMD's moves to a texel of the largest level first, which may lie in another of a smaller level.
            if (library, verb, filter) != (Library::Amds, Verb::SampleGradients, Filter::Nearest) {
                all.extend([sampling, others].into_iter().filter(|sampling| sampling.check().is_ok()));
            }
        }
    }
    all
}

fn probe(model: &Model, verb: Verb, sampling: &Sampling, random: &mut fastrand::Rng) -> Probe {
    let has_level = matches!(verb, Verb::LoadLevel | Verb::StoreLevel);
    let level = if has_level { random.usize(..model.spec.levels) } else { 0 };
    let (size, mut probe) = (model.spec.size_of(level), Probe::default());
    for (at, side) in probe.at.iter_mut().zip(size.map(|side| side as i32)) {
        *at = [0, side - 1, random.i32(0..side), random.i32(0..side)][random.usize(..4)];
    }
    // Only along x is a step outside the same for every shape. Loads there give zeros, and stores are dropped.
    probe.at[0] = [-1, size[0] as i32].get(random.usize(..12)).copied().unwrap_or(probe.at[0]);
    probe.at[3] = level as i32;
    probe.texel = model.random_texel(random);

    let mut between = |least: f32, most: f32| least + (most - least) * random.f32();
    let reach = if between(0.0, 1.0) < 0.3 { 1.5 } else { 0.1 };
    for (axis, side) in size.map(|side| side as f32).into_iter().enumerate().take(model.axes()) {
        probe.c[axis] = between(-reach, 1.0 + reach) * if sampling.is_normalized { 1.0 } else { side };
        for gradient in &mut probe.gradients {
            gradient[axis] = between(-2.0, 2.0).powi(3) / side;
        }
    }
    match model.spec.shape {
        Shape::Cube => {
            let last = (model.spec.size[2] / 6 - 1) as f32;
            probe.c = [between(-3.0, 3.0), between(-3.0, 3.0), between(-3.0, 3.0), between(-0.4, last + 0.4)];
        }
        Shape::D1Array | Shape::D2Array => probe.c[model.axes()] = between(-1.0, 4.0),
        _ => {}
    }
    probe.lod[0] = between(-0.5, 4.5);
    probe
}

/// What a function gives for a probe, which a store writes into the model. `None` if there is no one answer.
fn expect(
    model: &mut Model,
    function: &Function,
    library: Library,
    sampling: &Sampling,
    probe: &Probe,
) -> Option<Texel> {
    let Probe { at: [x, y, z, level], c, gradients, texel, lod: [lod, ..] } = *probe;
    let (at, level, is_amds) = ([x, y, z].map(i64::from), level as usize, library == Library::Amds);
    let is_sample = matches!(function.verb, Verb::Sample | Verb::SampleLevel);
    // AMD's divides by the signed major axis, and so turns the three negative faces by half a circle.
    if is_amds
        && is_sample
        && model.spec.shape == Shape::Cube
        && meet([c[0], c[1], c[2]].map(f64::from)).0 % 2 == 1
    {
        return None;
    }
    let answer = |number: usize| Some([number as f32, 0.0, 0.0, 0.0]);
    match function.verb {
        Verb::Load | Verb::LoadLevel => Some(model.load(level, at)),
        Verb::Store | Verb::StoreLevel => {
            if let Some(index) = model.index(level, at) {
                model.levels[level][index] = texel;
            }
            answer(0)
        }
        Verb::Sample => model.sample(sampling, c, 0.0),
        Verb::SampleLevel => model.sample(sampling, c, lod),
        Verb::SampleGradients => model.sample(sampling, c, model.lod_of(gradients)),
        Verb::Gather(channel) => model.gather(sampling, c, channel),
        // AMD's gives the last level, and counts faces.
        Verb::Query(levels) if is_amds && function.name.contains("num_mip_levels") => answer(levels - 1),
        Verb::Query(cubes) if is_amds && function.name.ends_with("array_size_CMa") => answer(6 * cubes),
        Verb::Query(number) => answer(number),
    }
}

fn upload(rig: &Rig, model: &Model) -> Image {
    let mut image = rig.queue.image(model.spec).unwrap();
    for level in 0..model.spec.levels {
        let area = image.level(level);
        rig.queue.write_image(&mut image, area, &model.stored(level), Pitches::default()).unwrap();
    }
    image
}

fn check(rig: &Rig, kernel: &Kernel, number: usize, function: &Function, library: Library) {
    let (queue, name, mut random) = (&rig.queue, &function.name, fastrand::Rng::with_seed(number as u64));
    let mut model = Model::random(function.spec, &mut random);
    let mut image = upload(rig, &model);
    let is_store = matches!(function.verb, Verb::Store | Verb::StoreLevel);
    for sampling in samplings(function.verb, library) {
        let mut probes: Vec<_> =
            (0..PROBES).map(|_| probe(&model, function.verb, &sampling, &mut random)).collect();
        if is_store {
            probes.sort_by_key(|probe| probe.at);
            probes.dedup_by_key(|probe| probe.at);
        }
        let (sampler, mut out) =
            (queue.sampler(sampling).unwrap(), queue.zeroed::<Texel>(probes.len()).unwrap());
        let arguments = (&mut image, &sampler, number as i32, &queue.upload(&probes).unwrap(), &mut out);
        // SAFETY: each work-item has a probe and a result, and the function suits the image.
        unsafe { queue.launch(kernel, probes.len(), arguments) }.unwrap();

        // Each weight may be off by half a step of 1/256, and a half has three bits behind the point here.
        let is_blend = sampling.filter == Filter::Linear && !matches!(function.verb, Verb::Gather(_));
        let weights =
            usize::from(is_blend) * model.axes() + usize::from(sampling.mip_filter == Some(Filter::Linear));
        let tolerance = weights as f32 * (RANGE / 512.0 + 1.0 / 16.0);
        let mut compared = 0;
        for (probe, result) in probes.iter().zip(queue.download(&out).unwrap()) {
            let Some(expected) = expect(&mut model, function, library, &sampling, probe) else { continue };
            let is_close = result.iter().zip(expected).all(|(got, wanted)| (got - wanted).abs() <= tolerance);
            assert!(is_close, "{name} gives {result:?}, not {expected:?}, for {probe:?} with {sampling:?}");
            compared += 1;
        }
        assert!(compared > probes.len() / 16, "{name}: only {compared} probes have one answer");
    }
    for level in (0..model.spec.levels).filter(|_| is_store) {
        let mut stored = vec![0f32; model.stored(level).len()];
        queue.read_image(&image, image.level(level), &mut stored, Pitches::default()).unwrap();
        assert!(stored == model.stored(level), "{name} leaves level {level} wrong");
    }
}

#[test]
fn every_function_agrees_with_the_model() {
    on_each_chip(|rig| {
        let functions = functions(rig);
        // The manual's 167, and `load_lod` for each of its 16 `load_mip`. gfx90a lacks 32.
        assert_eq!(functions.len(), 167 + 16 - if has_mipmaps(rig.chip) { 0 } else { 32 });
        let kernel = rig.kernel(&source(&functions));
        for (number, function) in functions.iter().enumerate() {
            check(rig, &kernel, number, function, Library::Ours);
        }
    });
}

#[test]
fn amds_library_reads_our_descriptors() {
    let Some(rocm) = testkit::rocm() else { return };
    on_each_chip(|rig| {
        let mut functions = functions(rig);
        // Release 6.3.3 reads the last level where it was before gfx12.
        let is_gfx12 = rig.chip.generation == gfx_chip::Generation::Gfx12;
        functions
            .retain(|Function { name, .. }| !name.contains(if is_gfx12 { "_mip_" } else { "load_mip_" }));
        functions.retain(|function| !function.name.contains("loadh_mip_"));
        let link = |name: &str| {
            let path = format!("{}/lib/amdgcn/bitcode/{name}.bc", rocm.display());
            ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", &path].map(String::from)
        };
        let code = DeviceCode::opencl(&format!("{}{}", ockl::HEADER, source(&functions)))
            .flags([link("ockl"), link(&rig.chip.name.replace("gfx", "oclc_isa_version_"))].concat());
        let kernel = rig.load(&code.build(rig.chip.name));
        for (number, function) in functions.iter().enumerate() {
            check(rig, &kernel, number, function, Library::Amds);
        }
    });
}

/// The hardware rounds a position to 1/256 of a texel.
#[test]
fn the_nearest_texel_reaches_to_its_edge_with_a_literal_sampler() {
    on_each_chip(|rig| {
        let kernel = rig.kernel(
            "constant sampler_t whole = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
            constant sampler_t unit = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
            kernel void k(image1d_t image, global uint4 *out) {
                int x = get_global_id(0);
                #ifdef cl_khr_mipmap_image
                #define AT_LEVEL , 0.0f
                #else
                #define AT_LEVEL
                #endif
                out[x] = (uint4)(read_imageui(image, whole, x + 0.9995f).x, read_imageui(image, whole, (float)x).x,
                                 read_imageui(image, unit, (x + 0.999f) / 41 AT_LEVEL).x, read_imageui(image, whole, x).x);
            }",
        );
        let spec =
            ImageSpec::new(Shape::D1, Format::new(ChannelOrder::R, ChannelType::Unsigned8), [41, 1, 1]);
        let image = rig.queue.upload_image(spec, &Vec::from_iter(1..=41u8)).unwrap();
        let mut out = rig.queue.zeroed::<[u32; 4]>(42).unwrap();
        // SAFETY: each work-item writes its own element.
        unsafe { rig.queue.launch(&kernel, 42, (&image, &mut out)) }.unwrap();
        let expected: Vec<_> = (1..=41).map(|texel| [texel; 4]).chain([[0, 0, 1, 0]]).collect();
        assert_eq!(rig.queue.download(&out).unwrap(), expected);
    });
}

#[test]
fn a_chip_without_the_instructions_says_so_in_the_build_log() {
    let read = "kernel void k(image2d_t i, sampler_t s, global float4 *p) { *p = read_imagef(i, s, p->xy); }";
    let gather =
        "kernel void k(constant uint *i, global float4 *p) { *p = __ockl_image_gather4r_2D(i, i, p->xy); }";
    for (target, source, options, message) in [
        ("gfx942", read, "", "this GPU has no image instructions"),
        ("gfx950", read, "-cl-std=CL3.0", "requires __opencl_c_images support"),
        ("gfx9-4-generic", gather, "", "this GPU has no image instructions"),
        ("gfx90a", gather, "", "this GPU has no instructions that gather"),
    ] {
        let log = CLANG.build_for(target, source.as_bytes(), options).expect_err(target).to_string();
        assert!(log.contains(message), "{target}: {log}");
    }
}
