//! What the `barecl` crate adds to the core: choosing a GPU, and building OpenCL C for it.

use std::assert_matches;
use std::sync::{Mutex, Once, mpsc};
use std::time::Duration;

use barecl::{Backend, BuildError, Device, DeviceType, Error};

static PRINTED: Mutex<Vec<u8>> = Mutex::new(Vec::new());

fn choose(device_type: DeviceType, index: usize) -> barecl::Result<Device> {
    static START: Once = Once::new();
    START.call_once(|| {
        // SAFETY: every test starts here, and waits until this is done.
        unsafe { std::env::set_var(barecl::SOFTGPU_VARIABLE, "gfx1103+apu,gfx1100,gfx1101") };
        Backend::get_printing_to(|text| PRINTED.lock().unwrap().extend(text)).unwrap();
    });
    Device::choose(device_type, index)
}

#[test]
fn a_device_is_chosen_by_type_and_index() {
    let name = |device_type, index| choose(device_type, index).unwrap().chip().name;
    let names = [name(DeviceType::Any, 1), name(DeviceType::Card, 1), name(DeviceType::Apu, 0)];
    assert_eq!(names, ["gfx1100", "gfx1101", "gfx1103"]);
    let refusal = choose(DeviceType::Apu, 1).unwrap_err();
    assert_eq!(refusal.to_string(), "there is no APU number 1, as the machine has 1");
}

#[test]
fn what_a_device_supports_is_what_its_compiler_announces() {
    let device = choose(DeviceType::Card, 0).unwrap();
    for name in ["cl_khr_fp64", "__opencl_c_int64", "cl_khr_gl_sharing", "cl_khr_fp"] {
        let built = device.compile(format!("#ifndef {name}\n#error\n#endif"), "-cl-std=CL3.0");
        assert_eq!(device.supports(name), built.is_ok(), "{name}");
    }
    assert!(device.supports_language(1, 2) && !device.supports_language(2, 2));
}

#[test]
fn a_build_gives_its_warnings_and_its_errors() {
    let device = choose(DeviceType::Card, 0).unwrap();
    assert!(device.compile("#warning mind this", "").unwrap().log.contains("mind this"));
    let error = device.build("\nkernel void k(void) { nothing = 1; }", "").unwrap_err();
    assert!(error.to_string().contains(":2:23: error: use of undeclared identifier"), "{error}");
    assert_matches!(device.build("", "-o x"), Err(Error::Build(BuildError::InvalidOptions(_))));
}

#[test]
fn a_kernel_on_some_units_prints_is_timed_and_calls_back() {
    let device = choose(DeviceType::Card, 1).unwrap();
    let source = r#"kernel void k(int n) { 
        printf("%s %v2d [%s] %s %s %d %s\n", "four", (int2)(n, -n), "", "fives", "and four", 0, "last");
    }"#;
    let (queue, kernel) = (device.queue_on(1..3).unwrap(), device.build(source, "").unwrap().kernel("k"));
    let before = device.sample_clock().unwrap();
    // SAFETY: the kernel only prints.
    let event = unsafe { queue.launch(&kernel.unwrap(), 1, (7,)) }.unwrap();
    let (sender, outcomes) = mpsc::channel();
    event.on_complete(move |outcome| sender.send(outcome).unwrap());
    assert_eq!(outcomes.recv_timeout(Duration::from_secs(120)), Ok(Ok(())));
    queue.finish().unwrap();
    assert_eq!(*PRINTED.lock().unwrap(), b"four 7,-7 [] fives and four 0 last\n");
    let times = event.times().unwrap();
    assert!(before <= times.start && times.start <= times.end && times.end <= barecl::now(), "{times:?}");
    assert_matches!(device.queue_on(0..1000), Err(Error::OutOfBounds { .. }));
}
