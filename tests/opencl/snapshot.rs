//! The snapshot says what `clinfo --raw` says.

use std::collections::BTreeMap;
use std::process::Command;

use cuda_params::interop::opencl::DeviceInfo;

/// Each device's answers by query, from lines such as `[POCL/0]  CL_DEVICE_NAME  pthread`.
fn clinfo() -> Vec<BTreeMap<String, String>> {
    let output = Command::new("clinfo")
        .arg("--raw")
        .envs(crate::DRIVER_LIST.clone())
        .output()
        .expect("this test needs clinfo");
    assert!(output.status.success(), "{output:?}");
    let mut devices: Vec<BTreeMap<_, _>> = Vec::new();
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        let Some((_, rest)) =
            line.split_once(']').filter(|(tag, _)| tag.starts_with('[') && !tag.ends_with('*'))
        else {
            continue;
        };
        let (query, answer) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
        if query == "CL_DEVICE_NAME" {
            devices.push(BTreeMap::new());
        }
        devices.last_mut().expect("the name comes first").insert(query.into(), answer.into());
    }
    devices
}

/// The items of an answer, with numbers in decimal and constants without their prefixes.
fn items(answer: &str) -> Vec<String> {
    const PREFIXES: [&str; 6] =
        ["CL_DEVICE_TYPE_", "CL_DEVICE_SVM_", "CL_FP_", "CL_QUEUE_", "CL_EXEC_", "CL_"];
    let plain = |item: &str| match (item, item.strip_prefix("0x").map(|hex| u64::from_str_radix(hex, 16))) {
        ("CL_TRUE", _) => "true".into(),
        ("CL_FALSE", _) => "false".into(),
        (_, Some(Ok(number))) => number.to_string(),
        _ => PREFIXES.iter().find_map(|prefix| item.strip_prefix(prefix)).unwrap_or(item).into(),
    };
    answer.split([' ', ';', '|']).filter(|item| !item.is_empty()).map(plain).collect()
}

#[test]
fn every_answer_matches_clinfo() {
    // `clinfo` asks these only of devices that have the type.
    const IF_THE_TYPE_EXISTS: [&str; 2] = ["CL_DEVICE_HALF_FP_CONFIG", "CL_DEVICE_DOUBLE_FP_CONFIG"];
    let devices = crate::devices();
    let expected = clinfo();
    assert_eq!(devices.len(), expected.len());
    for device in devices {
        let info = DeviceInfo::query(&device).unwrap();
        let is_this =
            |theirs: &&BTreeMap<String, String>| theirs["CL_DEVICE_NAME"].trim() == info.name.trim();
        let theirs = expected.iter().find(is_this).expect("clinfo lists the device");
        for (query, ours) in info.entries() {
            let mut ours = ours.as_deref().map(items);
            if let Some(flags) = ours.as_mut().filter(|_| IF_THE_TYPE_EXISTS.contains(&query)) {
                // `clinfo` shows this flag for single precision only.
                flags.retain(|flag| flag != "CORRECTLY_ROUNDED_DIVIDE_SQRT");
            }
            match theirs.get(query).map(|answer| items(answer)) {
                // A CPU may report its clock of the moment.
                Some(theirs) if query == "CL_DEVICE_MAX_CLOCK_FREQUENCY" => {
                    let theirs: u32 = theirs[0].parse().unwrap();
                    assert!((theirs / 16..=theirs * 16).contains(&info.max_clock_mhz), "{query}");
                }
                None if IF_THE_TYPE_EXISTS.contains(&query) => assert_eq!(ours.unwrap_or_default(), [""; 0]),
                theirs => assert_eq!(ours, theirs, "{query}"),
            }
        }
        // The text above would hide a list that was split wrongly.
        assert_eq!(info.extensions, items(&theirs["CL_DEVICE_EXTENSIONS"]));
        assert_eq!(info.built_in_kernels, theirs.get("CL_DEVICE_BUILT_IN_KERNELS").map(|list| items(list)));
    }
}
