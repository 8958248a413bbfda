// The local memory of work_group.cl. This is C, because OpenCL C allows such variables only in kernels.

#define LOCAL __attribute__((address_space(3)))

// One for each wave of the largest work-group, and one for broadcasts.
static LOCAL unsigned long slots[1024 / 32 + 1] __attribute__((loader_uninitialized));

LOCAL void *__work_group_slots(void) { return slots; }
