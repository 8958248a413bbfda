//! The device library's source, in parts that are compiled and linked only when a program needs them.
//!
//! It is OpenCL C 2.0, compiled for each target with `-DCODE_OBJECT_VERSION=` 4, 5 or 6. Link it ahead of
//! libclc, because the first library to define a name wins.

/// The work-item functions, barriers and fences. libclc's are wrong for AMD's HSA ABI.
pub const BASE: &str = concat!(include_str!("../device/work_item.cl"), include_str!("../device/barrier.cl"));

/// One translation unit of the device library.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Its OpenCL C.
    pub text: &'static str,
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
}

impl Part {
    /// Whether `name` is one of its [`names`](Self::names).
    pub fn defines(&self, name: &str) -> bool {
        let matches = |own: &str| own.strip_suffix('*').map_or(own == name, |start| name.starts_with(start));
        self.names.split_ascii_whitespace().any(matches)
    }
}

macro_rules! part {
    ($file:literal, $role:ident, $names:literal) => {
        Part {
            text: concat!(include_str!("../device/prelude.h"), include_str!(concat!("../device/", $file))),
            names: $names,
            role: Role::$role,
        }
    };
}

/// The parts, in the order of linking. Each can call those behind it.
pub const PARTS: &[Part] = &[
    part!("printf.cl", Late, "printf"),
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
    Part {
        text: BASE,
        names: "__ockl_get_* get_work_dim get_global_* get_local_* get_group_id get_num_groups
                get_enqueued_local_size barrier work_group_barrier mem_fence read_mem_fence write_mem_fence
                atomic_work_item_fence",
        role: Role::Base,
    },
];
