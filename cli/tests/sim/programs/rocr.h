// Sets ROCr up and launches kernels. It is pasted behind check.h.

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

static hsa_agent_t cpu, gpu;
static hsa_amd_memory_pool_t host_pool, device_pool;
static hsa_executable_t executable;
static hsa_queue_t *queue;
static hsa_signal_t done;

static hsa_status_t take_agent(hsa_agent_t agent, void *unused) {
    hsa_device_type_t type;
    OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    *(type == HSA_DEVICE_TYPE_GPU ? &gpu : &cpu) = agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t take_pool(hsa_amd_memory_pool_t pool, void *found) {
    hsa_amd_segment_t segment;
    uint32_t flags = 0;
    OK(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment));
    if (segment == HSA_AMD_SEGMENT_GLOBAL)
        OK(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
    if (flags & (found == &host_pool ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT
                                     : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED))
        *(hsa_amd_memory_pool_t *)found = pool;
    return HSA_STATUS_SUCCESS;
}

static void on_queue_error(hsa_status_t status, hsa_queue_t *source, void *unused) {
    const char *text;
    OK(hsa_status_string(status, &text));
    fprintf(stderr, "queue error: %s\n", text);
    _Exit(3);
}

static hsa_status_t on_system_event(const hsa_amd_event_t *event, void *unused) {
    EXPECT(event->event_type == HSA_AMD_GPU_MEMORY_FAULT_EVENT);
    fprintf(stderr, "memory fault at %#lx\n", event->memory_fault.virtual_address);
    _Exit(4);
}

static void *allocate(hsa_amd_memory_pool_t pool, size_t size) {
    void *memory;
    OK(hsa_amd_memory_pool_allocate(pool, size, 0, &memory));
    OK(hsa_amd_agents_allow_access(1, &gpu, NULL, memory));
    return memory;
}

static void finish(void) {
    while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED)) {}
    hsa_signal_store_relaxed(done, 1);
}

static inline void copy(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent, size_t size) {
    OK(hsa_amd_memory_async_copy(to, to_agent, from, from_agent, size, 0, NULL, done));
    finish();
}

static hsa_kernel_dispatch_packet_t prepare(const char *name, uint32_t groups, uint16_t group, const void *arguments, size_t size) {
    hsa_executable_symbol_t symbol;
    OK(hsa_executable_get_symbol_by_name(executable, name, &gpu, &symbol));
    hsa_kernel_dispatch_packet_t packet = {
        .workgroup_size_x = group, .workgroup_size_y = 1, .workgroup_size_z = 1,
        .grid_size_x = groups * group, .grid_size_y = 1, .grid_size_z = 1,
        .kernarg_address = allocate(host_pool, 512), .completion_signal = done,
    };
#define INFO(key, field) OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_##key, &packet.field))
    INFO(OBJECT, kernel_object);
    INFO(PRIVATE_SEGMENT_SIZE, private_segment_size);
    INFO(GROUP_SEGMENT_SIZE, group_segment_size);

    struct { uint32_t groups[3]; uint16_t group[3]; } hidden = {{groups, 1, 1}, {group, 1, 1}};
    memset(packet.kernarg_address, 0, 512);
    memcpy(packet.kernarg_address, arguments, size);
    memcpy((char *)packet.kernarg_address + size, &hidden, 18);
    return packet;
}

static inline void submit(const hsa_kernel_dispatch_packet_t *packet) {
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    uint32_t *slot = (uint32_t *)queue->base_address + index % queue->size * 16;
    memcpy(slot + 1, (const uint32_t *)packet + 1, 60);
    uint32_t header = HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER |
                      HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                      HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    __atomic_store_n(slot, header | 1 << 16, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
}

static void launch(const char *name, uint32_t groups, uint16_t group, const void *arguments, size_t size) {
    hsa_kernel_dispatch_packet_t packet = prepare(name, groups, group, arguments, size);
    submit(&packet);
    finish();
    OK(hsa_amd_memory_pool_free(packet.kernarg_address));
}

static void start_rocr(uint32_t ring_packets) {
    OK(hsa_init());
    OK(hsa_amd_register_system_event_handler(on_system_event, NULL));
    OK(hsa_iterate_agents(take_agent, NULL));
    OK(hsa_amd_agent_iterate_memory_pools(cpu, take_pool, &host_pool));
    OK(hsa_amd_agent_iterate_memory_pools(gpu, take_pool, &device_pool));
    OK(hsa_queue_create(gpu, ring_packets, HSA_QUEUE_TYPE_MULTI, on_queue_error, NULL, UINT32_MAX, UINT32_MAX, &queue));
    OK(hsa_amd_profiling_set_profiler_enabled(queue, 1));
    OK(hsa_signal_create(1, 0, NULL, &done));
}

static void load(const void *file, size_t size) {
    hsa_code_object_reader_t reader;
    OK(hsa_code_object_reader_create_from_memory(file, size, &reader));
    OK(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
    OK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
    OK(hsa_executable_freeze(executable, NULL));
}
