//! What BareCL gives the GPU is what ROCr and HIP give it, field by field, for the same kernels and chip.

use std::collections::BTreeMap;
use std::{env, fs};

use barecl::{Device, Grid};
use codeobj::CodeObject;
use serde_json::Value;

use crate::run::{Run, amd_machines, hip_program, kernels, rocr_program, sim};

const CHIPS: &[&str] = &["gfx900", "gfx942", "gfx1030", "gfx1101+cus=54+linux=6.12", "gfx1201"];

/// Fields that only count what came before, or size a ring to taste. Names here and below are the ends of names.
const INCIDENTAL: [&str; 8] = [
    ".doorbell_offset",
    ".queue_id",
    ".err_event_id",
    ".hsa_queue.id",
    ".read_dispatch_id",
    ".write_dispatch_id",
    ".ring_size",
    ".hsa_queue.size",
];

const ALIGNED: &str = "an address, 0 modulo 64";

/// The fields that differ, and our value in each.
const EXPLAINED: &[(&str, &str)] = &[
    // AMD adds NO_SUBSTITUTE, which Linux never reads, and makes even SDMA's pointers executable.
    (".ring_flags", "0xc6000002"),
    ("compute.pointer_flags", "0xc6000002"),
    ("sdma.pointer_flags", "0x86000002"),
    // Any aligned word will do. AMD's are members of other structures.
    (".err_payload_addr", ALIGNED),
    ("sdma.parameters.read_pointer_address", ALIGNED),
    ("sdma.parameters.write_pointer_address", ALIGNED),
    // Linux reads it only for the queue type that names an engine.
    ("sdma.parameters.sdma_engine_id", "0x0"),
    // Every launch of ours is an event, and has system-scope fences. HIP's have agent scope, and it sends a
    // barrier packet with a signal and wider fences when the host needs the result.
    (".completion_signal", ALIGNED),
    (".header", "0x1502"),
    // Our invalidation is ordered and fenced like any other packet. ROCr waits for its own on the host.
    ("invalidation.packet.0", "0x11500"),
    // It is for software that rings through the structure: the host in ROCr, and device enqueue.
    (".hsa_queue.doorbell_signal", "0x0"),
    // AMD turns profiling on just after creating the queue, and we just before.
    ("new.amd_queue_t.queue_properties", "0xa"),
    // ROCr fills these in just after creating the queue.
    ("new.amd_queue_t.scratch_resource_descriptor.1", "0x40000000"),
    ("new.amd_queue_t.scratch_resource_descriptor.1", "0x80000000"),
    ("new.amd_queue_t.scratch_resource_descriptor.3", "0xea4fac"),
    ("new.amd_queue_t.scratch_resource_descriptor.3", "0x21814fac"),
    ("new.amd_queue_t.scratch_resource_descriptor.3", "0x20814fac"),
    // ROCr 6.3.3 has the size of scratch here. Later versions leave it zero, as we do.
    ("with_scratch.amd_queue_t.reserved3", "0x0"),
    // These indices serve the asynchronous reclaim of scratch, which neither side turns on.
    ("with_scratch.amd_queue_t.reserved4", "0x0"),
    ("with_scratch.amd_queue_t.reserved5.2", "0x0"),
    ("with_scratch.amd_queue_t.reserved5.3", "0x0"),
];

/// In a copy of this program that runs under `barecl sim`, the path of the kernels.
const KERNELS_VARIABLE: &str = "BARECL_TEST_KERNELS";

/// The launches of `hip.c`, and a transfer that is large enough for SDMA.
fn launch(kernels: &[u8]) -> Result<(), barecl::Error> {
    let device = Device::first()?;
    let (queue, program) = (device.queue()?, device.load(kernels)?);
    let mut out = queue.upload(&vec![0_u32; 1 << 20])?;
    // HIP's grids always have three dimensions.
    // SAFETY: the kernel writes one element for each work-item.
    unsafe {
        queue.launch(
            &program.kernel("spill")?,
            Grid::new([4096, 1, 1]).group([64, 1, 1]),
            (&mut out, 7_u32),
        )?
    };
    assert!(queue.download(out.view(..4096)?)?.into_iter().eq((0..4096).map(|i| i * 64 + i * 7 % 64)));
    // SAFETY: as above.
    unsafe {
        queue.launch(&program.kernel("geometry")?, Grid::new([48, 20, 1]).group([16, 4, 1]), (&mut out,))?
    };
    assert!(queue.download(out.view(..960)?)?.into_iter().eq((0..960).map(|i| 0x0305_1000 | (i / 48))));
    println!("right");
    Ok(())
}

fn run_barecl(gpu: &str) -> Run {
    let variable = format!("{KERNELS_VARIABLE}={}", kernels(gpu).display());
    let (this, test) =
        (env::current_exe().unwrap(), "compare::barecl_computes_right_results_through_dev_kfd");
    sim(gpu, &[&"env", &"-u", &barecl::SOFTGPU_VARIABLE, &variable, &this, &"--exact", &test, &"--nocapture"])
        .assert_right()
}

#[test]
fn barecl_computes_right_results_through_dev_kfd() {
    match env::var_os(KERNELS_VARIABLE) {
        Some(path) => launch(&fs::read(path).unwrap()).unwrap(),
        None => assert!(run_barecl("gfx1100+hostile").count("sdma_copies") > 0),
    }
}

/// Fields by their dotted names.
#[derive(Default)]
struct Fields(BTreeMap<String, String>);

