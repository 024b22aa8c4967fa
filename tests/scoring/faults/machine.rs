//! Bystanders, which hold nobody up for long and for which nobody waits.

use fastrand::Rng;

use super::{Names, Scenario, ms};
use crate::synthetic::simulator::{Program, Script, Workload, windows};
use crate::synthetic::{MS, US};

/// Adds the usual desktop and a few programs more, for about `length`.
pub fn untidy(scenario: &Scenario, workload: Workload, length: u64) -> Workload {
    let (mut rng, mut names) = (Rng::with_seed(!scenario.bystanders), Names(Rng::with_seed(!scenario.names)));
    let mut workload = workload.on_a_desktop(length);
    workload.drivers.push(windows::window_manager());
    for _ in 0..rng.u8(..5) {
        let main = bystander(&mut rng, length).wait_for_work("never");
        workload = workload.existing(program(&names.next("exe"), main));
    }
    workload
}

fn bystander(rng: &mut Rng, length: u64) -> Script {
    let (period, work) = (ms(rng, 60..400), ms(rng, 1..4));
    let rounds = length / period;
    match rng.u8(..6) {
        0 => Script::new().repeat(rounds, |script, _| script.sleep(period).compute(work)),
        1 => Script::new()
            .repeat(rounds, |script, _| script.time_out(period).write(r"C:\logs\agent.log", 4096, work / 2)),
        2 => Script::new().repeat(rounds, |script, _| script.get_input(period).compute(3 * work)),
        3 => Script::new().repeat(length / (15 * MS), |script, _| script.sleep(15 * MS).compute(30 * US)),
        4 => Script::new().repeat(rounds, |script, _| script.receive(period).compute(work / 4)),
        // It uses only what the others leave.
        _ => Script::new().priority(1).sleep(period).compute(length / 12),
    }
}

/// It has the libraries for windows and sockets, whether or not it uses them.
pub fn program(name: &str, main: Script) -> Program {
    let mut program = Program::new(&format!(r"C:\apps\{name}"), main);
    program.images.extend(windows::more_user_images());
    program
}
