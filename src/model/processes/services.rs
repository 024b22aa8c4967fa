//! Which of Windows' services a process runs. Most run in processes of one name, which alone says nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::census::Census;
use crate::decode::Decoded;
use crate::model::{Model, ProcessId};

const HOST: &str = "svchost.exe";
const SEPARATOR: &str = ", ";

/// The word after `option`.
fn argument<'a>(command_line: &'a str, option: &str) -> Option<&'a str> {
    command_line.split_whitespace().skip_while(|word| !word.eq_ignore_ascii_case(option)).nth(1)
}

/// The one service of a host, or else its group of services. Empty for any other program.
pub fn service_by_command_line<'a>(name: &str, command_line: &'a str) -> &'a str {
    let service = argument(command_line, "-s").or_else(|| argument(command_line, "-k"));
    service.filter(|_| name.eq_ignore_ascii_case(HOST)).unwrap_or_default()
}

impl Census {
    pub(in crate::model) fn name_services(&mut self, decoded: &Decoded) {
        let mut listed: BTreeMap<ProcessId, BTreeSet<&str>> = BTreeMap::new();
        for row in &decoded.rows.services {
            if let Some(process) = self.pids.at(row.pid, row.time) {
                listed.entry(process).or_default().insert(&decoded.texts[row.name]);
            }
        }
        for (index, process) in self.processes.iter_mut().enumerate() {
            process.service = match listed.remove(&ProcessId::new(index)) {
                Some(names) => Vec::from_iter(names).join(SEPARATOR),
                None => service_by_command_line(&self.tools[process.tool], &process.command_line).to_owned(),
            };
        }
    }
}

impl Model {
    /// A process as a sentence would name it: `svchost.exe (Dnscache)` for a host of services, else by its file name.
    /// A host of many has the name of their group.
    pub fn process_label(&self, id: ProcessId) -> String {
        let (name, process) = (self.process_name(id), &self.processes[id]);
        if process.service.is_empty() || !name.eq_ignore_ascii_case(HOST) {
            return name.to_owned();
        }
        match (process.service.split(SEPARATOR).count(), argument(&process.command_line, "-k")) {
            (1 | 2, _) => format!("{name} ({})", process.service),
            (_, Some(group)) => format!("{name} ({group})"),
            (count, None) => format!("{name} ({count} services)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Process, ToolId};

    fn label(name: &str, command_line: &str, service: &str) -> String {
        let (command_line, service) = (command_line.into(), service.into());
        let process = Process { command_line, service, ..Process::unknown(ToolId::new(0)) };
        Model { tools: vec![name.into()], processes: vec![process], ..Model::default() }
            .process_label(ProcessId::new(0))
    }

    #[test]
    fn only_a_host_is_labelled_and_a_host_of_many_by_their_group() {
        assert_eq!(label("svchost.exe", "svchost -k net -s Dnscache", "Dnscache"), "svchost.exe (Dnscache)");
        assert_eq!(label("svchost.exe", "svchost -k netsvcs", "BITS, Themes, Winmgmt"), "svchost.exe (netsvcs)");
        assert_eq!(label("svchost.exe", "", "BITS, Themes, Winmgmt"), "svchost.exe (3 services)");
        assert_eq!(label("svchost.exe", "", ""), "svchost.exe");
        assert_eq!(label("MsMpEng.exe", "", "WinDefend"), "MsMpEng.exe");
    }
}
