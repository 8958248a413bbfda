// The built-in copy and fill kernels. Each work-item moves 16-byte pieces, `stride` bytes apart.
//
// Pieces may have any alignment: the kernel's driver puts compute queues in unaligned access mode. The
// sizes are arguments, so that a launch has no hidden ones to write.

#define GROUP_SIZE 256

typedef uint4 __attribute__((aligned(1))) Piece;

static uint item(void) {
    return __builtin_amdgcn_workgroup_id_x() * GROUP_SIZE + __builtin_amdgcn_workitem_id_x();
}

kernel void copy(global uchar *restrict to, global const uchar *restrict from, ulong len, uint stride) {
    uint id = item();
    ulong whole = len & ~15ul;
    for (ulong at = id * 16; at < whole; at += stride)
        *(global Piece *)(to + at) = *(global const Piece *)(from + at);
    if (id < len % 16) to[whole + id] = from[whole + id];
}

// `pattern` has `period` bytes, and then repeats for 15 more. `stride` is a multiple of the period, so a
// work-item stores one piece throughout. The last, short piece starts at `tail_phase` in the pattern.
kernel void fill(global uchar *restrict to, global const uchar *restrict pattern, ulong len, uint stride,
                 uint period, uint tail_phase) {
    uint id = item();
    ulong whole = len & ~15ul;
    Piece piece = *(global const Piece *)(pattern + id * 16 % period);
    for (ulong at = id * 16; at < whole; at += stride) *(global Piece *)(to + at) = piece;
    if (id < len % 16) to[whole + id] = pattern[tail_phase + id];
}
