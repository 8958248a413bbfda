//! What OpenCL C can use on BareCL. The compiler's macros and the device's queries both come from here.

use gfx_chip::Chip;

use crate::image::has_mipmaps;

/// An extension, or an optional feature of OpenCL C 3.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capability {
    /// Its name, which is also its macro.
    pub name: &'static str,
    /// Its version: major, minor and patch.
    pub version: [u32; 3],
}

const fn extension(name: &'static str) -> Capability {
    Capability { name, version: [1, 0, 0] }
}

const fn feature(name: &'static str) -> Capability {
    Capability { name, version: [3, 0, 0] }
}

/// The extensions that every chip has.
pub const EXTENSIONS: &[Capability] = &[
    extension("cl_khr_byte_addressable_store"),
    extension("cl_khr_fp16"),
    extension("cl_khr_fp64"),
    extension("cl_khr_global_int32_base_atomics"),
    extension("cl_khr_global_int32_extended_atomics"),
    extension("cl_khr_local_int32_base_atomics"),
    extension("cl_khr_local_int32_extended_atomics"),
    extension("cl_khr_int64_base_atomics"),
    extension("cl_khr_int64_extended_atomics"),
    Capability { name: "cl_khr_integer_dot_product", version: [2, 0, 0] },
    extension("cl_khr_kernel_clock"),
    extension("cl_khr_subgroups"),
    extension("cl_khr_subgroup_extended_types"),
    extension("cl_khr_subgroup_non_uniform_vote"),
    extension("cl_khr_subgroup_ballot"),
    extension("cl_khr_subgroup_non_uniform_arithmetic"),
    extension("cl_khr_subgroup_shuffle"),
    extension("cl_khr_subgroup_shuffle_relative"),
    extension("cl_khr_subgroup_clustered_reduce"),
];

/// The optional features that every chip has.
pub const FEATURES: &[Capability] = &[
    feature("__opencl_c_atomic_order_acq_rel"),
    feature("__opencl_c_atomic_order_seq_cst"),
    feature("__opencl_c_atomic_scope_device"),
    feature("__opencl_c_fp64"),
    feature("__opencl_c_int64"),
    feature("__opencl_c_atomic_scope_all_devices"),
    feature("__opencl_c_device_enqueue"),
    feature("__opencl_c_generic_address_space"),
    feature("__opencl_c_integer_dot_product_input_4x8bit"),
    feature("__opencl_c_integer_dot_product_input_4x8bit_packed"),
    feature("__opencl_c_kernel_clock_scope_device"),
    feature("__opencl_c_kernel_clock_scope_sub_group"),
    feature("__opencl_c_kernel_clock_scope_work_group"),
    feature("__opencl_c_pipes"),
    feature("__opencl_c_program_scope_global_variables"),
    feature("__opencl_c_subgroups"),
    feature("__opencl_c_work_group_collective_functions"),
];

const IMAGE_FEATURES: &[Capability] = &[
    feature("__opencl_c_images"),
    feature("__opencl_c_3d_image_writes"),
    feature("__opencl_c_read_write_images"),
];

/// A chip's extensions, as `CL_DEVICE_EXTENSIONS_WITH_VERSION` lists them.
pub fn extensions(chip: &Chip) -> impl Iterator<Item = Capability> + use<> {
    let for_images = [
        ("cl_khr_3d_image_writes", chip.has_images),
        ("cl_khr_depth_images", chip.has_images),
        ("cl_khr_mipmap_image", has_mipmaps(chip)),
        ("cl_khr_mipmap_image_writes", has_mipmaps(chip)),
    ];
    let own = for_images.into_iter().filter_map(|(name, is_there)| is_there.then_some(extension(name)));
    EXTENSIONS.iter().copied().chain(own)
}

/// A chip's optional features, as `CL_DEVICE_OPENCL_C_FEATURES` lists them.
pub fn features(chip: &Chip) -> impl Iterator<Item = Capability> + use<> {
    FEATURES.iter().chain(if chip.has_images { IMAGE_FEATURES } else { &[] }).copied()
}

/// The versions of the language that are whole on a chip, as `CL_DEVICE_OPENCL_C_ALL_VERSIONS` lists them.
pub fn language_versions(chip: &Chip) -> &'static [[u32; 3]] {
    // Of all that OpenCL C 2.0 has, only images depend on the chip.
    if chip.has_images {
        &[[1, 0, 0], [1, 1, 0], [1, 2, 0], [2, 0, 0], [3, 0, 0]]
    } else {
        &[[1, 0, 0], [1, 1, 0], [1, 2, 0], [3, 0, 0]]
    }
}
