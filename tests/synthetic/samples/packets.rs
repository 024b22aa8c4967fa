//! A ten-thread program that handles a packet every 4 ms and stalls once.
//!
//! The receiver takes the log's lock for every packet. The logger holds it while writing, which the cache absorbs
//! every time but one. Four spare workers wait for work far longer than that stall lasts.

use super::super::simulator::{Program, Script, Workload};
use super::super::{Direction, MS, US};
use super::machine;

const LOG: &str = r"C:\ProgramData\packetd\packets.log";
const PACKETS: u64 = 600;
const SLOW_WRITE: u64 = 180 * MS;

pub fn packets() -> Workload {
    let receiver = Script::named("receiver").priority(10).repeat(PACKETS, |script, _| {
        let script = script.function(1).idle(3700 * US).packet(Direction::Read, 1316).function(2).compute(260 * US);
        script.function(3).lock("log").unlock("log").function(4).signal("received")
    });
    let decoder = |name| {
        Script::named(name).repeat(PACKETS / 2, |script, turn| {
            let script = script.function(5).wait_for_work("received");
            script.function(6).compute((900 + turn % 7 * 60) * US).signal("decoded")
        })
    };
    let sender = Script::named("sender").repeat(PACKETS, |script, _| {
        script.function(7).wait_for_work("decoded").function(8).compute(150 * US).packet(Direction::Write, 1200)
    });
    let logger = Script::named("logger").function(9).create(LOG).repeat(12, |script, turn| {
        let script = script.function(10).sleep(200 * MS).function(11).lock("log");
        script.write(LOG, 0x1_0000, if turn == 7 { SLOW_WRITE } else { 0 }).unlock("log")
    });
    let spare = |number: u64| {
        let script = Script::named(&format!("worker {number}")).function(12);
        script.repeat(6, |script, _| script.idle(number * MS).compute(30 * US)).wait_for_work("jobs")
    };
    let threads = [receiver, decoder("decoder 1"), decoder("decoder 2"), sender, logger];
    let threads = threads.into_iter().chain((1..=4).map(spare));
    let main = threads
        .fold(Script::named("main").compute(5 * MS), |main, thread| main.start_thread(&thread))
        .repeat(11, |main, _| main.function(13).sleep(250 * MS).function(14).compute(200 * US))
        .exit_process();
    let program = Program::new(r"C:\Program Files\packetd\packetd.exe", main);
    machine(4).launch(program.command_line("packetd.exe --port 5004"))
}
