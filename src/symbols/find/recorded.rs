//! Names and paths from a trace, which anyone may have written.

use std::path::PathBuf;

/// Whether `name` can be one part of a path or URL on any system, and lead nowhere else.
pub fn is_plain_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_port =
        (stem.starts_with("COM") || stem.starts_with("LPT")) && stem.chars().skip(3).map(char::is_numeric).eq([true]);
    let is_device = is_port || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str());
    let is_special = |c: char| c.is_control() || r#"\/:*?"<>|"#.contains(c);
    !(name.is_empty() || name.ends_with(['.', ' ']) || name.contains(is_special) || is_device)
}

/// The recorded path, if it is on one of this machine's own disks. Opening a share would send it the user's credentials.
pub fn local_path(recorded: &str) -> Option<PathBuf> {
    on_a_disk(recorded, is_local_drive).filter(|_| cfg!(windows)).map(PathBuf::from)
}

fn on_a_disk(recorded: &str, is_local_drive: impl Fn(u8) -> bool) -> Option<String> {
    let path = recorded.replace('/', r"\");
    let path = path.strip_prefix(r"\??\").unwrap_or(&path);
    let is_plain = |rest: &str| rest.split('\\').all(is_plain_name);
    if let Some(rest) = path.strip_prefix(r"\Device\HarddiskVolume") {
        let (volume, rest) = rest.split_once('\\')?;
        return (volume.parse::<u32>().is_ok() && is_plain(rest)).then(|| format!(r"\\?\GLOBALROOT{path}"));
    }
    if let Some(rest) = path.strip_prefix(r"\SystemRoot\") {
        return is_plain(rest).then(|| format!(r"\\?\GLOBALROOT{path}"));
    }
    // Windows 7 and 8 may leave out the volume. Should the guess be wrong, the file's identity will not match.
    let without_volume = path.strip_prefix('\\').filter(|rest| !rest.starts_with(r"Device\"));
    let (drive, rest) = without_volume.map(|rest| ("C", rest)).or_else(|| path.split_once(r":\"))?;
    let is_local = matches!(drive.as_bytes(), &[letter] if letter.is_ascii_alphabetic() && is_local_drive(letter));
    (is_local && is_plain(rest)).then(|| format!(r"{drive}:\{rest}"))
}

#[cfg(windows)]
#[allow(unsafe_code)]
fn is_local_drive(letter: u8) -> bool {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetDriveTypeA(root: *const u8) -> u32;
    }
    const DRIVE_REMOTE: u32 = 4;
    let root = [letter, b':', b'\\', 0];
    // SAFETY: `root` ends in a zero and outlives the call.
    unsafe { GetDriveTypeA(root.as_ptr()) != DRIVE_REMOTE }
}

#[cfg(not(windows))]
fn is_local_drive(_letter: u8) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_on_local_disks_are_opened() {
        let open = |path| on_a_disk(path, |letter| letter == b'C');
        assert_eq!(open(r"\??\C:\app/a.exe").as_deref(), Some(r"C:\app\a.exe"));
        assert_eq!(
            open(r"\Device\HarddiskVolume3\a.exe").as_deref(),
            Some(r"\\?\GLOBALROOT\Device\HarddiskVolume3\a.exe")
        );
        assert_eq!(open(r"\Windows\a.dll").as_deref(), Some(r"C:\Windows\a.dll"));
        for path in [
            r"\\?\UNC\host\share\a.pdb",
            r"\\host\share\a.pdb",
            "//host/share/a.pdb",
            r"\??\UNC\host\share\a.pdb",
            r"\Device\Mup\host\share\a.exe",
            r"\Device\HarddiskVolume3\..\Mup\host\a.exe",
            r"Z:\mapped\a.exe",
            r"C:\app\COM1",
            "a.pdb",
        ] {
            assert_eq!(open(path), None, "{path}");
        }
    }

    #[test]
    fn a_name_is_one_part_of_a_path() {
        assert!(["libstdc++-6.dll", "my app.pdb", "comctl32.dll", "größe.exe"].into_iter().all(is_plain_name));
        assert!(!["", ".", "..", "a/b", r"a\b", "C:a", "nul.pdb", "a\n.pdb"].into_iter().any(is_plain_name));
    }
}
