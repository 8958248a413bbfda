//! The mnemonics of scalar instructions.

use super::meanings;
use crate::CacheOp;
use crate::decode::ScalarForm::{self, *};
use crate::decode::{ScalarMemoryForm as M, VectorForm as V};
use crate::ops::value::Ty::{U32, U64};
use crate::ops::{convert::*, extremes::*, float::*, scalar::*};
use crate::scoreboard::Counters;
use crate::step::Condition::*;
use crate::step::{Query as Q, Relative, bytes, signed};

meanings! {
    /// All but the comparisons of floats, which follow a pattern.
    scalar -> ScalarForm {
        s_mov_b32, s_mov_b64, s_cmov_b32 = Update(&s_cselect_b32), s_cmov_b64 = Update(&s_cselect_b64),
        s_brev_b32, s_brev_b64, s_ctz_i32_b32 | s_ff1_i32_b32, s_ctz_i32_b64 | s_ff1_i32_b64,
        s_clz_i32_u32 | s_flbit_i32_b32, s_clz_i32_u64 | s_flbit_i32_b64, s_cls_i32 | s_flbit_i32,
        s_cls_i32_i64 | s_flbit_i32_i64, s_sext_i32_i8, s_sext_i32_i16,
        s_bitset0_b32 = Update(&s_bitset0_b32), s_bitset0_b64 = Update(&s_bitset0_b64),
        s_bitset1_b32 = Update(&s_bitset1_b32), s_bitset1_b64 = Update(&s_bitset1_b64),
        s_bitreplicate_b64_b32, s_abs_i32, s_bcnt0_i32_b32, s_bcnt0_i32_b64, s_bcnt1_i32_b32, s_bcnt1_i32_b64,
        s_quadmask_b32, s_quadmask_b64, s_wqm_b32, s_wqm_b64, s_not_b32, s_not_b64,
        s_and_saveexec_b32 = SaveExec(&s_and_b32), s_and_saveexec_b64 = SaveExec(&s_and_b64),
        s_or_saveexec_b32 = SaveExec(&s_or_b32), s_or_saveexec_b64 = SaveExec(&s_or_b64),
        s_xor_saveexec_b32 = SaveExec(&s_xor_b32), s_xor_saveexec_b64 = SaveExec(&s_xor_b64),
        s_nand_saveexec_b32 = SaveExec(&s_nand_b32), s_nand_saveexec_b64 = SaveExec(&s_nand_b64),
        s_nor_saveexec_b32 = SaveExec(&s_nor_b32), s_nor_saveexec_b64 = SaveExec(&s_nor_b64),
        s_xnor_saveexec_b32 = SaveExec(&s_xnor_b32), s_xnor_saveexec_b64 = SaveExec(&s_xnor_b64),
        s_and_not0_saveexec_b32 | s_andn1_saveexec_b32 = SaveExec(&s_and_not0_b32),
        s_and_not0_saveexec_b64 | s_andn1_saveexec_b64 = SaveExec(&s_and_not0_b64),
        s_or_not0_saveexec_b32 | s_orn1_saveexec_b32 = SaveExec(&s_or_not0_b32),
        s_or_not0_saveexec_b64 | s_orn1_saveexec_b64 = SaveExec(&s_or_not0_b64),
        s_and_not1_saveexec_b32 | s_andn2_saveexec_b32 = SaveExec(&s_and_not1_b32),
        s_and_not1_saveexec_b64 | s_andn2_saveexec_b64 = SaveExec(&s_and_not1_b64),
        s_or_not1_saveexec_b32 | s_orn2_saveexec_b32 = SaveExec(&s_or_not1_b32),
        s_or_not1_saveexec_b64 | s_orn2_saveexec_b64 = SaveExec(&s_or_not1_b64),
        s_and_not0_wrexec_b32 | s_andn1_wrexec_b32 = WriteExec(&s_and_not0_b32),
        s_and_not0_wrexec_b64 | s_andn1_wrexec_b64 = WriteExec(&s_and_not0_b64),
        s_and_not1_wrexec_b32 | s_andn2_wrexec_b32 = WriteExec(&s_and_not1_b32),
        s_and_not1_wrexec_b64 | s_andn2_wrexec_b64 = WriteExec(&s_and_not1_b64),
        s_movrels_b32 = MoveRelative(Relative::Source, U32),
        s_movrels_b64 = MoveRelative(Relative::Source, U64),
        s_movreld_b32 = MoveRelative(Relative::Destination, U32),
        s_movreld_b64 = MoveRelative(Relative::Destination, U64),
        s_movrelsd_2_b32 = MoveRelative(Relative::Separate, U32), s_getpc_b64 = GetPc, s_setpc_b64 = SetPc,
        s_swappc_b64 = SwapPc, s_rfe_b64 = ReturnFromTrap, s_sendmsg_rtn_b32 = Query(U32),
        s_sendmsg_rtn_b64 = Query(U64), s_ceil_f32 = Float(V::Plain(&v_ceil_f32)),
        s_floor_f32 = Float(V::Plain(&v_floor_f32)), s_trunc_f32 = Float(V::Plain(&v_trunc_f32)),
        s_rndne_f32 = Float(V::Plain(&v_rndne_f32)), s_cvt_f32_i32 = Float(V::Plain(&v_cvt_f32_i32)),
        s_cvt_f32_u32 = Float(V::Plain(&v_cvt_f32_u32)), s_cvt_i32_f32 = Float(V::Plain(&v_cvt_i32_f32)),
        s_cvt_u32_f32 = Float(V::Plain(&v_cvt_u32_f32)), s_cvt_f16_f32 = Float(V::Plain(&v_cvt_f16_f32)),
        s_cvt_f32_f16 = Float(V::Plain(&v_cvt_f32_f16)), s_cvt_hi_f32_f16 = FloatOfHighHalf(&v_cvt_f32_f16),
        s_ceil_f16 = Float(V::Plain(&v_ceil_f16)), s_floor_f16 = Float(V::Plain(&v_floor_f16)),
        s_trunc_f16 = Float(V::Plain(&v_trunc_f16)), s_rndne_f16 = Float(V::Plain(&v_rndne_f16)),
        s_add_u32 | s_add_co_u32, s_sub_u32 | s_sub_co_u32, s_add_i32 | s_add_co_i32,
        s_sub_i32 | s_sub_co_i32, s_addc_u32 | s_add_co_ci_u32, s_subb_u32 | s_sub_co_ci_u32, s_absdiff_i32,
        s_lshl_b32, s_lshl_b64, s_lshr_b32, s_lshr_b64, s_ashr_i32, s_ashr_i64, s_lshl1_add_u32,
        s_lshl2_add_u32, s_lshl3_add_u32, s_lshl4_add_u32, s_min_i32, s_min_u32, s_max_i32, s_max_u32,
        s_and_b32, s_and_b64, s_or_b32, s_or_b64, s_xor_b32, s_xor_b64, s_nand_b32, s_nand_b64, s_nor_b32,
        s_nor_b64, s_xnor_b32, s_xnor_b64, s_and_not1_b32 | s_andn2_b32, s_and_not1_b64 | s_andn2_b64,
        s_or_not1_b32 | s_orn2_b32, s_or_not1_b64 | s_orn2_b64, s_bfe_u32, s_bfe_i32, s_bfe_u64, s_bfe_i64,
        s_bfm_b32, s_bfm_b64, s_mul_i32, s_mul_hi_u32, s_mul_hi_i32, s_cselect_b32, s_cselect_b64,
        s_pack_ll_b32_b16, s_pack_lh_b32_b16, s_pack_hh_b32_b16, s_pack_hl_b32_b16,
        s_add_f32 = Float(V::Plain(&v_add_f32)), s_sub_f32 = Float(V::Plain(&v_sub_f32)),
        s_min_f32 = Float(V::Plain(&v_min_f32)), s_max_f32 = Float(V::Plain(&v_max_f32)),
        s_mul_f32 = Float(V::Plain(&v_mul_f32)), s_fmaak_f32 = Float(V::AddLiteral(&v_fma_f32)),
        s_fmamk_f32 = Float(V::MultiplyLiteral(&v_fma_f32)), s_fmac_f32 = Float(V::Accumulate(&v_fma_f32)),
        s_cvt_pk_rtz_f16_f32 = Float(V::Plain(&v_cvt_pk_rtz_f16_f32)),
        s_add_f16 = Float(V::Plain(&v_add_f16)), s_sub_f16 = Float(V::Plain(&v_sub_f16)),
        s_min_f16 = Float(V::Plain(&v_min_f16)), s_max_f16 = Float(V::Plain(&v_max_f16)),
        s_mul_f16 = Float(V::Plain(&v_mul_f16)), s_fmac_f16 = Float(V::Accumulate(&v_fma_f16)), s_cmp_eq_i32,
        s_cmp_lg_i32, s_cmp_gt_i32, s_cmp_ge_i32, s_cmp_lt_i32, s_cmp_le_i32, s_cmp_eq_u32, s_cmp_lg_u32,
        s_cmp_gt_u32, s_cmp_ge_u32, s_cmp_lt_u32, s_cmp_le_u32, s_bitcmp0_b32, s_bitcmp1_b32, s_bitcmp0_b64,
        s_bitcmp1_b64, s_cmp_eq_u64, s_cmp_lg_u64, s_movk_i32 = Plain(&s_mov_b32), s_version = Nop,
        s_cmovk_i32 = Update(&s_cselect_b32), s_cmpk_eq_i32 = CompareImmediate(&s_cmp_eq_i32),
        s_cmpk_lg_i32 = CompareImmediate(&s_cmp_lg_i32), s_cmpk_gt_i32 = CompareImmediate(&s_cmp_gt_i32),
        s_cmpk_ge_i32 = CompareImmediate(&s_cmp_ge_i32), s_cmpk_lt_i32 = CompareImmediate(&s_cmp_lt_i32),
        s_cmpk_le_i32 = CompareImmediate(&s_cmp_le_i32), s_cmpk_eq_u32 = CompareImmediate(&s_cmp_eq_u32),
        s_cmpk_lg_u32 = CompareImmediate(&s_cmp_lg_u32), s_cmpk_gt_u32 = CompareImmediate(&s_cmp_gt_u32),
        s_cmpk_ge_u32 = CompareImmediate(&s_cmp_ge_u32), s_cmpk_lt_u32 = CompareImmediate(&s_cmp_lt_u32),
        s_cmpk_le_u32 = CompareImmediate(&s_cmp_le_u32), s_addk_i32 | s_addk_co_i32 = Update(&s_add_i32),
        s_mulk_i32 = Update(&s_mul_i32), s_getreg_b32 = GetRegister, s_setreg_b32 = SetRegister,
        s_setreg_imm32_b32 = SetRegisterToLiteral, s_call_b64 = Call,
        s_waitcnt_vscnt | s_wait_storecnt = WaitForStores,
        s_waitcnt_vmcnt | s_wait_loadcnt = WaitFor(Counters::VECTOR),
        s_waitcnt_expcnt | s_wait_expcnt | s_wait_bvhcnt = WaitFor(Counters::NONE),
        s_waitcnt_lgkmcnt = WaitFor(Counters::LDS_AND_SCALAR), s_nop = Nop, s_sethalt = SetHalt,
        s_sleep | s_sleep_var = Sleep, s_set_inst_prefetch_distance | s_inst_prefetch = Nop, s_clause = Nop,
        s_delay_alu = Nop, s_waitcnt_depctr | s_wait_alu = Nop, s_waitcnt = Wait, s_wait_idle = WaitIdle,
        s_trap = Trap, s_round_mode = RoundMode, s_denorm_mode = DenormMode, s_code_end = Illegal,
        s_branch = Branch(Always), s_cbranch_scc0 = Branch(SccClear), s_cbranch_scc1 = Branch(SccSet),
        s_cbranch_vccz = Branch(VccZero), s_cbranch_vccnz = Branch(VccNotZero),
        s_cbranch_execz = Branch(ExecZero), s_cbranch_execnz = Branch(ExecNotZero),
        s_cbranch_cdbgsys = Branch(Never), s_cbranch_cdbguser = Branch(Never),
        s_cbranch_cdbgsys_or_user = Branch(Never), s_cbranch_cdbgsys_and_user = Branch(Never), s_endpgm = End,
        s_wakeup = Nop, s_setprio = Nop, s_sendmsg = Message, s_incperflevel = Nop, s_decperflevel = Nop,
        s_ttracedata = Nop, s_ttracedata_imm = Nop, s_icache_inv = Cache(CacheOp::InvalidateInstructions),
        s_barrier = Barrier,

        // Dropped after gfx9 or gfx10.
        s_ff0_i32_b32, s_ff0_i32_b64, s_set_gpr_idx_on = IndexOn, s_set_gpr_idx_off = IndexOff,
        s_set_gpr_idx_idx = UpdateM0(&s_set_gpr_idx_idx), s_set_gpr_idx_mode = UpdateM0(&s_set_gpr_idx_mode),

        // Added by gfx12.
        s_add_nc_u64, s_sub_nc_u64, s_mul_u64, s_min_num_f16 = Float(V::Plain(&v_min_num_f16)),
        s_min_num_f32 = Float(V::Plain(&v_min_num_f32)), s_max_num_f16 = Float(V::Plain(&v_max_num_f16)),
        s_max_num_f32 = Float(V::Plain(&v_max_num_f32)), s_minimum_f16 = Float(V::Plain(&v_minimum_f16)),
        s_minimum_f32 = Float(V::Plain(&v_minimum_f32)), s_maximum_f16 = Float(V::Plain(&v_maximum_f16)),
        s_maximum_f32 = Float(V::Plain(&v_maximum_f32)), s_barrier_signal = Arrive { tells_if_first: false },
        s_barrier_signal_isfirst = Arrive { tells_if_first: true }, s_barrier_wait = AwaitArrivals,
        s_wait_samplecnt = WaitFor(Counters::SAMPLE), s_wait_dscnt = WaitFor(Counters::LDS),
        s_wait_kmcnt = WaitFor(Counters::SCALAR), s_wait_loadcnt_dscnt = WaitForLocalAnd { stores: false },
        s_wait_storecnt_dscnt = WaitForLocalAnd { stores: true },
    }

    /// Without the prefix `s_` or `s_buffer_`.
    scalar_memory -> M {
        load_b32 | load_dword = M::Load(bytes(4)), load_b64 | load_dwordx2 = M::Load(bytes(8)),
        load_b96 = M::Load(bytes(12)), load_b128 | load_dwordx4 = M::Load(bytes(16)),
        load_b256 | load_dwordx8 = M::Load(bytes(32)), load_b512 | load_dwordx16 = M::Load(bytes(64)),
        load_u8 = M::Load(bytes(1)), load_i8 = M::Load(signed(1)), load_u16 = M::Load(bytes(2)),
        load_i16 = M::Load(signed(2)), memtime = M::Query(Q::Cycles, U64),
        memrealtime = M::Query(Q::SteadyCounter, U64), get_waveid_in_workgroup = M::Query(Q::WaveIndex, U32),
        gl1_inv = M::Cache(CacheOp::InvalidateL1),
        dcache_inv | dcache_inv_vol = M::Cache(CacheOp::InvalidateScalar), dcache_wb | dcache_wb_vol = M::Nop,
        prefetch_inst | prefetch_inst_pc_rel | prefetch_data | prefetch_data_pc_rel = M::Nop,
    }
}
