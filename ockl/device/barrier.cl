// Work-group barriers.
//
// The acquire after the barrier matters: from gfx10 a work-group can span two compute units, each with
// a vector cache of its own.

// The builtin takes its order and scope only as literals. Local memory is never seen outside the group.
#define FENCE(order, flags, scope)                                                                    \
    if (flags == CLK_LOCAL_MEM_FENCE) __builtin_amdgcn_fence(order, "workgroup", "local");            \
    else if (flags == 0) {}                                                                           \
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
