//! Timed regions.

use barecl::regions::Regions;
use barecl::{Grid, Program};
use testkit::DeviceCode;

use crate::rig::{Rig, on_each_profile, only_kernel};

const ON: &str = "-D BARECL_REGIONS";
const SOURCE: &str = "
    #include <barecl/regions.h>
    kernel void k(global uint *p, ulong ticks, uint rounds) {
        BARECL_BEGIN(whole);
        for (uint i = 0; i < rounds; i++) {
            BARECL_BEGIN(step);
            p[get_global_id(0)] += 1;
            BARECL_END(step);
        }
        if (get_global_id(0) == 5) {
            BARECL_BEGIN(spin);
            for (ulong start = __ockl_steadyctr_u64(); __ockl_steadyctr_u64() - start < ticks;);
            BARECL_END(spin);
        }
        BARECL_END(whole);
    }";
/// The software GPU's shader clock.
const CYCLES_PER_NANOSECOND: f64 = 2.4;

/// Launches 4 groups of 64 twice, with a spin of `microseconds`.
fn time(rig: &Rig, program: &Program, microseconds: u64, rounds: u32) -> Regions {
    let (ticks, mut counts) =
        (rig.device.counter_hz() * microseconds / 1_000_000, rig.queue.zeroed::<u32>(256).unwrap());
    for _ in 0..2 {
        let grid = Grid::new([256]).group([64]);
        // SAFETY: each work-item touches its own element.
        unsafe { rig.queue.launch(&only_kernel(program), grid, (&mut counts, ticks, rounds)) }.unwrap();
    }
    assert_eq!(rig.queue.download(&counts).unwrap(), [2 * rounds; 256]);
    program.take_regions()
}

fn counts(regions: &Regions) -> Vec<(&str, u64)> {
    regions.timings.iter().map(|((_, name), timings)| (name.as_str(), timings.count())).collect()
}

#[test]
fn each_wave_is_timed_and_cycles_are_right_or_withheld() {
    on_each_profile(|rig| {
        let (program, chip) = (rig.build(SOURCE, ON), rig.device.chip());
        let (regions, waves) = (time(rig, &program, 3000, 3), u64::from(2 * 256 / chip.default_wave_size));
        assert_eq!(
            (counts(&regions), regions.lost),
            (vec![("spin", 2), ("step", 3 * waves), ("whole", waves)], 0)
        );
        assert_eq!(program.take_regions(), Regions::default());

        let of = |name: &str| &regions.timings[&("k".into(), name.into())];
        let (spin, step) = (of("spin"), of("step"));
        assert!(
            spin.nanoseconds().min >= 2_999_000 && of("whole").nanoseconds().max >= spin.nanoseconds().max
        );
        // The spin is seven times as long as 20 bits last.
        assert_eq!(spin.cycles().min.is_none(), chip.cycle_counter_bits() == 20, "{spin:?}");
        if let Some(cycles) = spin.cycles().min {
            let bounds =
                [2_999_000, spin.nanoseconds().min + 100].map(|time| time as f64 * CYCLES_PER_NANOSECOND);
            assert!((bounds[0]..=bounds[1]).contains(&(cycles as f64)), "{spin:?}");
        }
        assert!(step.nanoseconds().min > 0, "{step:?}");
    });
}

#[test]
fn a_short_region_has_its_cycles_across_the_wraps_of_20_bits() {
    let rig = Rig::new("gfx1100+threads=1");
    let (program, mut exact) = (rig.build(SOURCE, ON), 0);
    // The counter wraps every 437 us, so most of these see it. A busy host can stretch one past a whole period.
    for _ in 0..30 {
        let spin = &time(&rig, &program, 300, 0).timings[&("k".into(), "spin".into())];
        if let Some(cycles) = spin.cycles().min {
            assert!((715_000..1 << 20).contains(&cycles), "{spin:?}");
            exact += 1;
        }
    }
    assert!(exact > 0);
}

#[test]
fn passes_that_find_no_room_are_counted() {
    let rig = Rig::new("gfx1100");
    let regions = time(&rig, &rig.build(SOURCE, ON), 0, 2100);
    let kept: u64 = counts(&regions).iter().map(|(_, count)| count).sum();
    assert_eq!((kept, kept + regions.lost), (2 << 14, 2 * (8 * 2101 + 1)));
}

#[test]
fn marks_that_are_off_leave_no_trace_in_the_code() {
    let rig = Rig::usual();
    let unmarked: Vec<_> = SOURCE.lines().filter(|line| !line.to_lowercase().contains("barecl")).collect();
    let build = |source: &str| {
        barecl::compiler().unwrap().build(rig.device.target().unwrap(), source.as_bytes(), "").unwrap()
    };
    assert!(build(SOURCE) == build(&unmarked.join("\n")));
    assert_eq!(time(&rig, &rig.build(SOURCE, ""), 0, 1), Regions::default());
}

#[test]
fn hip_has_regions_too() {
    let (rig, folder) = (Rig::new("gfx1100"), tempfile::tempdir().unwrap());
    let library = cl_compiler::Clang::from_environment().ockl_for("gfx1100", "").unwrap().binary;
    std::fs::write(folder.path().join("ockl.bc"), library).unwrap();
    let source = format!(
        "{}\nextern \"C\" __attribute__((global)) void k(int *p) {{ BARECL_BEGIN(add); ++*p; BARECL_END(add); }}",
        ockl::regions::HEADER
    );
    let link = [
        "-DBARECL_REGIONS",
        "-Xclang",
        "-mlink-builtin-bitcode",
        "-Xclang",
        &format!("{}/ockl.bc", folder.path().display()),
    ];
    let program = rig.device.load(&DeviceCode::hip(&source).flags(link).build("gfx1100")).unwrap();
    // SAFETY: the kernel touches one element.
    unsafe { rig.queue.launch(&only_kernel(&program), 1, (&mut rig.queue.zeroed::<i32>(1).unwrap(),)) }
        .unwrap();
    rig.queue.finish().unwrap();
    assert_eq!(counts(&program.take_regions()), [("add", 1)]);
}
