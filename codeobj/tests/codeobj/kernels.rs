//! Kernels, their arguments and their descriptors.

use std::process::Command;

use codeobj::{Access, AddressSpace, ArgumentKind, CodeObject, Contents, HiddenKind, Kernel, KernelRole};
use gfx_chip::Chip;
use testkit::DeviceCode;

use crate::{device, sample};

fn contents(code: DeviceCode, target: &str) -> std::sync::Arc<Contents> {
    CodeObject::parse(&code.build(target)).unwrap().shared_contents()
}

fn layout(kernel: &Kernel) -> Vec<(u32, u32, ArgumentKind)> {
    kernel.arguments.iter().map(|argument| (argument.offset, argument.size, argument.kind)).collect()
}

fn hidden_at(kernel: &Kernel, kind: HiddenKind) -> Option<u32> {
    kernel.hidden_arguments.iter().find(|hidden| hidden.kind == kind).map(|hidden| hidden.offset)
}

#[test]
fn opencl_arguments_of_every_kind() {
    use ArgumentKind::*;
    let source = "
        __attribute__((reqd_work_group_size(8, 4, 2), work_group_size_hint(1, 2, 3), vec_type_hint(float4)))
        kernel void all(char c, const global int *restrict in, local double2 *tile, float16 v,
                        constant short *table, write_only image2d_t image, sampler_t sampler,
                        read_only pipe int packets, queue_t queue, volatile global int *flag) { *flag = *in; }";
    let contents =
        contents(DeviceCode::opencl(source).flags(["-cl-std=CL2.0", "-cl-kernel-arg-info"]), "gfx1100");
    let kernel = contents.kernel("all").unwrap();
    let pointers = [GlobalBuffer, Image, Sampler, Pipe, Queue, GlobalBuffer];
    let mut expected =
        vec![(0, 1, ByValue), (8, 8, GlobalBuffer), (16, 4, DynamicSharedPointer), (64, 64, ByValue)];
    expected.extend((128..).step_by(8).zip(pointers).map(|(offset, kind)| (offset, 8, kind)));
    assert_eq!(layout(kernel), expected);
    assert_eq!((kernel.kernarg_size, kernel.kernarg_align), (176, 64));
    assert_eq!((kernel.required_work_group_size, kernel.max_flat_work_group_size), (Some([8, 4, 2]), 64));
    assert_eq!(
        (kernel.work_group_size_hint, kernel.vec_type_hint.as_deref()),
        (Some([1, 2, 3]), Some("float4"))
    );

    let [_, input, tile, _, table, image, _, packets, _, flag] = &kernel.arguments[..] else { panic!() };
    assert_eq!((input.name.as_deref(), input.type_name.as_deref()), (Some("in"), Some("int*")));
    assert_eq!((input.is_const, input.is_restrict, input.is_volatile), (true, true, false));
    assert_eq!((flag.is_const, flag.is_restrict, flag.is_volatile), (false, false, true));
    assert_eq!(
        (input.address_space, input.actual_access),
        (Some(AddressSpace::Global), Some(Access::ReadOnly))
    );
    assert_eq!((tile.address_space, tile.pointee_align), (Some(AddressSpace::Local), 16));
    assert_eq!(table.address_space, Some(AddressSpace::Constant));
    assert_eq!((image.access, packets.access), (Some(Access::WriteOnly), Some(Access::ReadOnly)));
}

