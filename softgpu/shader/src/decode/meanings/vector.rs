//! The mnemonics of vector ALU instructions.

use super::meanings;
use crate::decode::VectorForm::{self, *};
use crate::ops::kernel::VectorOp;
use crate::ops::{convert::*, divide::*, extremes::*, float::*, integer::*, matrix};
use crate::step::{Part, Relative};

/// A condition's position is its [`crate::ops::kernel::Control`]. Integers are never unordered.
const CONDITIONS: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];

/// The operation and the condition of a comparison whose mnemonic ends in, say, `lt_f32`.
pub fn comparison(ending: &str) -> Option<(&'static VectorOp, u8)> {
    let (condition, ty) = ending.split_once('_')?;
    let op = match (condition, ty) {
        ("class", "f16") => return Some((&v_cmp_class_f16, 0)),
        ("class", "f32") => return Some((&v_cmp_class_f32, 0)),
        ("class", "f64") => return Some((&v_cmp_class_f64, 0)),
        (_, "f16") => &v_cmp_f16,
        (_, "f32") => &v_cmp_f32,
        (_, "f64") => &v_cmp_f64,
        (_, "i16") => &v_cmp_i16,
        (_, "u16") => &v_cmp_u16,
        (_, "i32") => &v_cmp_i32,
        (_, "u32") => &v_cmp_u32,
        (_, "i64") => &v_cmp_i64,
        (_, "u64") => &v_cmp_u64,
        _ => return None,
    };
    let condition = match condition {
        "ne" => "lg",
        "tru" => "t",
        other => other,
    };
    Some((op, CONDITIONS.iter().position(|&known| known == condition)? as u8))
}