impl Fields {
    fn add(&mut self, name: &str, value: &Value) {
        match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| self.add(&format!("{name}.{key}"), field))
            }
            Value::Array(items) => {
                items.iter().zip(0..).for_each(|(item, at)| self.add(&format!("{name}.{at}"), item))
            }
            _ => _ = self.0.insert(name.into(), value.as_u64().map_or(value.to_string(), describe)),
        }
    }

    /// Where scratch lies is no matter, as long as its descriptor leads there.
    fn add_amd_queue(&mut self, name: &str, mut queue: Value) {
        let address = queue["scratch_backing_memory_location"].as_u64().unwrap();
        for (word, part) in [address & 0xffff_ffff, address >> 32].into_iter().enumerate() {
            let word = &mut queue["scratch_resource_descriptor"][word];
            *word = (word.as_u64().unwrap() ^ part).into();
        }
        self.add(name, &queue);
    }
}

/// Addresses differ from run to run. The offsets that matter within a structure are below 64.
fn describe(number: u64) -> String {
    if number >> 40 != 0 && number >> 47 == 0 {
        format!("an address, {} modulo 64", number % 64)
    } else {
        format!("{number:#x}")
    }
}

/// The packets that both runtimes send, and the queues that take them.
fn fields(run: &Run, code: &CodeObject, launched: &[&str]) -> Fields {
    let (queues, packets) =
        (run.record["queues"].as_array().unwrap(), run.record["packets"].as_array().unwrap());
    let mut fields = Fields::default();
    for &name in launched {
        let kernel = code.contents().kernel(name).unwrap();
        let dwords: [u32; 16] = zerocopy::transmute!(kernel.descriptor);
        let descriptor = Value::from(&dwords[..]);
        let packet = packets.iter().find(|packet| packet["descriptor"] == descriptor).unwrap();
        if name == "spill" {
            let mut queue = queues[packet["queue"].as_u64().unwrap() as usize].clone();
            fields.add_amd_queue("new.amd_queue_t", queue["amd_queue"].take());
            fields.add_amd_queue("with_scratch.amd_queue_t", packet["amd_queue"].clone());
            fields.add("compute", &queue);
        }
        fields.add(&format!("dispatch.{name}"), &packet["packet"]);
        let dwords = packet["payload"].as_array().unwrap().iter();
        let arguments: Vec<u8> =
            dwords.flat_map(|dword| (dword.as_u64().unwrap() as u32).to_le_bytes()).collect();
        assert!(kernel.hidden_arguments.len() >= 13);
        for hidden in &kernel.hidden_arguments {
            let bytes = &arguments[hidden.offset as usize..][..hidden.kind.size() as usize];
            fields.add(&format!("hidden.{name}.{:?}", hidden.kind), &format!("{bytes:x?}").into());
        }
    }

    let mut invalidation = packets.iter().find(|packet| packet["kind"] == "vendor").unwrap().clone();
    // The jump's address and the signal's are split into dwords.
    [2, 3, 14, 15].into_iter().for_each(|dword| invalidation["packet"][dword] = Value::Null);
    fields.add("invalidation.packet", &invalidation["packet"]);
    fields.add("invalidation.commands", &invalidation["payload"]);
    if let Some(sdma) = queues.iter().find(|queue| queue["amd_queue"].is_null()) {
        fields.add("sdma", sdma);
    }
    fields
}

#[test]
fn every_difference_from_amds_runtimes_is_explained() {
    let Some(rocm) = testkit::rocm() else { return };
    let (mut unexplained, mut unused) = (Vec::new(), EXPLAINED.to_vec());
    for gpu in &amd_machines(CHIPS) {
        let file = fs::read(kernels(gpu)).unwrap();
        let code = CodeObject::parse(&file).unwrap();
        // Above this limit ROCr lends scratch to one dispatch, and by default the largest chips exceed it.
        let limit = "HSA_SCRATCH_SINGLE_LIMIT=2000000000";
        let theirs =
            |program| sim(gpu, &[&"env", &limit, &program, &kernels(gpu), &"compare"]).assert_right();
        let ours = fields(&run_barecl(gpu), &code, &["spill", "geometry"]);
        let hip = fields(&theirs(hip_program(&rocm)), &code, &["spill", "geometry"]);
        let mut rocr = fields(&theirs(rocr_program(&rocm)), &code, &["spill"]);
        // With ROCr alone, the program writes these itself.
        rocr.0.retain(|name, _| !name.starts_with("dispatch") && !name.starts_with("hidden"));
        assert!(ours.0.keys().all(|name| hip.0.contains_key(name) || rocr.0.contains_key(name)));

        for (runtime, fields) in [("HIP", hip), ("ROCr", rocr)] {
            for (name, value) in fields.0 {
                let our_value = &ours.0[&name];
                let explains =
                    |&(field, expected): &(&str, &str)| name.ends_with(field) && our_value == expected;
                if *our_value == value || INCIDENTAL.iter().any(|field| name.ends_with(field)) {
                    continue;
                }
                unused.retain(|entry| !explains(entry));
                if !EXPLAINED.iter().any(explains) {
                    unexplained
                        .push(format!("{name} on {gpu}: {runtime} has {value}, and we have {our_value}"));
                }
            }
        }
    }
    assert!(unexplained.is_empty(), "{unexplained:#?}");
    let is_sweep = testkit::swept_chips().next().is_some();
    assert!(is_sweep || unused.is_empty(), "these no longer differ: {unused:#?}");
}
