//! Choosing code for a device, from lone objects and from bundles.

use std::assert_matches;

use codeobj::{CodeObject, Error};
use testkit::DeviceCode;

use crate::{device, patched};

fn empty() -> DeviceCode {
    DeviceCode::c("__attribute__((amdgpu_kernel)) void k(void) {}")
}

fn chosen(file: &[u8], id: &str) -> Result<String, Error> {
    CodeObject::select(file, device(id)).map(|object| object.target().to_string())
}

#[test]
fn chips_families_and_features_must_match() {
    let cases = [
        ("gfx1100", "gfx1100", true),
        ("gfx1100", "gfx1100:xnack+", true),
        ("gfx1100", "gfx1101", false),
        ("gfx11-generic", "gfx1151", true),
        ("gfx11-generic", "gfx1200", false),
        ("gfx10-1-generic", "gfx1030", false),
        ("gfx9-generic", "gfx906:sramecc+", true),
        ("gfx9-generic", "gfx908", false),
        ("gfx9-generic", "gfx90a", false),
        ("gfx9-generic:xnack-", "gfx90c:xnack+", false),
        ("gfx9-4-generic", "gfx950", true),
        ("gfx90a", "gfx90a:sramecc+:xnack+", true),
        ("gfx90a:xnack+", "gfx90a:xnack+", true),
        ("gfx90a:xnack+", "gfx90a", false),
        ("gfx90a:sramecc-", "gfx90a:xnack+", true),
        ("gfx90a:sramecc-", "gfx90a:sramecc+", false),
    ];
    for (built_for, id, runs) in cases {
        assert_eq!(
            chosen(&empty().build(built_for), id).ok(),
            runs.then(|| built_for.into()),
            "{built_for} on {id}"
        );
    }
    let before_any_chip_joined = patched(&empty().build("gfx11-generic"), 51, &[0]);
    assert!(chosen(&before_any_chip_joined, "gfx1100").unwrap_err().to_string().contains("(version 0)"));
}

#[test]
fn a_bundle_gives_its_best_match_in_any_order() {
    let mut targets =
        ["gfx11-generic", "gfx1100", "gfx906:xnack+", "gfx906:xnack-", "gfx9-generic", "gfx1250"];
    for _ in 0..2 {
        let bundle = empty().build_bundle(&targets);
        let choices = ["gfx1100", "gfx1102", "gfx906", "gfx906:xnack+", "gfx900"]
            .map(|id| chosen(&bundle, id).unwrap());
        assert_eq!(choices, ["gfx1100", "gfx11-generic", "gfx906:xnack-", "gfx906:xnack+", "gfx9-generic"]);
        targets.reverse();
    }
    // The bundler refuses to label these two truthfully side by side.
    let both = [("gfx900", empty().build("gfx90a")), ("gfx902", empty().build("gfx90a:xnack+"))];
    assert_eq!(chosen(&testkit::bundle(&both, None), "gfx90a:xnack+").unwrap(), "gfx90a:xnack+");
}

#[test]
fn a_mismatch_names_the_file_and_the_device() {
    let bundle = empty().build_bundle(&["gfx90a:xnack+", "gfx11-generic", "gfx1250"]);
    assert_eq!(
        chosen(&bundle, "gfx90a:sramecc+").unwrap_err().to_string(),
        "the file holds code for gfx90a:xnack+, gfx11-generic, hipv4-amdgcn-amd-amdhsa--gfx1250, \
         but the device is gfx90a:sramecc+:xnack-"
    );
    let entries = CodeObject::parse_all(&bundle).unwrap();
    assert_matches!(entries[..], [Ok(_), Ok(_), Err(Error::UnknownProcessor(0x49))]);
}

#[test]
fn bundles_from_the_hip_driver() {
    let code =
        DeviceCode::hip("__global__ void k() {}").flags(["--offload-arch=gfx942", "--gpu-bundle-output"]);
    for (code, magic) in [(code.clone(), b"__CL"), (code.flag("--offload-compress"), b"CCOB")] {
        let bundle = code.build("gfx1030");
        assert!(bundle.starts_with(magic));
        assert_eq!(["gfx942", "gfx1030"].map(|id| chosen(&bundle, id).unwrap()), ["gfx942", "gfx1030"]);
    }
}

#[test]
fn compressed_bundles_of_each_version() {
    let entries = ["gfx942", "gfx1100"].map(|target| (target, empty().build(target)));
    for version in 1..=3_u8 {
        let bundle = testkit::bundle(&entries, Some(version.into()));
        assert_eq!(bundle[4], version);
        assert!(CodeObject::select(&bundle, device("gfx1100")).unwrap().bytes() == entries[1].1);
        let padded = [&bundle[..], &[0; 100]].concat();
        assert_eq!(CodeObject::parse_all(&padded).unwrap().len(), 2);

        let wrong_hash = patched(&bundle, 15 + 4 * usize::from(version), &[0x55, 0x55]);
        assert_matches!(chosen(&wrong_hash, "gfx1100"), Err(Error::Damaged(_)));
        let unknown = Error::UnsupportedCompression { version: version.into(), method: 9 };
        assert_eq!(chosen(&patched(&bundle, 6, &[9]), "gfx1100"), Err(unknown));
    }
}
