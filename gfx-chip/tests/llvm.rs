//! Pins each row of the table against what clang builds for that chip.

use std::process::Command;

use gfx_chip::{Chip, Generation, GenericFamily};
use testkit::DeviceCode;

const PROBE: &str = r#"
    __attribute__((amdgpu_kernel)) void probe(int *p) {
        *p = __builtin_amdgcn_workitem_id_z();
        __asm volatile("" ::: "v191");
        *(long *)(p + 2) = __builtin_readcyclecounter();
        if (p[1]) __builtin_trap();
    }
"#;

fn elf_flags(target: &str) -> u32 {
    let object = DeviceCode::assembly("s_endpgm").build(target);
    u32::from_le_bytes(object[48..52].try_into().unwrap())
}

fn assembly(source: &str, chip: &Chip) -> String {
    String::from_utf8(DeviceCode::c(source).flag("-S").build(chip.name)).unwrap()
}

fn accepts(language: &str, source: &str, chip: &Chip) -> bool {
    let mut clang = Command::new("clang-22");
    clang.args(["-target", "amdgcn-amd-amdhsa", "-nogpulib", "-c", "-o", "-", "-x", language]);
    clang
        .arg(format!("-mcpu={chip}"))
        .arg(testkit::file(source.as_bytes()))
        .output()
        .unwrap()
        .status
        .success()
}

#[test]
fn the_table_has_every_chip_that_clang_knows_from_gfx900_to_gfx120x() {
    let mut clang = Command::new("clang-22");
    let listing =
        clang.args(["-target", "amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"]).output();
    let listing = String::from_utf8(listing.unwrap().stderr).unwrap();
    let in_range =
        |name: &&str| ["gfx9", "gfx10", "gfx11", "gfx120"].iter().any(|start| name.starts_with(start));
    let mut known: Vec<_> =
        listing.split_whitespace().filter(in_range).filter(|name| !name.contains('-')).collect();
    let mut ours: Vec<_> = Chip::ALL.iter().map(|chip| chip.name).collect();
    known.sort_unstable();
    ours.sort_unstable();
    assert_eq!(ours, known);
}

#[test]
fn names_versions_and_elf_flags_agree() {
    assert!(Chip::ALL.is_sorted_by_key(|chip| (chip.version, chip.generation)));
    for chip in Chip::ALL {
        let (major, minor, step) = (chip.version / 10000, chip.version / 100 % 100, chip.version % 100);
        assert_eq!(chip.name, format!("gfx{major}{minor:x}{step:x}"));
        let generation = format!("{:?}", chip.generation);
        assert!([format!("Gfx{major}"), format!("Gfx{major}_{minor}")].contains(&generation), "{chip}");
        for found in
            [Chip::by_name(chip.name), Chip::by_version(chip.version), Chip::by_elf_mach(chip.elf_mach)]
        {
            assert_eq!(found, Some(chip));
        }

        let any = u32::from(chip.supports_xnack) << 8 | u32::from(chip.supports_sramecc) << 10;
        assert_eq!(elf_flags(chip.name), u32::from(chip.elf_mach) | any, "{chip}");
        if let Some(family) = chip.generic {
            let [elf_mach, _, _, version] = elf_flags(family.name).to_le_bytes();
            assert_eq!(GenericFamily::by_elf_mach(elf_mach), Some(family), "{chip}");
            assert!((1..=version).contains(&family.min_version), "{chip}");
        }
    }
}

#[test]
fn launch_properties_agree() {
    for chip in Chip::ALL {
        let text = assembly(PROBE, chip);
        assert!(text.contains(&format!(".wavefront_size: {}", chip.default_wave_size)), "{chip}");
        assert_eq!(text.contains(".amdhsa_enable_private_segment"), chip.architected_flat_scratch, "{chip}");
        assert_eq!(text.contains("v0, 20, 10"), chip.packed_work_item_ids, "{chip}");
        let is_wide = text.contains("s_memtime") || text.contains("SHADER_CYCLES_HI");
        assert!(
            if chip.cycle_counter_bits() == 64 { is_wide } else { text.contains("CYCLES, 0, 20") },
            "{chip}"
        );
        assert_eq!(text.contains("s_sethalt"), chip.privileged_waves, "{chip}");
        assert_eq!(text.contains(".amdhsa_accum_offset"), chip.max_vgprs == 512, "{chip}");

        // A compute unit has four SIMDs of 64 lanes, or two of 32. Half of gfx908's registers only accumulate.
        let lanes = if chip.generation == Generation::Gfx9 { 256 } else { 64 };
        let usable = chip.vgpr_bytes_per_cu / if chip.name == "gfx908" { 2 } else { 1 };
        assert!(text.contains(&format!("; Occupancy: {}\n", usable / (lanes * 4 * 192))), "{chip}");
    }
}

#[test]
fn local_memory_images_and_dot_products_agree() {
    let local = |bytes: u32| format!("kernel void k(int i) {{ volatile local char a[{bytes}]; a[i] = 1; }}");
    for chip in Chip::ALL {
        assert!(accepts("cl", &local(chip.max_lds_per_group), chip), "{chip}");
        assert!(!accepts("cl", &local(chip.max_lds_per_group + 1), chip), "{chip}");
        let shape = if chip.generation == Generation::Gfx9 { "" } else { "dim:SQ_RSRC_IMG_1D" };
        let load = format!("image_load v0, v0, s[0:7] dmask:1 {shape}");
        assert_eq!(accepts("assembler", &load, chip), chip.has_images, "{chip}");
        assert_eq!(
            accepts("assembler", "v_dot4_u32_u8 v0, v0, v0, v0", chip),
            chip.has_dot_products(),
            "{chip}"
        );
    }
}
