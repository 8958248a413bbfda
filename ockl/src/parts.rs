//! The device library's source, in parts that are compiled and linked only when a program needs them.
//!
//! It is OpenCL C 2.0, compiled for each target with `-DCODE_OBJECT_VERSION=` 4, 5 or 6. Link it ahead of
//! libclc, because the first library to define a name wins.

/// The work-item functions, barriers and fences. libclc's are wrong for AMD's HSA ABI.
pub const BASE: &str = concat!(include_str!("../device/work_item.cl"), include_str!("../device/barrier.cl"));

/// The declarations of OCKL, for OpenCL C, HIP and C.
pub const HEADER: &str = concat!(include_str!("../device/ockl.h"), include_str!("../device/ockl_image.h"));

/// What a program needs beyond clang's own declarations, if it uses one of [`needs_additions`]' names.
pub const ADDITIONS: &str = include_str!("../device/additions.h");

/// Whether a program that uses `name` needs [`ADDITIONS`].
pub fn needs_additions(name: &str) -> bool {
    name.starts_with("clock_read_") || ["queue_t", "get_default_queue", "CLK_NULL_QUEUE"].contains(&name)
}

/// One translation unit of the device library.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Its source.
    pub text: &'static str,
    /// Its language, as options of clang.
    pub language: &'static [&'static str],
    /// The functions whose use calls for it, with spaces between. A final `*` stands for any ending.
    pub names: &'static str,
    /// How it is linked.
    pub role: Role,
}

/// How a [`Part`] is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Always, since other parts call it.
    Base,
    /// It defines every overload of its names, and calls only the base.
    Whole,
    /// It needs libclc behind it, to call or to supply the other overloads.
    OverLibclc,
    /// Whether it is called or not, because LLVM adds the calls later.
    Late,
    /// It is compiled with the values of the controls, and linked into the unit whose options they follow.
    Controls,
}

impl Part {
    /// Whether `name` is one of its [`names`](Self::names).
    pub fn defines(&self, name: &str) -> bool {
        let matches = |own: &str| own.strip_suffix('*').map_or(own == name, |start| name.starts_with(start));
        self.names.split_ascii_whitespace().any(matches)
    }
}

const OPENCL_C: &[&str] = &["-xcl", "-cl-std=CL2.0"];

macro_rules! part {
    ($($file:literal)+, $role:ident, $names:expr) => {
        Part {
            text: concat!(include_str!("../device/prelude.h"), $(include_str!(concat!("../device/", $file))),+),
            language: OPENCL_C,
            names: $names,
            role: Role::$role,
        }
    };
}

const WORK_GROUP_FUNCTIONS: &str = "work_group_all work_group_any work_group_broadcast work_group_reduce_* work_group_scan_* work_group_reserve_*";

/// The maths functions of one type for which libclc's are wrong, or much longer than they need be.
const fn maths(language: &'static [&'static str]) -> Part {
    let part = part!(
        "maths/types.h" "maths/pair.h" "maths/polynomials.h" "maths/exponential.cl" "maths/power.cl"
        "maths/circular.cl" "maths/special.cl" "maths/remainder.cl",
        Whole,
        "exp exp2 exp10 expm1 sinh cosh tanh log log2 log10 log1p pow powr pown rootn cbrt hypot sin cos tan
         sincos sinpi cospi tanpi asin acos atan atan2 asinpi atanpi
         erf erfc tgamma fmod remainder remquo"
    );
    Part { language, ..part }
}

