// Two buffers and the hidden arguments are the dearest pair of arguments.
kernel void add(global const uint *x, global uint *y) { y[get_global_id(0)] += x[get_global_id(0)]; }

kernel void saxpy(float a, global const float *x, global float *y) { y[get_global_id(0)] += a * x[get_global_id(0)]; }
