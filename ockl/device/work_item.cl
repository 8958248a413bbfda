// A work-item's place in the grid: the __ockl_get_* queries and OpenCL's names for them.
//
// Built with -DCODE_OBJECT_VERSION=4, 5 or 6. Version 4 keeps the sizes in the dispatch packet; later
// versions keep them in the hidden arguments. A grid has under 2^32 items in each dimension, so
// only the global offset needs 64 bits.

#define OVERLOAD __attribute__((overloadable))
#define PURE __attribute__((const))

PURE size_t __ockl_get_local_id(uint dim) {
    switch (dim) {
    case 0: return __builtin_amdgcn_workitem_id_x();
    case 1: return __builtin_amdgcn_workitem_id_y();
    case 2: return __builtin_amdgcn_workitem_id_z();
    default: return 0;
    }
}

PURE size_t __ockl_get_group_id(uint dim) {
    switch (dim) {
    case 0: return __builtin_amdgcn_workgroup_id_x();
    case 1: return __builtin_amdgcn_workgroup_id_y();
    case 2: return __builtin_amdgcn_workgroup_id_z();
    default: return 0;
    }
}

#if CODE_OBJECT_VERSION == 4

typedef struct {
    ushort header, setup, group_size[3], reserved;
    uint grid_size[3];
} Packet;

#define PACKET ((constant Packet *)__builtin_amdgcn_dispatch_ptr())

static uint dimensions(void) { return PACKET->setup & 3; }
static ulong offset(uint dim) { return ((constant ulong *)__builtin_amdgcn_implicitarg_ptr())[dim]; }
static uint full_group_size(uint dim) { return PACKET->group_size[dim]; }
static uint grid_size(uint dim) { return PACKET->grid_size[dim]; }

static uint group_count(uint dim) { return (grid_size(dim) - 1) / full_group_size(dim) + 1; }

static uint own_group_size(uint dim) {
    uint full = full_group_size(dim);
    return __builtin_elementwise_min(grid_size(dim) - (uint)__ockl_get_group_id(dim) * full, full);
}

#elif CODE_OBJECT_VERSION == 5 || CODE_OBJECT_VERSION == 6

typedef struct {
    uint full_groups[3];
    ushort group_size[3], remainder[3];
    ulong reserved[2], offset[3];
    ushort dimensions;
} Hidden;

#define HIDDEN ((constant Hidden *)__builtin_amdgcn_implicitarg_ptr())

static uint dimensions(void) { return HIDDEN->dimensions; }
static ulong offset(uint dim) { return HIDDEN->offset[dim]; }
static uint full_group_size(uint dim) { return HIDDEN->group_size[dim]; }

static uint grid_size(uint dim) {
    return HIDDEN->full_groups[dim] * full_group_size(dim) + HIDDEN->remainder[dim];
}

static uint group_count(uint dim) { return HIDDEN->full_groups[dim] + (HIDDEN->remainder[dim] != 0); }

// LLVM knows this comparison, and drops it from kernels whose groups are uniform.
static uint own_group_size(uint dim) {
    uint full = full_group_size(dim), last = HIDDEN->remainder[dim];
    return (uint)__ockl_get_group_id(dim) < HIDDEN->full_groups[dim] ? full : last;
}

#else
#error "CODE_OBJECT_VERSION must be 4, 5 or 6"
#endif

static uint index_in_grid(uint dim) {
    return (uint)__ockl_get_group_id(dim) * full_group_size(dim) + (uint)__ockl_get_local_id(dim);
}

PURE uint __ockl_get_work_dim(void) { return dimensions(); }
PURE size_t __ockl_get_global_offset(uint dim) { return dim < 3 ? offset(dim) : 0; }
PURE size_t __ockl_get_global_id(uint dim) { return dim < 3 ? offset(dim) + index_in_grid(dim) : 0; }
PURE size_t __ockl_get_global_size(uint dim) { return dim < 3 ? grid_size(dim) : 1; }
PURE size_t __ockl_get_num_groups(uint dim) { return dim < 3 ? group_count(dim) : 1; }
PURE size_t __ockl_get_local_size(uint dim) { return dim < 3 ? own_group_size(dim) : 1; }
PURE size_t __ockl_get_enqueued_local_size(uint dim) { return dim < 3 ? full_group_size(dim) : 1; }

// Unused dimensions have size 1 and id 0, so one formula would serve all three shapes.
PURE size_t __ockl_get_global_linear_id(void) {
    if (dimensions() == 1) return index_in_grid(0);
    return ((ulong)index_in_grid(2) * grid_size(1) + index_in_grid(1)) * grid_size(0) + index_in_grid(0);
}

PURE size_t __ockl_get_local_linear_id(void) {
    uint x = __ockl_get_local_id(0), y = __ockl_get_local_id(1), z = __ockl_get_local_id(2);
    uint row = z * own_group_size(1) + y;
    // The bound lets the compiler multiply in 24 bits.
    __builtin_assume(row < 1024);
    return row * own_group_size(0) + x;
}

OVERLOAD PURE uint get_work_dim(void) { return __ockl_get_work_dim(); }
OVERLOAD PURE size_t get_global_offset(uint dim) { return __ockl_get_global_offset(dim); }
OVERLOAD PURE size_t get_global_id(uint dim) { return __ockl_get_global_id(dim); }
OVERLOAD PURE size_t get_global_size(uint dim) { return __ockl_get_global_size(dim); }
OVERLOAD PURE size_t get_group_id(uint dim) { return __ockl_get_group_id(dim); }
OVERLOAD PURE size_t get_num_groups(uint dim) { return __ockl_get_num_groups(dim); }
OVERLOAD PURE size_t get_local_id(uint dim) { return __ockl_get_local_id(dim); }
OVERLOAD PURE size_t get_local_size(uint dim) { return __ockl_get_local_size(dim); }
OVERLOAD PURE size_t get_enqueued_local_size(uint dim) { return __ockl_get_enqueued_local_size(dim); }
OVERLOAD PURE size_t get_global_linear_id(void) { return __ockl_get_global_linear_id(); }
OVERLOAD PURE size_t get_local_linear_id(void) { return __ockl_get_local_linear_id(); }
