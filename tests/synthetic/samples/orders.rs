//! A .NET importer that compiles its methods, receives 20 orders, throws at the bad ones, and collects twice.

use super::super::simulator::{Program, Script, Workload};
use super::super::{Direction, Logged, MS};
use super::machine;

const COMPILED_CODE: u64 = 0x7FFB_1000_0000;
const METHOD_SIZE: u32 = 0x100;
/// Each method with the milliseconds that it takes to compile.
const METHODS: [(&str, &str, u64); 4] = [
    ("Orders.Importer", "Run", 4),
    ("Orders.Order", "Parse", 12),
    ("Orders.Stock", "Find", 2),
    ("System.Int32", "Parse", 1),
];
const RUN: usize = 0;
const PARSE_ORDER: usize = 1;
const FIND: usize = 2;
const PARSE_NUMBER: usize = 3;

fn start(method: usize) -> u64 {
    COMPILED_CODE + method as u64 * u64::from(METHOD_SIZE)
}

/// The innermost first.
fn stack(methods: &[usize]) -> Vec<u64> {
    methods.iter().map(|&method| start(method) + 0x20).collect()
}

fn import(script: Script, number: u64) -> Script {
    let script = script.at(&stack(&[PARSE_ORDER, RUN])).packet(Direction::Read, 1200).compute(3 * MS);
    let script = match number % 5 {
        0 | 1 => {
            let thrown_at = stack(&[PARSE_NUMBER, PARSE_ORDER, RUN]);
            script.log(Logged::exception("System.FormatException", "The quantity is no number.", thrown_at))
        }
        2 => script.log(Logged::exception(
            "Orders.OutOfStock",
            &format!("Item {number} is sold out."),
            stack(&[FIND, RUN]),
        )),
        _ => script,
    };
    script.packet(Direction::Write, 40)
}

fn collect(script: Script, number: u32, before: u64, kept: u64) -> Script {
    (script.log(Logged::suspension_begins(1)).log(Logged::collection_begins(number, 0, 0, false)).compute(2 * MS))
        .log(Logged::heap_before(8, &[4_000_000, before]))
        .log(Logged::collection_ends(number))
        .log(Logged::heap_after([(0, kept), (before + kept, 0), (0, 0), (0, 0), (0, 0)]))
        .log(Logged::restart_ends())
}

pub fn orders() -> Workload {
    let script = METHODS.into_iter().enumerate().fold(Script::new(), |script, (place, (type_name, method, time))| {
        let script = script.log(Logged::compiling_begins(start(place), type_name, method)).compute(time * MS);
        script.log(Logged::method_compiled(start(place), METHOD_SIZE, type_name, method))
    });
    let script = collect(script.repeat(10, import), 1, 0, 300_000);
    let script = collect(script.repeat(10, |script, number| import(script, 10 + number)), 2, 300_000, 500_000);
    machine(2).launch(Program::new(r"C:\orders\import.exe", script))
}
