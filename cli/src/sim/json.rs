//! The reports of `--stats` and `--record`. Fields have the names of the kernel's and HSA's headers.

use hsa_queue::layout::{self, AmdQueue};
use kfd::uapi;
use serde_json::{Value, json};
use softgpu::{Counters, PacketRecord, QueueRecord, Record};
use zerocopy::IntoBytes;

pub fn stats(counters: &Counters) -> Value {
    json!({
        "ioctls": counters.ioctls,
        "other_calls": counters.other_calls,
        "allocated_bytes": counters.allocated_bytes,
        "packets": counters.packets,
        "dispatches": counters.dispatches,
        "sdma_copies": counters.sdma_copies,
        "wave_instructions": counters.wave_instructions,
        "lane_instructions": counters.lane_instructions,
    })
}

pub fn record(record: &Record) -> Value {
    json!({
        "queues": record.queues.iter().map(queue).collect::<Value>(),
        "packets": record.packets.iter().map(packet).collect::<Value>(),
    })
}

fn queue(queue: &QueueRecord) -> Value {
    json!({
        "gpu": queue.gpu,
        "parameters": fields("struct kfd_ioctl_create_queue_args", queue.parameters.as_bytes()),
        "ring_flags": queue.ring_flags,
        "pointer_flags": queue.pointer_flags,
        "amd_queue": queue.aql.map(|(description, _)| amd_queue(&description)),
        "save_area_header": queue.aql.map(|(_, header)| fields("struct kfd_context_save_area_header", header.as_bytes())),
    })
}

fn packet(packet: &PacketRecord) -> Value {
    let (kind, body) = match packet.bytes[0] {
        layout::PACKET_TYPE_KERNEL_DISPATCH => {
            ("dispatch", fields("hsa_kernel_dispatch_packet_t", &packet.bytes))
        }
        layout::PACKET_TYPE_VENDOR_SPECIFIC => ("vendor", dwords(&packet.bytes)),
        _ => ("barrier", fields("hsa_barrier_and_packet_t", &packet.bytes)),
    };
    json!({
        "queue": packet.queue,
        "kind": kind,
        "packet": body,
        "amd_queue": amd_queue(&packet.amd_queue),
        "descriptor": packet.descriptor.map(|descriptor| dwords(descriptor.as_bytes())),
        "payload": dwords(&packet.payload),
    })
}

fn amd_queue(description: &AmdQueue) -> Value {
    let mut value = fields("amd_queue_t", description.as_bytes());
    value["hsa_queue"] = fields("hsa_queue_t", description.hsa_queue.as_bytes());
    value
}

/// A C struct as an object. A field of more than eight bytes becomes an array.
fn fields(c_type: &str, bytes: &[u8]) -> Value {
    let layouts = uapi::LAYOUTS.iter().chain(layout::LAYOUTS).filter(|layout| layout.c_type == c_type);
    let field = |&(name, offset, size): &(&str, usize, usize)| {
        let bytes = &bytes[offset..][..size];
        (name.trim_start_matches('_').to_owned(), if size <= 8 { number(bytes) } else { dwords(bytes) })
    };
    layouts.flat_map(|layout| layout.fields).map(field).collect()
}

fn dwords(bytes: &[u8]) -> Value {
    bytes.chunks(4).map(number).collect()
}

fn number(little_endian: &[u8]) -> Value {
    little_endian.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)).into()
}
