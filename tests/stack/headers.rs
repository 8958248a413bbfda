//! Our layouts and numbers are those of the kernel's and HSA's headers, as a C compiler reads them.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use hsa_queue::layout::{self, Header};
use kfd::uapi::{self, Layout};

/// The kernel extends this struct, and writes no more of it than is asked for.
const PREFIX_ONLY: &str = "struct drm_amdgpu_info_device";

/// C expressions, each with the value that we give it.
type Claims = Vec<(String, u64)>;

fn layout_claims(layouts: &[Layout]) -> Claims {
    let mut claims = Claims::new();
    for &Layout { c_type, size, fields } in layouts {
        if c_type != PREFIX_ONLY {
            claims.push((format!("sizeof({c_type})"), size as u64));
        }
        for &(field, offset, size) in fields.iter().filter(|(field, ..)| !field.starts_with('_')) {
            claims.push((format!("offsetof({c_type}, {field})"), offset as u64));
            claims.push((format!("sizeof((({c_type} *)0)->{field})"), size as u64));
        }
    }
    claims
}

fn assert_claims(include: &Path, headers: &[&str], claims: &Claims) {
    let mut source = String::new();
    for header in ["stddef.h", "stdint.h", "stdio.h"].iter().chain(headers) {
        writeln!(source, "#include <{header}>").unwrap();
    }
    source += "int main(void) {\n";
    for (expression, _) in claims {
        writeln!(source, r#"printf("%llu\n", (unsigned long long)({expression}));"#).unwrap();
    }
    source += "}\n";
    let program = testkit::host_program(&source, &["-I", include.to_str().unwrap()]);
    let values: Vec<u64> =
        testkit::run(&mut Command::new(program)).lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(values.len(), claims.len());
    let wrong: Vec<_> = claims.iter().zip(values).filter(|((_, ours), theirs)| ours != theirs).collect();
    assert!(wrong.is_empty(), "((expression, ours), theirs): {wrong:#?}");
}

#[test]
fn the_kernels_structs_requests_and_constants_match() {
    let Some(prefix) = testkit::rocm() else { return };
    let mut claims = layout_claims(uapi::LAYOUTS);
    claims.extend(uapi::REQUESTS.iter().map(|&(name, code)| (name.into(), code.into())));
    // C sign-extends `1 << 31`.
    claims.extend(uapi::CONSTANTS.iter().map(|&(name, value)| (format!("(uint32_t)({name})"), value)));
    let headers = ["linux/kfd_ioctl.h", "linux/kfd_sysfs.h", "drm/amdgpu_drm.h"];
    assert_claims(&prefix.join("x86_64-conda-linux-gnu/sysroot/usr/include"), &headers, &claims);
}

#[test]
fn hsas_packets_queue_and_signal_match() {
    let Some(prefix) = testkit::rocm() else { return };
    let header = |header: Header| u64::from(header.into_bits());
    let numbers = [
        ("offsetof(hsa_queue_t, type)", std::mem::offset_of!(layout::HsaQueue, _type) as u64),
        ("_Alignof(amd_signal_t)", align_of::<hsa_queue::Signal>() as u64),
        ("1 << HSA_PACKET_HEADER_TYPE", header(Header::new().with_packet_type(1))),
        ("1 << HSA_PACKET_HEADER_BARRIER", header(Header::new().with_barrier(true))),
        ("1 << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE", header(Header::new().with_acquire_scope(1))),
        ("1 << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE", header(Header::new().with_release_scope(1))),
        ("HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS", 0),
    ];
    let mut claims = layout_claims(layout::LAYOUTS);
    claims.extend(numbers.map(|(expression, value)| (expression.into(), value)));
    macro_rules! constants {
        ($($prefix:literal: $($name:ident)*;)*) => {
            claims.extend([$($((concat!($prefix, stringify!($name)).into(), layout::$name as u64)),*),*])
        };
    }
    constants! {
        "HSA_": PACKET_TYPE_VENDOR_SPECIFIC PACKET_TYPE_INVALID PACKET_TYPE_KERNEL_DISPATCH PACKET_TYPE_BARRIER_AND
            PACKET_TYPE_BARRIER_OR FENCE_SCOPE_NONE FENCE_SCOPE_AGENT FENCE_SCOPE_SYSTEM QUEUE_TYPE_MULTI
            QUEUE_FEATURE_KERNEL_DISPATCH;
        "AMD_": QUEUE_PROPERTIES_IS_PTR64 QUEUE_PROPERTIES_ENABLE_PROFILING QUEUE_PROPERTIES_USE_SCRATCH_ONCE
            SIGNAL_KIND_USER SIGNAL_KIND_DOORBELL;
    }
    assert_claims(
        &prefix.join("include"),
        &["hsa/hsa.h", "hsa/amd_hsa_queue.h", "hsa/amd_hsa_signal.h"],
        &claims,
    );
}
