// Plain C that reads no hidden argument, so that a launch has only the two below to write.
#include <gpuintrin.h>

__gpu_kernel void squares(unsigned *out, unsigned group_size) {
    unsigned i = __gpu_block_id_x() * group_size + __gpu_thread_id_x();
    out[i] = i * i;
}
