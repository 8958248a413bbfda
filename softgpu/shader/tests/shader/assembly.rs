//! Runs hand-written machine code, in one work-group.

use codeobj::{CodeProperties, KernelDescriptor, Rsrc1, Rsrc2};
use gfx_chip::Chip;
use softgpu_shader::{CodeCache, Dispatch, Options, Rule, Stop};
use testkit::DeviceCode;

use crate::rig::{PAGE, Rig, blank_dispatch};

/// Code that starts with the address of a page of data in `s[0:1]` and the work-item's id in `v0`.
pub struct Program {
    pub rig: Rig,
    pub dispatch: Dispatch,
}

pub fn assemble(source: &str, wave_size: u32) -> Vec<u8> {
    assemble_for("gfx1100", source, wave_size)
}

fn assemble_for(chip: &str, source: &str, wave_size: u32) -> Vec<u8> {
    let code = DeviceCode::assembly(&format!(".text\n{source}\ns_endpgm"));
    testkit::text_section(&code.flags((wave_size == 64).then_some("-mwavefrontsize64")).build(chip))
}

impl Program {
    pub fn new(source: &str) -> Self {
        Self::with(&assemble(source, 32), 32, Options::default())
    }

    pub fn wave64(source: &str) -> Self {
        Self::with(&assemble(source, 64), 64, Options::default())
    }

    /// A wave of 64 on another chip than gfx1100.
    pub fn on(chip: &str, source: &str) -> Self {
        let mut program = Self::with(&assemble_for(chip, source, 64), 64, Options::default());
        let chip = Chip::by_name(chip).unwrap();
        program.rig.code = CodeCache::new(chip);
        // Where both kinds share one file, the accumulation registers start after the 32 others.
        program.dispatch.descriptor.rsrc3 = if chip.max_vgprs > 256 { 7 } else { 0 };
        program
    }

    /// One wave with 32 vector registers, and the float mode that clang asks for.
    pub fn with(code: &[u8], wave_size: u32, options: Options) -> Self {
        let mut rig = Rig::new("gfx1100", options);
        let descriptor = KernelDescriptor {
            rsrc1: Rsrc1::new()
                .with_vgpr_blocks(if wave_size == 32 { 3 } else { 7 })
                .with_denorm_mode_32(3)
                .with_denorm_mode_16_64(3)
                .with_dx10_clamp(true)
                .with_ieee_mode(true)
                .with_wgp_mode(true),
            rsrc2: Rsrc2::new().with_user_sgpr_count(2).with_private_segment(true),
            properties: CodeProperties::new().with_kernarg_segment_ptr(true).with_wave32(wave_size == 32),
            ..Default::default()
        };
        let dispatch = Dispatch {
            descriptor,
            descriptor_address: rig.device.map(code),
            kernarg_address: rig.device.map(&[0; PAGE as usize]),
            ..blank_dispatch([wave_size, 1, 1], [wave_size, 1, 1])
        };
        Self { rig, dispatch }
    }

    pub fn items(mut self, items: u32) -> Self {
        (self.dispatch.grid_size[0], self.dispatch.group_size[0]) = (items, items);
        self
    }

    pub fn lds(mut self, bytes: u32) -> Self {
        self.dispatch.lds_size = bytes;
        self
    }

    pub fn private(mut self, bytes: u32) -> Self {
        self.rig.provide_scratch(&mut self.dispatch, bytes);
        self
    }

    pub fn entry(&self) -> u64 {
        self.dispatch.descriptor_address
    }

    pub fn run(&mut self) -> Result<(), Stop> {
        self.rig.run(&self.dispatch)
    }

    pub fn data(&mut self, words: usize) -> Vec<u32> {
        self.rig.download(self.dispatch.kernarg_address, words)
    }

    /// Runs the code, which must end well, and gives one word of data for each work-item.
    #[track_caller]
    pub fn results(mut self) -> Vec<u32> {
        self.run().unwrap();
        self.data(self.dispatch.grid_size[0] as usize)
    }

    /// Runs the code, which must break `rule`, and gives the offending instruction's offset.
    #[track_caller]
    pub fn breaks(mut self, rule: Rule) -> u64 {
        let stop = self.run().expect_err("a rule was to be broken");
        assert!(stop.to_string().starts_with(rule.name()), "{stop}");
        let Stop::Rule { pc, .. } = stop else { unreachable!() };
        pc - self.entry()
    }
}

/// Stores each work-item's `v1` in the data.
pub const STORE_V1: &str = "
    v_lshlrev_b32 v31, 2, v0
    global_store_b32 v31, v1, s[0:1]
";
