// The second-level trap handler for gfx11. It reports why a wave trapped, and halts the wave.
//
// The kernel's handler (cwsr_trap_handler_gfx10.asm) jumps here with:
//   ttmp0, ttmp1   the wave's PC in the low 48 bits, and the id of an s_trap in bits 23:16 of ttmp1
//   ttmp12         the wave's STATUS
//   ttmp14, ttmp15 the address of a word for the report, or zero where the kernel passes the interrupt on
//   ttmp2, ttmp3   free
// Nothing is assumed about the kernel's own registers.

.set TRAP_ID_FIELD, 16 | (8 << 16)
.set TRAP_ID_ABORT, 2
.set TRAP_ID_DEBUG, 3

.set TRAPSTS_MEM_VIOL, 8
.set TRAPSTS_ILLEGAL_INST, 11
.set TRAPSTS_XNACK_ERROR, 28
.set STATUS_HALT, 13

// The interrupt carries the doorbell's id and, above it, bit (code - 1) for an EC_QUEUE_WAVE_* code.
.set DOORBELL_BITS, 10
.set REPORT_ABORT, 1 << 0
.set REPORT_TRAP, 1 << 1
.set REPORT_MATH_ERROR, 1 << 2
.set REPORT_ILLEGAL_INSTRUCTION, 1 << 3
.set REPORT_MEMORY_VIOLATION, 1 << 4
.set REPORT_APERTURE_VIOLATION, 1 << 5

.text
  s_bfe_u32 ttmp3, ttmp1, TRAP_ID_FIELD
  s_cselect_b32 ttmp2, REPORT_TRAP, REPORT_MATH_ERROR

  // A breakpoint with no debugger is stepped over.
  s_cmp_eq_u32 ttmp3, TRAP_ID_DEBUG
  s_cbranch_scc1 advance

  // Each more specific cause replaces the one before it.
  s_cmp_eq_u32 ttmp3, TRAP_ID_ABORT
  s_cselect_b32 ttmp2, REPORT_ABORT, ttmp2
  s_getreg_b32 ttmp3, hwreg(HW_REG_TRAPSTS)
  s_bitcmp1_b32 ttmp3, TRAPSTS_ILLEGAL_INST
  s_cselect_b32 ttmp2, REPORT_ILLEGAL_INSTRUCTION, ttmp2
  s_bitcmp1_b32 ttmp3, TRAPSTS_MEM_VIOL
  s_cselect_b32 ttmp2, REPORT_APERTURE_VIOLATION, ttmp2
  s_bitcmp1_b32 ttmp3, TRAPSTS_XNACK_ERROR
  s_cselect_b32 ttmp2, REPORT_MEMORY_VIOLATION, ttmp2
  s_lshl_b32 ttmp2, ttmp2, DOORBELL_BITS

  s_sendmsg_rtn_b32 ttmp3, sendmsg(MSG_RTN_GET_DOORBELL)
  s_waitcnt lgkmcnt(0)
  s_and_b32 ttmp3, ttmp3, (1 << DOORBELL_BITS) - 1
  s_or_b32 m0, ttmp2, ttmp3
  s_nop 0 // s_sendmsg may not directly follow a write to m0
  s_sendmsg sendmsg(MSG_INTERRUPT)
  s_waitcnt lgkmcnt(0)

  // The wave never goes on, so its vector registers are free once their loads have landed.
  s_cmp_eq_u64 ttmp[14:15], 0
  s_cbranch_scc1 halt
  s_waitcnt vmcnt(0)
  s_mov_b64 exec, 1
  v_mov_b32 v0, 0
  v_lshrrev_b32 v1, DOORBELL_BITS, ttmp2
  global_store_b32 v0, v1, ttmp[14:15]
  s_waitcnt_vscnt null, 0

halt:
  // A wave that is halted at s_endpgm cannot be saved, so it halts in the loop below instead of where it was.
  s_bitset1_b32 ttmp12, STATUS_HALT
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
  // Only writes to these registers restore their zero flags in STATUS.
  s_and_b64 exec, exec, exec
  s_and_b64 vcc, vcc, vcc
  s_setreg_b32 hwreg(HW_REG_STATUS), ttmp12
  s_rfe_b64 ttmp[0:1]

// Instruction fetch runs ahead.
.rept 96
  s_code_end
.endr