/// The parts, in the order of linking. Each can call those behind it.
pub const PARTS: &[Part] = &[
    part!("printf.cl", Late, "printf"),
    maths(&["-xcl", "-cl-std=CL2.0", "-DBITS=16"]),
    maths(&["-xcl", "-cl-std=CL2.0", "-DBITS=32"]),
    maths(&["-xcl", "-cl-std=CL2.0", "-DBITS=64"]),
    part!("regions.cl", Whole, "__barecl_region_*"),
    part!("dot.cl", OverLibclc, "dot dot_*"),
    part!(
        "pipe.cl",
        Whole,
        "read_pipe write_pipe reserve_* commit_* sub_group_reserve_* sub_group_commit_* work_group_reserve_*
         work_group_commit_* get_pipe_* is_valid_reserve_id"
    ),
    part!(
        "enqueue.cl",
        Whole,
        "enqueue_kernel enqueue_marker get_kernel_* get_default_queue ndrange_* create_user_event is_valid_event
         retain_event release_event set_user_event_status capture_event_profiling_info"
    ),
    part!(
        "ockl.h" "ockl_image.h" "image.cl" "image_builtins.cl",
        Whole,
        "__ockl_image_* read_image* write_image* get_image_* sampler_t"
    ),
    part!("store_half.cl", Whole, "vstore_half* vstorea_half*"),
    part!("async_copy.cl", Whole, "async_work_group_copy async_work_group_strided_copy wait_group_events"),
    part!(
        "atomic.cl",
        Whole,
        "atom_* atomic_add atomic_sub atomic_min atomic_max atomic_and atomic_or atomic_xor atomic_inc
         atomic_dec atomic_xchg atomic_cmpxchg"
    ),
    part!(
        "atomic_c11.cl",
        Whole,
        "atomic_init atomic_load* atomic_store* atomic_exchange* atomic_compare_* atomic_fetch_* atomic_flag_*"
    ),
    part!(
        "ockl.h" "integer.cl" "media.cl" "clock.cl" "address.cl",
        Whole,
        "__ockl_clz_* __ockl_ctz_* __ockl_popcount_* __ockl_add_sat_* __ockl_sub_sat_* __ockl_mul* __ockl_bf*
         __ockl_bitalign_u32 __ockl_bytealign_u32 __ockl_min3_* __ockl_median3_* __ockl_max3_* __ockl_lerp_u32
         __ockl_sad* __ockl_msad_u32 __ockl_qsad_u64 __ockl_mqsad_u64 __ockl_pack_u32 __ockl_unpack*
         __ockl_cyclectr_u64 __ockl_steadyctr_u64 clock_read_* __ockl_is_* __ockl_to_*
         to_global to_local to_private __to_* get_fence"
    ),
    part!("ockl.h" "lanes.h" "collective.h" "wave.cl", Whole, "__ockl_wf* __ockl_activelane_u32"),
    part!(
        "lanes.h" "collective.h" "sub_group_non_uniform.cl",
        Whole,
        "sub_group_non_uniform_reduce_* sub_group_non_uniform_scan_* sub_group_clustered_reduce_*"
    ),
    part!(
        "lanes.h" "group.h" "sub_group_vote.cl",
        Whole,
        "sub_group_elect sub_group_non_uniform_a* sub_group_broadcast_first sub_group_ballot*
         sub_group_inverse_ballot get_sub_group_eq_mask get_sub_group_ge_mask get_sub_group_gt_mask
         get_sub_group_le_mask get_sub_group_lt_mask"
    ),
    part!(
        "lanes.h" "collective.h" "group.h" "sub_group.cl",
        Whole,
        "get_sub_group_size get_sub_group_id get_sub_group_local_id get_max_sub_group_size get_num_sub_groups
         get_enqueued_num_sub_groups sub_group_barrier sub_group_all sub_group_any sub_group_reduce_*
         sub_group_scan_* sub_group_broadcast sub_group_non_uniform_broadcast sub_group_shuffle*"
    ),
    part!("lanes.h" "collective.h" "group.h" "work_group.cl", Whole, WORK_GROUP_FUNCTIONS),
    Part {
        text: include_str!("../device/work_group_slots.c"),
        language: &["-xc"],
        names: WORK_GROUP_FUNCTIONS,
        role: Role::Whole,
    },
    part!("controls.cl", Controls, "__oclc_* enqueue_kernel enqueue_marker"),
    part!(
        "work_item.cl" "barrier.cl" "fused.cl",
        Base,
        "__ockl_get_* get_work_dim get_global_* get_local_* get_group_id get_num_groups get_enqueued_local_size
         barrier work_group_barrier mem_fence read_mem_fence write_mem_fence atomic_work_item_fence fma"
    ),
];
