//! A run of `testdata/programs/pascal/primes.exe`. Return addresses follow real calls.

use super::super::simulator::{Program, Script, Workload};
use super::super::{Image, MS};
use super::machine;

pub fn pascal() -> Workload {
    let primes = Image::from_map("pascal/primes.map", r"C:\src\demo\primes.exe", 0x1_0000_0000);
    let at = |function: &str, offset: u64| primes.function(function).start + offset;
    let leaves =
        |function: &str, offsets: &[u64]| offsets.iter().map(|&offset| at(function, offset)).collect::<Vec<_>>();
    let (finding, running) = (at("main", 0x13), at("primes.FindPrimes", 0x29));
    let main = Script::new()
        .at(&[running, finding])
        .compute_in(40 * MS, &leaves("sieve.TSieve.Run", &[0x23]))
        .at(&[at("sieve.TSieve.Run", 0x36), running, finding])
        // Three times in line 29, once each in lines 30 and 27.
        .compute_in(600 * MS, &leaves("sieve.TSieve.CrossOut", &[0x20, 0x24, 0x27, 0x2F, 0x39]))
        .at(&[at("primes.FindPrimes", 0x32), finding])
        .compute_in(240 * MS, &leaves("sieve.TSieve.CountPrimes", &[0x28, 0x2B, 0x32]))
        .at(&[at("main", 0x1A)])
        .compute_in(20 * MS, &leaves("sieve.DigitSum", &[0x31]))
        .at(&[at("sieve.DigitSum", 0x20), at("main", 0x1A)])
        .compute_in(60 * MS, &leaves("sieve.DigitSum.LastDigit", &[0x18]));
    machine(4).launch(Program::with_images(&[&primes], main))
}
