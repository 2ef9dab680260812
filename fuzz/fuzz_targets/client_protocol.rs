#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| cellgate::fuzzing::client_protocol(data));