#[test]
fn hidden_arguments_of_each_version() {
    use HiddenKind::*;
    for version in 4..=6 {
        let file = sample().flag(format!("-mcode-object-version={version}")).build("gfx1100");
        let object = CodeObject::parse(&file).unwrap();
        assert_eq!(object.version(), version);
        let kernel = object.contents().kernel("sample").unwrap();
        let kinds = [GlobalOffset(0), GlobalOffset(2), BlockCount(1), GroupSize(0), Remainder(2), GridDims];
        let expected = match version {
            4 => [Some(0), Some(16), None, None, None, None],
            _ => [40, 56, 4, 12, 22, 64].map(Some),
        };
        assert_eq!(kinds.map(|kind| hidden_at(kernel, kind).map(|offset| offset - 16)), expected);
        assert_eq!((kernel.group_segment_size, kernel.wave_size, kernel.kernarg_align), (256, 32, 16));
        assert!(kernel.private_segment_size >= 400 && !kernel.uses_dynamic_stack);
        assert!(!kernel.uniform_work_group_size);
    }
    assert!(
        contents(DeviceCode::opencl("kernel void k() {}").flag("-cl-std=CL1.2"), "gfx1100").kernels()[0]
            .uniform_work_group_size
    );
}

#[test]
fn hip_with_every_service_and_a_dynamic_stack() {
    use HiddenKind::*;
    let source = "
        struct Pair { short a; double b; };
        struct Counter { __device__ Counter() : value(*(volatile int *)8) {} int value; };
        __device__ Counter counter;
        extern __shared__ int tile[];
        __global__ void call(void (*function)(int), Pair pair) { function(tile[pair.a] + counter.value); }";
    let contents = contents(DeviceCode::hip(source).flag("-fgpu-allow-device-init"), "gfx90a");
    let kernel = contents.kernel("_Z4callPFviE4Pair").unwrap();
    assert_eq!(layout(kernel)[1], (8, 16, ArgumentKind::ByValue));
    assert!(kernel.uses_dynamic_stack && kernel.role == KernelRole::Normal);
    let kinds =
        [HostcallBuffer, MultigridSync, Heap, DefaultQueue, CompletionAction, DynamicLdsSize, QueuePtr];
    let offsets = kinds.map(|kind| hidden_at(kernel, kind).map(|offset| offset - 24));
    assert_eq!(offsets, [80, 88, 96, 104, 112, 120, 200].map(Some));
    assert_eq!(contents.kernels().iter().filter(|kernel| kernel.role == KernelRole::Init).count(), 1);
    let exported =
        ["counter", "_GLOBAL__sub_I_source.kd"].map(|name| contents.symbol(name).unwrap().exported);
    assert_eq!(exported, [true, false]);
}

#[test]
fn printf_formats() {
    let source = r#"
        __attribute__((used)) global char *__printf_alloc(uint bytes) { return (global char *)4096; }
        kernel void k(int i, long l) { printf("a:%d %ld\n", i, l, "one too many"); }"#;
    let contents = contents(DeviceCode::opencl(source), "gfx1100");
    let [format] = contents.printf_formats() else { panic!() };
    assert_eq!(
        (format.id, &format.argument_sizes[..], &format.format[..]),
        (1, &[4, 8][..], &br"a\72%d %ld\n"[..])
    );
}

