#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| etl_analyze_fuzz::events(data));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    etl_analyze_fuzz::mutate_events(data, size, max_size, seed)
});
