//! Paths as the user knows them, from the kernel's.

pub fn file_name(path: &str) -> &str {
    path.rsplit(['\\', '/']).next().unwrap_or(path)
}

fn strip_prefix<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = path.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// The trace's own table of NT prefixes and the DOS prefixes that they stand for, longest first.
pub(super) struct Volumes(Vec<(String, String)>);

impl Volumes {
    pub fn new(recorded: &[(String, String)]) -> Self {
        let always = [(r"\??\UNC\", r"\\"), (r"\??\", ""), (r"\Device\Mup\", r"\\")];
        let mut table = recorded.to_vec();
        table.extend(always.map(|(nt, dos)| (nt.to_owned(), dos.to_owned())));
        table.retain(|(nt, _)| !nt.is_empty());
        table.sort_by_key(|(nt, _)| std::cmp::Reverse(nt.len()));
        Self(table)
    }

    pub fn dos_path(&self, mut path: String) -> String {
        if let Some((nt, dos)) = self.0.iter().find(|(nt, _)| strip_prefix(&path, nt).is_some()) {
            path.replace_range(..nt.len(), dos);
        }
        path
    }
}

pub fn is_in_windows_folder(path: &str) -> bool {
    let on_volume = match strip_prefix(path, r"\Device\") {
        Some(rest) => rest.trim_start_matches(|c| c != '\\'),
        None => path.split_once(':').map_or(path, |(_, rest)| rest),
    };
    [r"\Windows\", r"\SystemRoot\"].iter().any(|folder| strip_prefix(on_volume, folder).is_some())
}

pub fn is_on_a_share(path: &str) -> bool {
    [r"\\", r"\Device\Mup", r"\Device\Lanman"].iter().any(|start| strip_prefix(path, start).is_some())
}

/// What a file operation's path leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    File,
    /// A pipe, mailslot or console.
    Pipe,
    Socket,
    OtherDevice,
}

impl Target {
    pub fn of(path: &str) -> Self {
        let starts = |text: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| strip_prefix(text, prefix).is_some());
        match strip_prefix(path, r"\Device\") {
            Some(device) if starts(device, &["NamedPipe", "Mailslot", "ConDrv"]) => Self::Pipe,
            Some(device) if starts(device, &["Afd", "Tcp", "Udp"]) => Self::Socket,
            Some(device) if starts(device, &["Harddisk", "CdRom", "Floppy", "Lanman", "Volume", "Vhd"]) => Self::File,
            Some(_) => Self::OtherDevice,
            None if starts(path, &[r"pipe\", r"\\.\pipe\"]) => Self::Pipe,
            None if path.is_empty() => Self::OtherDevice,
            None => Self::File,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_prefix_wins_in_any_case() {
        let volumes = Volumes::new(&[(r"\Device\HarddiskVolume1\".into(), r"C:\".into())]);
        assert_eq!(volumes.dos_path(r"\DEVICE\harddiskvolume1\a.txt".into()), r"C:\a.txt");
        assert_eq!(volumes.dos_path(r"\Device\HarddiskVolume11\a.txt".into()), r"\Device\HarddiskVolume11\a.txt");
        assert_eq!(volumes.dos_path(r"\??\UNC\host\a.txt".into()), r"\\host\a.txt");
    }

    #[test]
    fn only_the_top_windows_folder_is_windows() {
        let inside = [r"C:\WINDOWS\a.dll", r"\Windows\a.dll", r"\Device\HarddiskVolume2\Windows\a.dll"];
        assert!(inside.into_iter().all(is_in_windows_folder));
        assert!(!is_in_windows_folder(r"C:\src\windows\a.dll"));
    }
}
