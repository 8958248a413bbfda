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

// Copies a box of `width` bytes a row. A group is `1 << group_shift` pieces wide, and the rest of it is rows.
kernel void copy_box(global uchar *restrict to, ulong to_row, ulong to_slice, global const uchar *restrict from,
                     ulong from_row, ulong from_slice, ulong width, uint group_shift) {
    ulong x = ((ulong)__builtin_amdgcn_workgroup_id_x() << group_shift | __builtin_amdgcn_workitem_id_x()) * 16;
    uint y = __builtin_amdgcn_workgroup_id_y() * (GROUP_SIZE >> group_shift) + __builtin_amdgcn_workitem_id_y();
    uint z = __builtin_amdgcn_workgroup_id_z();
    to += z * to_slice + y * to_row;
    from += z * from_slice + y * from_row;
    if (x + 16 <= width) *(global Piece *)(to + x) = *(global const Piece *)(from + x);
    else
#pragma nounroll
        for (; x < width; x++) to[x] = from[x];
}
