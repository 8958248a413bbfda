//! What std and libc would bring: the entry point, a heap, output, and the functions that the compiler calls.

use core::arch::{asm, naked_asm};
use core::panic::PanicInfo;

use linked_list_allocator::LockedHeap;
use rustix::fd::BorrowedFd;
use rustix::{io, stdio};

const HEAP_BYTES: usize = 4 << 20;
const SYS_EXIT_GROUP: usize = 231;

#[global_allocator]
static HEAP: LockedHeap = LockedHeap::empty();
static mut ARENA: [u8; HEAP_BYTES] = [0; HEAP_BYTES];

#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    // Linux aligns the stack to 16 bytes, as a call needs.
    naked_asm!("xor ebp, ebp", "mov rdi, rsp", "call {start}", start = sym start)
}

/// `stack` has the count of arguments, the arguments, a null, and the environment.
extern "C" fn start(stack: *mut usize) -> ! {
    // SAFETY: Linux lays the stack out so, and nothing else ever takes the arena.
    unsafe {
        // This finds the vDSO, so that reading the clock is no system call.
        rustix::param::init(stack.add(*stack + 2).cast());
        HEAP.lock().init((&raw mut ARENA).cast(), HEAP_BYTES);
    }
    exit(crate::main())
}

fn exit(status: i32) -> ! {
    // SAFETY: the call touches no memory, and does not return.
    unsafe { asm!("syscall", in("rax") SYS_EXIT_GROUP, in("rdi") status, options(noreturn, nostack)) }
}

pub fn print(text: &str) {
    // SAFETY: this program never closes the descriptor.
    write_all(unsafe { stdio::stdout() }, text.as_bytes());
}

pub fn eprint(text: &str) {
    // SAFETY: this program never closes the descriptor.
    write_all(unsafe { stdio::stderr() }, text.as_bytes());
}

fn write_all(fd: BorrowedFd, mut bytes: &[u8]) {
    while !bytes.is_empty()
        && let Ok(written) = io::retry_on_intr(|| io::write(fd, bytes))
    {
        bytes = &bytes[written..];
    }
}

#[panic_handler]
fn panic(info: &PanicInfo) -> ! {
    eprint(&alloc::format!("bare: {info}\n"));
    exit(101)
}

// These are assembly, because the compiler turns the same loops in Rust into calls to themselves.
core::arch::global_asm!(
    ".globl memcpy, memmove, memset, memcmp, bcmp, strlen",
    "memmove:",
    "    mov rax, rdi",
    "    sub rax, rsi",
    "    cmp rax, rdx",
    "    jae memcpy",
    // The destination starts within the source, so copy backwards.
    "    mov rax, rdi",
    "2:  mov cl, [rsi + rdx - 1]",
    "    mov [rdi + rdx - 1], cl",
    "    dec rdx",
    "    jnz 2b",
    "    ret",
    "memcpy:",
    "    mov rax, rdi",
    "    mov rcx, rdx",
    "    rep movsb",
    "    ret",
    "memset:",
    "    mov r8, rdi",
    "    mov eax, esi",
    "    mov rcx, rdx",
    "    rep stosb",
    "    mov rax, r8",
    "    ret",
    "memcmp:",
    "bcmp:",
    "    xor eax, eax",
    "    mov rcx, rdx",
    "    repe cmpsb",
    "    je 3f",
    "    movzx eax, byte ptr [rdi - 1]",
    "    movzx ecx, byte ptr [rsi - 1]",
    "    sub eax, ecx",
    "3:  ret",
    "strlen:",
    "    mov rax, -1",
    "4:  inc rax",
    "    cmp byte ptr [rdi + rax], 0",
    "    jne 4b",
    "    ret",
    // The prebuilt `core` and `alloc` name these, but nothing unwinds when a panic aborts.
    ".globl rust_eh_personality, _Unwind_Resume",
    "rust_eh_personality:",
    "_Unwind_Resume:",
    "    ud2",
);
