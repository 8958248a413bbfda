// Which address space a generic pointer is in.

bool __ockl_is_local_addr(const void *p) { return __builtin_amdgcn_is_shared(p); }
bool __ockl_is_private_addr(const void *p) { return __builtin_amdgcn_is_private(p); }

global void *__ockl_to_global(void *p) {
    return __ockl_is_local_addr(p) || __ockl_is_private_addr(p) ? 0 : (global void *)p;
}
local void *__ockl_to_local(void *p) { return __ockl_is_local_addr(p) ? (local void *)p : 0; }
private void *__ockl_to_private(void *p) { return __ockl_is_private_addr(p) ? (private void *)p : 0; }

// What clang calls for to_global, to_local and to_private.
global void *__to_global(void *p) { return __ockl_to_global(p); }
local void *__to_local(void *p) { return __ockl_to_local(p); }
private void *__to_private(void *p) { return __ockl_to_private(p); }

OVERLOAD cl_mem_fence_flags get_fence(const void *p) {
    return __ockl_is_local_addr(p) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}
OVERLOAD cl_mem_fence_flags get_fence(void *p) { return get_fence((const void *)p); }
