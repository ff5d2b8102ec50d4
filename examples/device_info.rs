//! Prints every CUDA device's limits and, with `--features opencl`, every OpenCL device.
//!
//! `--host` prints the host back end's device in place of the GPUs.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use cuda_params::driver::DriverError;
use cuda_params::{Context, Device, raw};

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> ExitCode {
    let cuda = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => print_cuda,
        [flag] if flag == "--host" => print_host,
        _ => {
            eprintln!("usage: device_info [--host]");
            return ExitCode::from(2);
        }
    };
    let out = &mut io::stdout();
    let mut outcomes = cuda(out);
    outcomes.extend(print_opencl(out));

    // One broken device does not hide the others, and a reader that leaves early is no failure.
    let mut code = ExitCode::SUCCESS;
    for error in outcomes.into_iter().filter_map(Result::err) {
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            eprintln!("error: {error}");
            code = ExitCode::FAILURE;
        }
    }
    code
}

fn say(out: &mut dyn Write, line: &str) -> Vec<Outcome> {
    vec![writeln!(out, "{line}").map_err(Into::into)]
}

fn print_cuda(out: &mut dyn Write) -> Vec<Outcome> {
    match Device::count() {
        Ok(0) => say(out, "No CUDA device."),
        Ok(count) => (0..count)
            .map(|ordinal| print_device(out, &format!("CUDA device {ordinal}"), Device::get(ordinal)))
            .collect(),
        Err(cuda_params::Error::Driver(cause))
            if matches!(cause, DriverError::MissingLibrary { .. })
                || cause.code() == Some(raw::CUDA_ERROR_NO_DEVICE) =>
        {
            say(out, &format!("No CUDA device: {cause}"))
        }
        Err(error) => vec![Err(error.into())],
    }
}

fn print_host(out: &mut dyn Write) -> Vec<Outcome> {
    vec![print_device(out, "Host device", Context::host().map(|context| context.device()))]
}

fn print_device(out: &mut dyn Write, title: &str, device: Result<Device, cuda_params::Error>) -> Outcome {
    let device = device?;
    let limits = device.limits()?;
    writeln!(out, "{title}: {}", device.name()?)?;
    writeln!(out, "  {:<60}{} B", "memory", device.total_memory_bytes()?)?;
    let version = limits.driver_version;
    writeln!(out, "  {:<60}CUDA {}.{}", "driver", version / 1000, version % 1000 / 10)?;
    for (attribute, value) in limits.attributes() {
        writeln!(out, "  {:<60}{value}", format!("{attribute:?}"))?;
    }
    Ok(())
}

#[cfg(not(feature = "opencl"))]
fn print_opencl(out: &mut dyn Write) -> Vec<Outcome> {
    say(out, "For OpenCL devices, add `--features opencl`.")
}

#[cfg(feature = "opencl")]
fn print_opencl(out: &mut dyn Write) -> Vec<Outcome> {
    use cuda_params::interop::opencl::{self, DeviceInfo};

    let devices = match opencl::devices() {
        Ok(devices) if devices.is_empty() => return say(out, "No OpenCL device."),
        Ok(devices) => devices,
        Err(cause @ opencl::Error::MissingLibrary) => return say(out, &format!("No OpenCL device: {cause}")),
        Err(error) => return vec![Err(error.into())],
    };
    let print = |(index, device)| -> Outcome {
        let info = DeviceInfo::query(device).map_err(|error| format!("OpenCL device {index}: {error}"))?;
        writeln!(out, "OpenCL device {index}: {}", info.name)?;
        for (query, answer) in info.entries() {
            writeln!(out, "  {query:<60}{}", answer.as_deref().unwrap_or("(unknown to this driver)"))?;
        }
        Ok(())
    };
    devices.iter().enumerate().map(print).collect()
}
