// Work-group barriers, and fences.
//
// The acquire after the barrier matters: from gfx10 a work-group can span two compute units, each with
// a vector cache of its own.

// The builtin takes its order and scope only as literals. Local memory is never seen outside the group.
#define FENCE(order, flags, scope)                                                                    \
    if (flags == 0) {}                                                                                \
    else if (scope == memory_scope_sub_group) __builtin_amdgcn_fence(order, "wavefront");             \
    else if (flags == CLK_LOCAL_MEM_FENCE) __builtin_amdgcn_fence(order, "workgroup", "local");       \
    else if (scope == memory_scope_all_svm_devices) __builtin_amdgcn_fence(order, "");                \
    else if (scope == memory_scope_device) __builtin_amdgcn_fence(order, "agent");                    \
    else __builtin_amdgcn_fence(order, "workgroup")

__attribute__((overloadable)) void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    FENCE(__ATOMIC_RELEASE, flags, scope);
    __builtin_amdgcn_s_barrier();
    FENCE(__ATOMIC_ACQUIRE, flags, scope);
}

__attribute__((overloadable)) void work_group_barrier(cl_mem_fence_flags flags) {
    work_group_barrier(flags, memory_scope_work_group);
}

__attribute__((overloadable)) void barrier(cl_mem_fence_flags flags) {
    work_group_barrier(flags, memory_scope_work_group);
}

__attribute__((overloadable)) void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                                          memory_scope scope) {
    if (order == memory_order_acquire) { FENCE(__ATOMIC_ACQUIRE, flags, scope); }
    else if (order == memory_order_release) { FENCE(__ATOMIC_RELEASE, flags, scope); }
    else if (order == memory_order_acq_rel) { FENCE(__ATOMIC_ACQ_REL, flags, scope); }
    else if (order == memory_order_seq_cst) { FENCE(__ATOMIC_SEQ_CST, flags, scope); }
}

// OpenCL 3.0 asks only for the work-group's scope here. But OpenCL C 1 has no other fence, and its programs
// use this one to hand data between groups.
__attribute__((overloadable)) void mem_fence(cl_mem_fence_flags flags) {
    atomic_work_item_fence(flags, memory_order_acq_rel, memory_scope_device);
}

__attribute__((overloadable)) void read_mem_fence(cl_mem_fence_flags flags) {
    atomic_work_item_fence(flags, memory_order_acquire, memory_scope_device);
}

__attribute__((overloadable)) void write_mem_fence(cl_mem_fence_flags flags) {
    atomic_work_item_fence(flags, memory_order_release, memory_scope_device);
}
