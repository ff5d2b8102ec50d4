#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cuda_params_fuzz::fuzz(
    cuda_params_fuzz::mirrors::property,
    input
));