meanings! {
    vector -> VectorForm {
        v_nop | v_clrexcp = Nop, v_mov_b32, v_readfirstlane_b32 = ReadFirstLane, v_cvt_i32_f64, v_cvt_f64_i32,
        v_cvt_f32_i32, v_cvt_f32_u32, v_cvt_u32_f32, v_cvt_i32_f32, v_cvt_f16_f32, v_cvt_f32_f16,
        v_cvt_nearest_i32_f32 | v_cvt_rpi_i32_f32, v_cvt_floor_i32_f32 | v_cvt_flr_i32_f32, v_cvt_off_f32_i4,
        v_cvt_f32_f64, v_cvt_f64_f32, v_cvt_f32_ubyte0, v_cvt_f32_ubyte1, v_cvt_f32_ubyte2, v_cvt_f32_ubyte3,
        v_cvt_u32_f64, v_cvt_f64_u32, v_trunc_f64, v_ceil_f64, v_rndne_f64, v_floor_f64, v_pipeflush = Nop,
        v_mov_b16, v_fract_f32, v_trunc_f32, v_ceil_f32, v_rndne_f32, v_floor_f32, v_exp_f32, v_log_f32,
        v_rcp_f32, v_rcp_iflag_f32 = Plain(&v_rcp_f32), v_rsq_f32, v_rcp_f64, v_rsq_f64, v_sqrt_f32,
        v_sqrt_f64, v_sin_f32, v_cos_f32, v_not_b32, v_bfrev_b32, v_clz_i32_u32 | v_ffbh_u32,
        v_ctz_i32_b32 | v_ffbl_b32, v_cls_i32 | v_ffbh_i32, v_frexp_exp_i32_f64, v_frexp_mant_f64,
        v_fract_f64, v_frexp_exp_i32_f32, v_frexp_mant_f32,
        v_movreld_b32 = MoveRelative(Relative::Destination), v_movrels_b32 = MoveRelative(Relative::Source),
        v_movrelsd_b32 = MoveRelative(Relative::Both), v_movrelsd_2_b32 = MoveRelative(Relative::Separate),
        v_cvt_f16_u16, v_cvt_f16_i16, v_cvt_u16_f16, v_cvt_i16_f16, v_rcp_f16, v_sqrt_f16, v_rsq_f16,
        v_log_f16, v_exp_f16, v_frexp_mant_f16, v_frexp_exp_i16_f16, v_floor_f16, v_ceil_f16, v_trunc_f16,
        v_rndne_f16, v_fract_f16, v_sin_f16, v_cos_f16, v_sat_pk_u8_i16, v_cvt_norm_i16_f16,
        v_cvt_norm_u16_f16, v_swap_b32 = Swap(&v_mov_b32), v_swap_b16 = Swap(&v_mov_b16),
        v_permlane64_b32 = SwapHalves, v_not_b16, v_cvt_i32_i16, v_cvt_u32_u16, v_cndmask_b32,
        v_dot2acc_f32_f16 | v_dot2c_f32_f16 = Accumulate(&v_dot2_f32_f16), v_add_f32, v_sub_f32, v_subrev_f32,
        v_fmac_dx9_zero_f32 | v_fmac_legacy_f32 = Accumulate(&v_fma_dx9_zero_f32),
        v_mul_dx9_zero_f32 | v_mul_legacy_f32, v_mul_f32, v_mul_i32_i24, v_mul_hi_i32_i24, v_mul_u32_u24,
        v_mul_hi_u32_u24, v_min_f32, v_max_f32, v_min_i32, v_max_i32, v_min_u32, v_max_u32, v_lshlrev_b32,
        v_lshrrev_b32, v_ashrrev_i32, v_and_b32, v_or_b32, v_xor_b32, v_xnor_b32,
        v_add_co_ci_u32 | v_addc_co_u32, v_sub_co_ci_u32 | v_subb_co_u32,
        v_subrev_co_ci_u32 | v_subbrev_co_u32, v_add_nc_u32 | v_add_u32, v_sub_nc_u32 | v_sub_u32,
        v_subrev_nc_u32 | v_subrev_u32, v_fmac_f32 = Accumulate(&v_fma_f32),
        v_fmamk_f32 = MultiplyLiteral(&v_fma_f32), v_fmaak_f32 = AddLiteral(&v_fma_f32),
        v_cvt_pk_rtz_f16_f32 | v_cvt_pkrtz_f16_f32, v_add_f16, v_sub_f16, v_subrev_f16, v_mul_f16,
        v_fmac_f16 = Accumulate(&v_fma_f16), v_fmamk_f16 = MultiplyLiteral(&v_fma_f16),
        v_fmaak_f16 = AddLiteral(&v_fma_f16), v_max_f16, v_min_f16, v_ldexp_f16,
        v_pk_fmac_f16 = PackedAccumulate(&v_fma_f16), v_fma_dx9_zero_f32 | v_fma_legacy_f32, v_mad_i32_i24,
        v_mad_u32_u24, v_cubeid_f32, v_cubesc_f32, v_cubetc_f32, v_cubema_f32, v_bfe_u32, v_bfe_i32,
        v_bfi_b32, v_fma_f32, v_fma_f64, v_lerp_u8, v_alignbit_b32, v_alignbyte_b32, v_mullit_f32, v_min3_f32,
        v_min3_i32, v_min3_u32, v_max3_f32, v_max3_i32, v_max3_u32, v_med3_f32, v_med3_i32, v_med3_u32,
        v_sad_u8, v_sad_hi_u8, v_sad_u16, v_sad_u32, v_cvt_pk_u8_f32, v_div_fixup_f32, v_div_fixup_f64,
        v_div_fmas_f32, v_div_fmas_f64, v_msad_u8, v_qsad_pk_u16_u8, v_mqsad_pk_u16_u8, v_xor3_b32,
        v_mad_u16 | v_mad_legacy_u16, v_perm_b32, v_xad_u32, v_lshl_add_u32, v_add_lshl_u32,
        v_fma_f16 | v_fma_legacy_f16, v_min3_f16, v_min3_i16, v_min3_u16, v_max3_f16, v_max3_i16, v_max3_u16,
        v_med3_f16, v_med3_i16, v_med3_u16, v_mad_i16 | v_mad_legacy_i16,
        v_div_fixup_f16 | v_div_fixup_legacy_f16, v_add3_u32, v_lshl_or_b32, v_and_or_b32, v_or3_b32,
        v_mad_u32_u16, v_mad_i32_i16, v_permlane16_b32 = PermuteRows { across: false, by_lane: false },
        v_permlanex16_b32 = PermuteRows { across: true, by_lane: false }, v_cndmask_b16, v_maxmin_f32,
        v_minmax_f32, v_maxmin_f16, v_minmax_f16, v_maxmin_u32, v_minmax_u32, v_maxmin_i32, v_minmax_i32,
        v_dot2_f16_f16, v_dot2_bf16_bf16, v_div_scale_f32, v_div_scale_f64, v_mad_u64_u32 | v_mad_co_u64_u32,
        v_mad_i64_i32 | v_mad_co_i64_i32, v_add_co_u32, v_sub_co_u32, v_subrev_co_u32,
        v_add_nc_u16 | v_add_u16, v_sub_nc_u16 | v_sub_u16, v_mul_lo_u16, v_cvt_pk_i16_f32, v_cvt_pk_u16_f32,
        v_max_u16, v_max_i16, v_min_u16, v_min_i16, v_add_nc_i16 | v_add_i16, v_sub_nc_i16 | v_sub_i16,
        v_pack_b32_f16, v_cvt_pk_norm_i16_f16 | v_cvt_pknorm_i16_f16,
        v_cvt_pk_norm_u16_f16 | v_cvt_pknorm_u16_f16, v_ldexp_f32, v_bfm_b32, v_bcnt_u32_b32,
        v_mbcnt_lo_u32_b32, v_mbcnt_hi_u32_b32, v_cvt_pk_norm_i16_f32 | v_cvt_pknorm_i16_f32,
        v_cvt_pk_norm_u16_f32 | v_cvt_pknorm_u16_f32, v_cvt_pk_u16_u32, v_cvt_pk_i16_i32,
        v_sub_nc_i32 | v_sub_i32, v_add_nc_i32 | v_add_i32, v_add_f64, v_mul_f64, v_min_f64, v_max_f64,
        v_ldexp_f64, v_mul_lo_u32 | v_mul_lo_i32, v_mul_hi_u32, v_mul_hi_i32, v_trig_preop_f64, v_lshlrev_b16,
        v_lshrrev_b16, v_ashrrev_i16, v_lshlrev_b64, v_lshrrev_b64, v_ashrrev_i64, v_readlane_b32 = ReadLane,
        v_writelane_b32 = WriteLane, v_and_b16, v_or_b16, v_xor_b16, v_pk_mad_i16 = Packed(&v_mad_i16),
        v_pk_mul_lo_u16 = Packed(&v_mul_lo_u16), v_pk_add_i16 = Packed(&v_add_nc_i16),
        v_pk_sub_i16 = Packed(&v_sub_nc_i16), v_pk_lshlrev_b16 = Packed(&v_lshlrev_b16),
        v_pk_lshrrev_b16 = Packed(&v_lshrrev_b16), v_pk_ashrrev_i16 = Packed(&v_ashrrev_i16),
        v_pk_max_i16 = Packed(&v_max_i16), v_pk_min_i16 = Packed(&v_min_i16),
        v_pk_mad_u16 = Packed(&v_mad_u16), v_pk_add_u16 = Packed(&v_add_nc_u16),
        v_pk_sub_u16 = Packed(&v_sub_nc_u16), v_pk_max_u16 = Packed(&v_max_u16),
        v_pk_min_u16 = Packed(&v_min_u16), v_pk_fma_f16 = Packed(&v_fma_f16),
        v_pk_add_f16 = Packed(&v_add_f16), v_pk_mul_f16 = Packed(&v_mul_f16),
        v_pk_min_f16 = Packed(&v_min_f16), v_pk_max_f16 = Packed(&v_max_f16),
        v_dot2_f32_f16 = Dot(&v_dot2_f32_f16), v_dot4_i32_iu8 = Dot(&v_dot4_i32_iu8),
        v_dot4_u32_u8 = Dot(&v_dot4_u32_u8), v_dot8_i32_iu4 = Dot(&v_dot8_i32_iu4),
        v_dot8_u32_u4 = Dot(&v_dot8_u32_u4), v_dot2_f32_bf16 = Dot(&v_dot2_f32_bf16),
        v_fma_mix_f32 = Mixed(&v_fma_f32, Part::Whole), v_fma_mixlo_f16 = Mixed(&v_fma_mixlo_f16, Part::Low),
        v_fma_mixhi_f16 = Mixed(&v_fma_mixlo_f16, Part::High),
        v_wmma_f32_16x16x16_f16 = Matrix(matrix::F32_OF_F16),
        v_wmma_f32_16x16x16_bf16 = Matrix(matrix::F32_OF_BF16), v_wmma_f16_16x16x16_f16 = Matrix(matrix::F16),
        v_wmma_bf16_16x16x16_bf16 = Matrix(matrix::BF16),
        v_wmma_i32_16x16x16_iu8 = Matrix(matrix::I32_OF_BYTES),
        v_wmma_i32_16x16x16_iu4 = Matrix(matrix::I32_OF_NIBBLES), v_mqsad_u32_u8 = FourWords(&v_mqsad_u32_u8),
        v_dot2acc_f32_bf16 | v_dot2c_f32_bf16 = Accumulate(&v_dot2_f32_bf16),

        // Dropped after gfx10.
        v_mad_f32, v_mac_f32 = Accumulate(&v_mad_f32), v_madmk_f32 = MultiplyLiteral(&v_mad_f32),
        v_madak_f32 = AddLiteral(&v_mad_f32), v_mad_legacy_f32,
        v_mac_legacy_f32 = Accumulate(&v_mad_legacy_f32), v_mad_f16 | v_mad_legacy_f16,
        v_mac_f16 = Accumulate(&v_mad_f16), v_madmk_f16 = MultiplyLiteral(&v_mad_f16),
        v_madak_f16 = AddLiteral(&v_mad_f16), v_mad_mix_f32 = Mixed(&v_mad_f32, Part::Whole),
        v_mad_mixlo_f16 = Mixed(&v_mad_mixlo_f16, Part::Low),
        v_mad_mixhi_f16 = Mixed(&v_mad_mixlo_f16, Part::High), v_subrev_u16,
        v_cvt_pkaccum_u8_f32 = Accumulate(&v_cvt_pk_u8_f32), v_dot2_i32_i16 = Dot(&v_dot2_i32_i16),
        v_dot2_u32_u16 = Dot(&v_dot2_u32_u16), v_dot4_i32_i8 = Dot(&v_dot4_i32_i8),
        v_dot8_i32_i4 = Dot(&v_dot8_i32_i4), v_dot2c_i32_i16 = Accumulate(&v_dot2_i32_i16),
        v_dot4c_i32_i8 = Accumulate(&v_dot4_i32_i8), v_dot8c_i32_i4 = Accumulate(&v_dot8_i32_i4),

        // Added by CDNA.
        v_accvgpr_read_b32 = MoveAccumulator { from: true, to: false },
        v_accvgpr_write_b32 = MoveAccumulator { from: false, to: true },
        v_accvgpr_mov_b32 = MoveAccumulator { from: true, to: true }, v_fmac_f64 = Accumulate(&v_fma_f64),
        v_pk_fma_f32 = PackedWords(&v_fma_f32), v_pk_mul_f32 = PackedWords(&v_mul_f32),
        v_pk_add_f32 = PackedWords(&v_add_f32), v_pk_mov_b32 = JoinWords, v_mov_b64, v_lshl_add_u64,
        v_prng_b32, v_permlane16_swap_b32 = SwapLanes(16), v_permlane32_swap_b32 = SwapLanes(32),
        v_cvt_f32_bf16, v_cvt_pk_f16_f32, v_cvt_pk_bf16_f32, v_bitop3_b16 = TruthTable(&v_bitop3_b16),
        v_bitop3_b32 = TruthTable(&v_bitop3_b32), v_ashr_pk_i8_i32, v_ashr_pk_u8_i32,
        v_pk_minimum3_f16 = Packed(&v_minimum3_f16), v_pk_maximum3_f16 = Packed(&v_maximum3_f16),

        // Added by gfx12.
        v_min_num_f16, v_min_num_f32, v_min_num_f64, v_max_num_f16, v_max_num_f32, v_max_num_f64,
        v_minimum_f16, v_minimum_f32, v_minimum_f64, v_maximum_f16, v_maximum_f32, v_maximum_f64,
        v_min3_num_f16, v_min3_num_f32, v_max3_num_f16, v_max3_num_f32, v_med3_num_f16, v_med3_num_f32,
        v_minmax_num_f16, v_minmax_num_f32, v_maxmin_num_f16, v_maxmin_num_f32, v_minimum3_f16,
        v_minimum3_f32, v_maximum3_f16, v_maximum3_f32, v_minimummaximum_f16, v_minimummaximum_f32,
        v_maximumminimum_f16, v_maximumminimum_f32, v_pk_min_num_f16 = Packed(&v_min_num_f16),
        v_pk_max_num_f16 = Packed(&v_max_num_f16), v_pk_minimum_f16 = Packed(&v_minimum_f16),
        v_pk_maximum_f16 = Packed(&v_maximum_f16), v_s_exp_f16 = OnScalars(&v_exp_f16),
        v_s_exp_f32 = OnScalars(&v_exp_f32), v_s_log_f16 = OnScalars(&v_log_f16),
        v_s_log_f32 = OnScalars(&v_log_f32), v_s_rcp_f16 = OnScalars(&v_rcp_f16),
        v_s_rcp_f32 = OnScalars(&v_rcp_f32), v_s_rsq_f16 = OnScalars(&v_rsq_f16),
        v_s_rsq_f32 = OnScalars(&v_rsq_f32), v_s_sqrt_f16 = OnScalars(&v_sqrt_f16),
        v_s_sqrt_f32 = OnScalars(&v_sqrt_f32),
        v_permlane16_var_b32 = PermuteRows { across: false, by_lane: true },
        v_permlanex16_var_b32 = PermuteRows { across: true, by_lane: true },
    }
}
