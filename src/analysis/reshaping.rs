//! `--fold`, `--group`, `--exclude` and `--root`, as given. `shape` applies them.

use crate::text::quoted;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reshaping {
    pub fold: Vec<String>,
    /// Each glob with the name of its group. The first that matches a frame counts.
    pub group: Vec<(String, String)>,
    pub exclude: Vec<String>,
    pub root: Vec<String>,
}

impl Reshaping {
    /// Splits `GLOB=NAME` at its last `=`, since a function may be `operator=`.
    pub fn parse_group(text: &str) -> Result<(String, String), &'static str> {
        let parts = text.rsplit_once('=').filter(|(glob, name)| !glob.is_empty() && !name.is_empty());
        let (glob, name) = parts.ok_or("it must be GLOB=NAME, such as ntdll!*=Windows")?;
        Ok((glob.into(), name.into()))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it leaves some stacks out.
    pub fn filters(&self) -> bool {
        !self.exclude.is_empty() || !self.root.is_empty()
    }

    pub fn extend(&mut self, more: Self) {
        self.fold.extend(more.fold);
        self.group.extend(more.group);
        self.exclude.extend(more.exclude);
        self.root.extend(more.root);
    }

    /// As options of a command, each after a space.
    pub fn arguments(&self) -> String {
        let groups = self.group.iter().map(|(glob, name)| format!("{glob}={name}")).collect();
        let lists = [("fold", &self.fold), ("group", &groups), ("exclude", &self.exclude), ("root", &self.root)];
        let words = |(option, values): (&'static str, &Vec<String>)| {
            values.iter().map(|value| format!(" --{option} {}", quoted(value))).collect::<String>()
        };
        lists.map(words).concat()
    }
}
