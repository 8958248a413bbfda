//! The edges of a cube map's faces.

/// For each face, the directions of its normal and of its two coordinates, as `v_cubeid_f32` and its kin have them.
const FACES: [[[i64; 3]; 3]; 6] = [
    [[1, 0, 0], [0, 0, -1], [0, -1, 0]],
    [[-1, 0, 0], [0, 0, 1], [0, -1, 0]],
    [[0, 1, 0], [1, 0, 0], [0, 0, 1]],
    [[0, -1, 0], [1, 0, 0], [0, 0, -1]],
    [[0, 0, 1], [1, 0, 0], [0, -1, 0]],
    [[0, 0, -1], [-1, 0, 0], [0, -1, 0]],
];

/// The texel, with its face, for one that may lie just over an edge. Over a corner there is none.
pub(super) fn fold([x, y]: [i64; 2], face: usize, side: i64) -> Option<[i64; 3]> {
    let is_over = |index: i64| !(0..side).contains(&index);
    if is_over(x) && is_over(y) {
        return None;
    }
    // In half texels from the cube's centre. The step over an edge goes inwards, along the next face.
    let depth = side - i64::from(is_over(x) || is_over(y));
    let [s, t] = [x, y].map(|index| (2 * index + 1 - side).clamp(-side, side));
    let [normal, across, down] = FACES[face];
    let point: [i64; 3] = std::array::from_fn(|n| depth * normal[n] + s * across[n] + t * down[n]);
    let along = |direction: [i64; 3]| (0..3).map(|n| point[n] * direction[n]).sum::<i64>();
    let face = (0..6).find(|&face| along(FACES[face][0]) == side)?;
    let [x, y] = [1, 2].map(|axis| (along(FACES[face][axis]) + side - 1) / 2);
    Some([x, y, face as i64])
}