#[test]
fn plain_c_loads_on_every_chip_at_the_largest_register_count() {
    for chip in Chip::ALL {
        let top = if chip.max_vgprs == 512 { r#""v255", "a255""# } else { r#""v255""# };
        let source = format!(
            "#include <gpuintrin.h>
             __attribute__((amdgpu_flat_work_group_size(1, 64)))
             __gpu_kernel void k(int *p) {{ __asm volatile(\"\" ::: {top}); p[__gpu_thread_id(0)] = 1; }}"
        );
        let file = DeviceCode::c(&source).build(chip.name);
        let contents = CodeObject::select(&file, device(chip.name)).unwrap().shared_contents();
        let kernel = contents.kernel("k").unwrap();
        assert_eq!(
            (kernel.vgpr_count, kernel.descriptor.vgprs(chip)),
            (chip.max_vgprs, chip.max_vgprs),
            "{chip}"
        );
        assert_eq!(kernel.wave_size, chip.default_wave_size);
    }
}

#[test]
fn descriptor_fields_match_llvm_objdump() {
    let preload = ["-mllvm", "-amdgpu-kernarg-preload-count=2"];
    let builds: [(_, &[_]); 5] = [
        ("gfx900", &[]),
        ("gfx942", &preload),
        ("gfx1030", &["-mwavefrontsize64", "-mcumode"]),
        ("gfx1100", &["-cl-denorms-are-zero"]),
        ("gfx1201", &[]),
    ];
    for (target, flags) in builds {
        let (file, chip) = (sample().flags(flags).build(target), device(target).chip);
        let descriptor = CodeObject::parse(&file).unwrap().contents().kernels()[0].descriptor;
        let mut objdump = Command::new("llvm-objdump-22");
        let listing =
            testkit::run(objdump.args(["-D", "--disassemble-symbols=sample.kd"]).arg(testkit::file(&file)));
        let theirs = |name: &str| {
            let line = listing.lines().find_map(|line| line.split_once(&format!("{name} ")));
            line.map_or(0, |(_, value)| value.parse::<u32>().unwrap())
        };
        let (rsrc1, rsrc2, properties) = (descriptor.rsrc1, descriptor.rsrc2, descriptor.properties);
        let fields = [
            ("group_segment_fixed_size", descriptor.group_segment_fixed_size),
            ("private_segment_fixed_size", descriptor.private_segment_fixed_size),
            ("kernarg_size", descriptor.kernarg_size),
            ("next_free_vgpr", descriptor.vgprs(chip)),
            ("float_denorm_mode_32", rsrc1.denorm_mode_32().into()),
            ("float_denorm_mode_16_64", rsrc1.denorm_mode_16_64().into()),
            ("dx10_clamp", rsrc1.dx10_clamp().into()),
            ("ieee_mode", rsrc1.ieee_mode().into()),
            ("workgroup_processor_mode", rsrc1.wgp_mode().into()),
            ("memory_ordered", rsrc1.mem_ordered().into()),
            ("forward_progress", rsrc1.forward_progress().into()),
            ("workgroup_id_x", rsrc2.workgroup_id_x().into()),
            ("workgroup_id_y", rsrc2.workgroup_id_y().into()),
            ("vgpr_workitem_id", rsrc2.workitem_id().into()),
            ("private_segment_buffer", properties.private_segment_buffer().into()),
            ("dispatch_ptr", properties.dispatch_ptr().into()),
            ("kernarg_segment_ptr", properties.kernarg_segment_ptr().into()),
            ("flat_scratch_init", properties.flat_scratch_init().into()),
            ("wavefront_size32", properties.wave32().into()),
            ("kernarg_preload_length", descriptor.kernarg_preload.length().into()),
            ("inst_pref_size", descriptor.prefetch_bytes(chip.generation) / 128),
        ];
        for (name, ours) in fields {
            assert_eq!(ours, theirs(name), "{name} on {target}:\n{listing}");
        }
        assert!(rsrc2.private_segment());
        // LLVM pads the count on gfx1100.
        let count = if target == "gfx1100" { 2 } else { rsrc2.user_sgpr_count().into() };
        assert_eq!(descriptor.enabled_user_sgprs(), count, "{target}");
    }
}

#[test]
fn many_kernels_in_several_linked_objects_are_all_found() {
    let part = |first: usize| {
        let kernel = |n| format!("__attribute__((amdgpu_kernel)) void k{n}(int *p) {{ *p = {n}; }}\n");
        let source: String = (first..first + 250).map(kernel).collect();
        DeviceCode::c(&source).flag("-c").build("gfx1100")
    };
    let inputs = [part(0), part(250)].map(|object| format!("-Wl,{}", testkit::file(&object).display()));
    let contents = contents(DeviceCode::assembly("").flags(inputs), "gfx1100");
    assert_eq!(contents.kernels().len(), 500);
    for name in (0..500).map(|n| format!("k{n}")) {
        let kernel = contents.kernel(&name).unwrap();
        assert_eq!(kernel.name, name);
        assert_eq!(kernel.descriptor_offset, contents.symbol(&format!("{name}.kd")).unwrap().offset);
    }
    assert_eq!(contents.kernel("k500"), None);
}
