// The second-level trap handler. It reports why a wave trapped, and halts the wave.
//
// The kernel's handler (cwsr_trap_handler_gfx*.asm) jumps here with:
//   ttmp0, ttmp1   the wave's PC in the low 48 bits, and above them the id of an s_trap
//   ttmp12         the wave's STATUS, or on gfx12 its STATE_PRIV
//   ttmp14, ttmp15 the address of a word for the report, or zero where the kernel passes the interrupt on
//   ttmp2, ttmp3   free
// Nothing is assumed about the kernel's own registers. The rest of the page serves instruction prefetch.

.set MAJOR, .amdgcn.gfx_generation_number
.set MINOR, .amdgcn.gfx_generation_minor
.set IS_CDNA3, MAJOR == 9 && MINOR >= 4

.set TRAP_ID_ABORT, 2
.set TRAP_ID_DEBUG, 3

// Where a trap's id lies in ttmp1, the causes in their register, and the halt bit in ttmp12.
.if MAJOR >= 12
  .set TRAP_ID_FIELD, 28 | (4 << 16)
  .set CAUSE_MEM_VIOL, 4
  .set CAUSE_ILLEGAL_INST, 6
  .set CAUSE_XNACK_ERROR, 12
  .set HALT, 14
.else
  .set TRAP_ID_FIELD, 16 | (8 << 16)
  .set CAUSE_MEM_VIOL, 8
  .set CAUSE_ILLEGAL_INST, 11
  .set CAUSE_XNACK_ERROR, 28
  .set HALT, 13
.endif

// The interrupt carries the doorbell's id and, above it, bit (code - 1) for an EC_QUEUE_WAVE_* code.
.set DOORBELL_BITS, 10
.set REPORT_ABORT, 1 << 0
.set REPORT_TRAP, 1 << 1
.set REPORT_MATH_ERROR, 1 << 2
.set REPORT_ILLEGAL_INSTRUCTION, 1 << 3
.set REPORT_MEMORY_VIOLATION, 1 << 4
.set REPORT_APERTURE_VIOLATION, 1 << 5

.macro wait_for_everything
  .if MAJOR >= 12
    s_wait_idle
  .else
    s_waitcnt vmcnt(0) lgkmcnt(0)
    .if MAJOR >= 10
      s_waitcnt_vscnt null, 0
    .endif
  .endif
.endm

.text
  s_bfe_u32 ttmp3, ttmp1, TRAP_ID_FIELD
  s_cselect_b32 ttmp2, REPORT_TRAP, REPORT_MATH_ERROR

  // A breakpoint with no debugger is stepped over.
  s_cmp_eq_u32 ttmp3, TRAP_ID_DEBUG
  s_cbranch_scc1 advance

  // Each more specific cause replaces the one before it.
  s_cmp_eq_u32 ttmp3, TRAP_ID_ABORT
  s_cselect_b32 ttmp2, REPORT_ABORT, ttmp2
.if MAJOR >= 12
  s_getreg_b32 ttmp3, hwreg(HW_REG_EXCP_FLAG_PRIV)
.else
  s_getreg_b32 ttmp3, hwreg(HW_REG_TRAPSTS)
.endif
  s_bitcmp1_b32 ttmp3, CAUSE_ILLEGAL_INST
  s_cselect_b32 ttmp2, REPORT_ILLEGAL_INSTRUCTION, ttmp2
  s_bitcmp1_b32 ttmp3, CAUSE_MEM_VIOL
  s_cselect_b32 ttmp2, REPORT_APERTURE_VIOLATION, ttmp2
  s_bitcmp1_b32 ttmp3, CAUSE_XNACK_ERROR
  s_cselect_b32 ttmp2, REPORT_MEMORY_VIOLATION, ttmp2
  s_lshl_b32 ttmp2, ttmp2, DOORBELL_BITS

  // The wave never goes on, so its registers are free once their loads have landed.
  wait_for_everything
.if MAJOR >= 11
  s_sendmsg_rtn_b32 ttmp3, sendmsg(MSG_RTN_GET_DOORBELL)
  wait_for_everything
.else
  // The answer replaces EXEC, and no counter covers it. Its top bit is clear.
  s_mov_b32 exec_lo, 1 << 31
  s_sendmsg sendmsg(MSG_GET_DOORBELL)
await_doorbell:
  s_nop 7
  s_bitcmp1_b32 exec_lo, 31
  s_cbranch_scc1 await_doorbell
  s_mov_b32 ttmp3, exec_lo
.endif
  s_and_b32 ttmp3, ttmp3, (1 << DOORBELL_BITS) - 1
  s_or_b32 m0, ttmp2, ttmp3
  s_nop 0 // s_sendmsg may not directly follow a write to m0
  s_sendmsg sendmsg(MSG_INTERRUPT)
  wait_for_everything

  s_cmp_eq_u64 ttmp[14:15], 0
  s_cbranch_scc1 halt
  s_mov_b64 exec, 1
.if MAJOR >= 12
  s_wait_alu 0
.endif
  v_mov_b32 v0, 0
  v_lshrrev_b32 v1, DOORBELL_BITS, ttmp2
.if MAJOR >= 12
  global_store_b32 v0, v1, ttmp[14:15] scope:SCOPE_SYS
.elseif IS_CDNA3
  global_store_dword v0, v1, ttmp[14:15] sc0 sc1
.else
  global_store_dword v0, v1, ttmp[14:15]
.endif
  wait_for_everything

halt:
  // A wave that is halted at s_endpgm cannot be saved, so it halts in the loop below instead of where it was.
  s_bitset1_b32 ttmp12, HALT
  s_getpc_b64 ttmp[0:1]
  s_branch advance
parked:
  s_sethalt 1
  s_branch parked

// Returns to the instruction after the one at ttmp[0:1].
advance:
  s_and_b32 ttmp1, ttmp1, 0xffff
  s_add_u32 ttmp0, ttmp0, 4
  s_addc_u32 ttmp1, ttmp1, 0

  // On chips that can replay accesses, the kernel's handler has moved that state out of IB_STS.
.if MAJOR == 9
  .if IS_CDNA3
    s_lshr_b32 ttmp2, ttmp13, 26
  .else
    s_lshr_b32 ttmp2, ttmp11, 26
  .endif
  s_lshl_b32 ttmp2, ttmp2, 15
  s_setreg_b32 hwreg(HW_REG_IB_STS), ttmp2
.elseif MAJOR == 10 && MINOR < 3
  s_bfe_u32 ttmp2, ttmp11, 24 | (7 << 16)
  s_lshl_b32 ttmp2, ttmp2, 15
  s_bitcmp1_b32 ttmp11, 31
  s_cselect_b32 ttmp3, 1 << 25, 0
  s_or_b32 ttmp2, ttmp2, ttmp3
  s_setreg_b32 hwreg(HW_REG_IB_STS), ttmp2
.endif

  // Only writes to these registers restore their zero flags in STATUS.
  s_and_b64 exec, exec, exec
  s_and_b64 vcc, vcc, vcc
.if MAJOR >= 12
  // From SCC to the poison bit. The barrier's state below them may have changed meanwhile.
  s_lshr_b32 ttmp12, ttmp12, 9
  s_setreg_b32 hwreg(HW_REG_STATE_PRIV, 9, 7), ttmp12
.else
  s_setreg_b32 hwreg(HW_REG_STATUS), ttmp12
.endif
  s_rfe_b64 ttmp[0:1]
