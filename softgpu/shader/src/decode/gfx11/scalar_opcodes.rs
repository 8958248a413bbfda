//! The opcodes of gfx11's scalar encodings.

use crate::CacheOp;
use crate::decode::ScalarForm::{self, *};
use crate::decode::{VectorForm as V, opcodes};
use crate::ops::value::Ty::{U32, U64};
use crate::ops::{convert::*, float::*, scalar::*};
use crate::scoreboard::Counters;
use crate::step::Condition::*;
use crate::step::Relative;

opcodes! {
    sop1 -> ScalarForm {
        0 s_mov_b32, 1 s_mov_b64, 2 s_cmov_b32 = Update(&s_cselect_b32),
        3 s_cmov_b64 = Update(&s_cselect_b64), 4 s_brev_b32, 5 s_brev_b64, 8 s_ctz_i32_b32, 9 s_ctz_i32_b64,
        10 s_clz_i32_u32, 11 s_clz_i32_u64, 12 s_cls_i32, 13 s_cls_i32_i64, 14 s_sext_i32_i8,
        15 s_sext_i32_i16, 16 s_bitset0_b32 = Update(&s_bitset0_b32),
        17 s_bitset0_b64 = Update(&s_bitset0_b64), 18 s_bitset1_b32 = Update(&s_bitset1_b32),
        19 s_bitset1_b64 = Update(&s_bitset1_b64), 20 s_bitreplicate_b64_b32, 21 s_abs_i32,
        22 s_bcnt0_i32_b32, 23 s_bcnt0_i32_b64, 24 s_bcnt1_i32_b32, 25 s_bcnt1_i32_b64, 26 s_quadmask_b32,
        27 s_quadmask_b64, 28 s_wqm_b32, 29 s_wqm_b64, 30 s_not_b32, 31 s_not_b64,
        32 s_and_saveexec_b32 = SaveExec(&s_and_b32), 33 s_and_saveexec_b64 = SaveExec(&s_and_b64),
        34 s_or_saveexec_b32 = SaveExec(&s_or_b32), 35 s_or_saveexec_b64 = SaveExec(&s_or_b64),
        36 s_xor_saveexec_b32 = SaveExec(&s_xor_b32), 37 s_xor_saveexec_b64 = SaveExec(&s_xor_b64),
        38 s_nand_saveexec_b32 = SaveExec(&s_nand_b32), 39 s_nand_saveexec_b64 = SaveExec(&s_nand_b64),
        40 s_nor_saveexec_b32 = SaveExec(&s_nor_b32), 41 s_nor_saveexec_b64 = SaveExec(&s_nor_b64),
        42 s_xnor_saveexec_b32 = SaveExec(&s_xnor_b32), 43 s_xnor_saveexec_b64 = SaveExec(&s_xnor_b64),
        44 s_and_not0_saveexec_b32 = SaveExec(&s_and_not0_b32),
        45 s_and_not0_saveexec_b64 = SaveExec(&s_and_not0_b64),
        46 s_or_not0_saveexec_b32 = SaveExec(&s_or_not0_b32),
        47 s_or_not0_saveexec_b64 = SaveExec(&s_or_not0_b64),
        48 s_and_not1_saveexec_b32 = SaveExec(&s_and_not1_b32),
        49 s_and_not1_saveexec_b64 = SaveExec(&s_and_not1_b64),
        50 s_or_not1_saveexec_b32 = SaveExec(&s_or_not1_b32),
        51 s_or_not1_saveexec_b64 = SaveExec(&s_or_not1_b64),
        52 s_and_not0_wrexec_b32 = WriteExec(&s_and_not0_b32),
        53 s_and_not0_wrexec_b64 = WriteExec(&s_and_not0_b64),
        54 s_and_not1_wrexec_b32 = WriteExec(&s_and_not1_b32),
        55 s_and_not1_wrexec_b64 = WriteExec(&s_and_not1_b64),
        64 s_movrels_b32 = MoveRelative(Relative::Source, U32),
        65 s_movrels_b64 = MoveRelative(Relative::Source, U64),
        66 s_movreld_b32 = MoveRelative(Relative::Destination, U32),
        67 s_movreld_b64 = MoveRelative(Relative::Destination, U64),
        68 s_movrelsd_2_b32 = MoveRelative(Relative::Separate, U32), 71 s_getpc_b64 = GetPc,
        72 s_setpc_b64 = SetPc, 73 s_swappc_b64 = SwapPc, 74 s_rfe_b64 = ReturnFromTrap,
        76 s_sendmsg_rtn_b32 = Query(U32), 77 s_sendmsg_rtn_b64 = Query(U64),
        96 s_ceil_f32 = Float(V::Plain(&v_ceil_f32)), 97 s_floor_f32 = Float(V::Plain(&v_floor_f32)),
        98 s_trunc_f32 = Float(V::Plain(&v_trunc_f32)), 99 s_rndne_f32 = Float(V::Plain(&v_rndne_f32)),
        100 s_cvt_f32_i32 = Float(V::Plain(&v_cvt_f32_i32)),
        101 s_cvt_f32_u32 = Float(V::Plain(&v_cvt_f32_u32)),
        102 s_cvt_i32_f32 = Float(V::Plain(&v_cvt_i32_f32)),
        103 s_cvt_u32_f32 = Float(V::Plain(&v_cvt_u32_f32)),
        104 s_cvt_f16_f32 = Float(V::Plain(&v_cvt_f16_f32)),
        105 s_cvt_f32_f16 = Float(V::Plain(&v_cvt_f32_f16)),
        106 s_cvt_hi_f32_f16 = FloatOfHighHalf(&v_cvt_f32_f16), 107 s_ceil_f16 = Float(V::Plain(&v_ceil_f16)),
        108 s_floor_f16 = Float(V::Plain(&v_floor_f16)), 109 s_trunc_f16 = Float(V::Plain(&v_trunc_f16)),
        110 s_rndne_f16 = Float(V::Plain(&v_rndne_f16)),
    }

    sop2 -> ScalarForm {
        0 s_add_u32, 1 s_sub_u32, 2 s_add_i32, 3 s_sub_i32, 4 s_addc_u32, 5 s_subb_u32, 6 s_absdiff_i32,
        8 s_lshl_b32, 9 s_lshl_b64, 10 s_lshr_b32, 11 s_lshr_b64, 12 s_ashr_i32, 13 s_ashr_i64,
        14 s_lshl1_add_u32, 15 s_lshl2_add_u32, 16 s_lshl3_add_u32, 17 s_lshl4_add_u32, 18 s_min_i32,
        19 s_min_u32, 20 s_max_i32, 21 s_max_u32, 22 s_and_b32, 23 s_and_b64, 24 s_or_b32, 25 s_or_b64,
        26 s_xor_b32, 27 s_xor_b64, 28 s_nand_b32, 29 s_nand_b64, 30 s_nor_b32, 31 s_nor_b64, 32 s_xnor_b32,
        33 s_xnor_b64, 34 s_and_not1_b32, 35 s_and_not1_b64, 36 s_or_not1_b32, 37 s_or_not1_b64, 38 s_bfe_u32,
        39 s_bfe_i32, 40 s_bfe_u64, 41 s_bfe_i64, 42 s_bfm_b32, 43 s_bfm_b64, 44 s_mul_i32, 45 s_mul_hi_u32,
        46 s_mul_hi_i32, 48 s_cselect_b32, 49 s_cselect_b64, 50 s_pack_ll_b32_b16, 51 s_pack_lh_b32_b16,
        52 s_pack_hh_b32_b16, 53 s_pack_hl_b32_b16, 64 s_add_f32 = Float(V::Plain(&v_add_f32)),
        65 s_sub_f32 = Float(V::Plain(&v_sub_f32)), 66 s_min_f32 = Float(V::Plain(&v_min_f32)),
        67 s_max_f32 = Float(V::Plain(&v_max_f32)), 68 s_mul_f32 = Float(V::Plain(&v_mul_f32)),
        69 s_fmaak_f32 = Float(V::AddLiteral(&v_fma_f32)),
        70 s_fmamk_f32 = Float(V::MultiplyLiteral(&v_fma_f32)),
        71 s_fmac_f32 = Float(V::Accumulate(&v_fma_f32)),
        72 s_cvt_pk_rtz_f16_f32 = Float(V::Plain(&v_cvt_pk_rtz_f16_f32)),
        73 s_add_f16 = Float(V::Plain(&v_add_f16)), 74 s_sub_f16 = Float(V::Plain(&v_sub_f16)),
        75 s_min_f16 = Float(V::Plain(&v_min_f16)), 76 s_max_f16 = Float(V::Plain(&v_max_f16)),
        77 s_mul_f16 = Float(V::Plain(&v_mul_f16)), 78 s_fmac_f16 = Float(V::Accumulate(&v_fma_f16)),
    }

    sopc -> ScalarForm {
        0 s_cmp_eq_i32, 1 s_cmp_lg_i32, 2 s_cmp_gt_i32, 3 s_cmp_ge_i32, 4 s_cmp_lt_i32, 5 s_cmp_le_i32,
        6 s_cmp_eq_u32, 7 s_cmp_lg_u32, 8 s_cmp_gt_u32, 9 s_cmp_ge_u32, 10 s_cmp_lt_u32, 11 s_cmp_le_u32,
        12 s_bitcmp0_b32, 13 s_bitcmp1_b32, 14 s_bitcmp0_b64, 15 s_bitcmp1_b64, 16 s_cmp_eq_u64,
        17 s_cmp_lg_u64,
    }

    sopk -> ScalarForm {
        0 s_movk_i32 = Plain(&s_mov_b32), 1 s_version = Nop, 2 s_cmovk_i32 = Update(&s_cselect_b32),
        3 s_cmpk_eq_i32 = CompareImmediate(&s_cmp_eq_i32), 4 s_cmpk_lg_i32 = CompareImmediate(&s_cmp_lg_i32),
        5 s_cmpk_gt_i32 = CompareImmediate(&s_cmp_gt_i32), 6 s_cmpk_ge_i32 = CompareImmediate(&s_cmp_ge_i32),
        7 s_cmpk_lt_i32 = CompareImmediate(&s_cmp_lt_i32), 8 s_cmpk_le_i32 = CompareImmediate(&s_cmp_le_i32),
        9 s_cmpk_eq_u32 = CompareImmediate(&s_cmp_eq_u32), 10 s_cmpk_lg_u32 = CompareImmediate(&s_cmp_lg_u32),
        11 s_cmpk_gt_u32 = CompareImmediate(&s_cmp_gt_u32),
        12 s_cmpk_ge_u32 = CompareImmediate(&s_cmp_ge_u32),
        13 s_cmpk_lt_u32 = CompareImmediate(&s_cmp_lt_u32),
        14 s_cmpk_le_u32 = CompareImmediate(&s_cmp_le_u32), 15 s_addk_i32 = Update(&s_add_i32),
        16 s_mulk_i32 = Update(&s_mul_i32), 17 s_getreg_b32 = GetRegister, 18 s_setreg_b32 = SetRegister,
        19 s_setreg_imm32_b32 = SetRegisterToLiteral, 20 s_call_b64 = Call, 24 s_waitcnt_vscnt = WaitForStores,
        25 s_waitcnt_vmcnt = WaitFor(Counters::VECTOR),
        26 s_waitcnt_expcnt = WaitFor(Counters::NONE),
        27 s_waitcnt_lgkmcnt = WaitFor(Counters::LDS_AND_SCALAR),
    }

    sopp -> ScalarForm {
        0 s_nop = Nop, 2 s_sethalt = SetHalt, 3 s_sleep = Sleep, 4 s_set_inst_prefetch_distance = Nop,
        5 s_clause = Nop, 7 s_delay_alu = Nop, 8 s_waitcnt_depctr = Nop, 9 s_waitcnt = Wait,
        10 s_wait_idle = WaitIdle, 16 s_trap = Trap, 17 s_round_mode = RoundMode,
        18 s_denorm_mode = DenormMode, 31 s_code_end = Illegal, 32 s_branch = Branch(Always),
        33 s_cbranch_scc0 = Branch(SccClear), 34 s_cbranch_scc1 = Branch(SccSet),
        35 s_cbranch_vccz = Branch(VccZero), 36 s_cbranch_vccnz = Branch(VccNotZero),
        37 s_cbranch_execz = Branch(ExecZero), 38 s_cbranch_execnz = Branch(ExecNotZero),
        39 s_cbranch_cdbgsys = Branch(Never), 40 s_cbranch_cdbguser = Branch(Never),
        41 s_cbranch_cdbgsys_or_user = Branch(Never), 42 s_cbranch_cdbgsys_and_user = Branch(Never),
        48 s_endpgm = End, 52 s_wakeup = Nop, 53 s_setprio = Nop, 54 s_sendmsg = Message,
        56 s_incperflevel = Nop, 57 s_decperflevel = Nop, 58 s_ttracedata = Nop, 59 s_ttracedata_imm = Nop,
        60 s_icache_inv = Cache(CacheOp::InvalidateInstructions), 61 s_barrier = Barrier,
    }
}
