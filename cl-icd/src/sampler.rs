//! Samplers.

use std::sync::Arc;

use cl_core::{Addressing, Filter, Sampling, opencl};
use opencl_sys::*;

use crate::abi::{Answer, In, Out};
use crate::context::Context;
use crate::handle::{Handle, Held, Kind};
use crate::image_format::Names;
use crate::status::{Result, created, require, status};

const ADDRESSING: Names<Addressing> = Names(&[
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::ClampToBorder),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
]);
const FILTERS: Names<Filter> =
    Names(&[(CL_FILTER_NEAREST, Filter::Nearest), (CL_FILTER_LINEAR, Filter::Linear)]);
const BOOLS: Names<bool> = Names(&[(CL_FALSE, false), (CL_TRUE, true)]);

pub struct Sampler {
    pub core: Arc<opencl::Sampler>,
    pub context: Held<Context>,
    properties: Vec<cl_sampler_properties>,
}

impl Kind for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;
}

fn sampling_of(pairs: &[[cl_sampler_properties; 2]]) -> Option<Sampling> {
    let mut sampling = Sampling {
        is_normalized: true,
        addressing: Addressing::ClampToBorder,
        lods: [0.0, f32::MAX],
        ..Sampling::default()
    };
    for (index, &[name, value]) in pairs.iter().enumerate() {
        if pairs[..index].iter().any(|earlier| earlier[0] == name) {
            return None;
        }
        // The levels of detail are the bits of a float.
        let value = u32::try_from(value).ok()?;
        match name.try_into().ok()? {
            CL_SAMPLER_NORMALIZED_COORDS => sampling.is_normalized = BOOLS.get(value)?,
            CL_SAMPLER_ADDRESSING_MODE => sampling.addressing = ADDRESSING.get(value)?,
            CL_SAMPLER_FILTER_MODE => sampling.filter = FILTERS.get(value)?,
            CL_SAMPLER_MIP_FILTER_MODE => sampling.mip_filter = Some(FILTERS.get(value)?),
            CL_SAMPLER_LOD_MIN => sampling.lods[0] = f32::from_bits(value),
            CL_SAMPLER_LOD_MAX => sampling.lods[1] = f32::from_bits(value),
            _ => return None,
        }
    }
    Some(sampling)
}

fn new(
    context: Handle<Context>,
    pairs: &[[cl_sampler_properties; 2]],
    properties: &[cl_sampler_properties],
) -> Result<Handle<Sampler>> {
    let context = context.get()?;
    require(context.core.image_chip().is_some(), CL_INVALID_OPERATION)?;
    let core = sampling_of(pairs).and_then(|sampling| opencl::Sampler::new(&context.core, sampling).ok());
    Ok(Handle::new(Sampler {
        core: core.ok_or(CL_INVALID_VALUE)?,
        context: context.hold(),
        properties: properties.into(),
    }))
}

pub extern "C" fn create(
    context: Handle<Context>,
    is_normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    let pairs = [
        [CL_SAMPLER_NORMALIZED_COORDS, is_normalized],
        [CL_SAMPLER_ADDRESSING_MODE, addressing],
        [CL_SAMPLER_FILTER_MODE, filter],
    ];
    created(code, || new(context, &pairs.map(|pair| pair.map(u64::from)), &[]))
}

pub extern "C" fn create_with_properties(
    context: Handle<Context>,
    properties: In<cl_sampler_properties>,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    let properties = properties.terminated(2);
    created(code, || new(context, properties.as_chunks().0, properties))
}

pub extern "C" fn info(
    sampler: Handle<Sampler>,
    name: cl_sampler_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let sampler = sampler.get()?;
        let sampling = sampler.core.sampling();
        match name {
            CL_SAMPLER_REFERENCE_COUNT => sampler.reference_count(),
            CL_SAMPLER_CONTEXT => sampler.context.handle().answer(),
            CL_SAMPLER_NORMALIZED_COORDS => Answer::bool(sampling.is_normalized),
            CL_SAMPLER_ADDRESSING_MODE => Answer::uint(ADDRESSING.of(sampling.addressing)),
            CL_SAMPLER_FILTER_MODE => Answer::uint(FILTERS.of(sampling.filter)),
            CL_SAMPLER_MIP_FILTER_MODE => Answer::uint(FILTERS.of(sampling.mip_filter.unwrap_or_default())),
            CL_SAMPLER_LOD_MIN => Answer::of(&sampling.lods[0]),
            CL_SAMPLER_LOD_MAX => Answer::of(&sampling.lods[1]),
            CL_SAMPLER_PROPERTIES => Answer::of(&sampler.properties[..]),
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}
