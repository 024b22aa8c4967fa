//! Applications' and Windows' own event providers, which are logged beside the kernel's events.

use std::str::FromStr;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde::{Deserialize, Serialize};

use crate::etl::{Fields, Guid};
use crate::events::described::providers::WELL_KNOWN;
use crate::events::provider::{CLR_RUNDOWN, CLR_RUNTIME, SCRIPT, WIN32K};

/// The most detailed level. .NET names its methods at no other.
const VERBOSE: u8 = 5;
const INFORMATIONAL: u8 = 4;
const ALL_KEYWORDS: u64 = u64::MAX;

// .NET's keywords.
const COLLECTOR: u64 = 0x1;
const MODULES: u64 = 0x8;
const COMPILED_METHODS: u64 = 0x10;
/// ReadyToRun methods are listed only with this. The .NET Framework then lists every method of every precompiled image,
/// used or not, which is too slow for a default.
const PRECOMPILED_METHODS: u64 = 0x20;
/// Has a process list its methods as it exits.
const LIST_ON_EXIT: u64 = 0x80;
/// Has the rundown provider list the methods of every process.
const LIST_NOW: u64 = 0x100;

/// Win32k's keyword for the delays of windows, which are rare. Its others log every message.
const UNRESPONSIVENESS: u64 = 0x4_0000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    /// As the user gave it.
    pub name: String,
    /// A [`Guid`], as it can be saved.
    pub(super) guid: u128,
    /// Whether the GUID is only what the name gives by EventSource's rule. Windows may know the name by another.
    pub is_guessed: bool,
    pub keywords: u64,
    pub level: u8,
    pub has_stacks: bool,
    /// Whether it comes with the profile. Nobody is then surprised if it logs nothing.
    #[serde(default)]
    pub is_default: bool,
}

impl Provider {
    pub fn guid(&self) -> Guid {
        Guid(self.guid)
    }

    pub fn set_guid(&mut self, guid: Guid) {
        (self.guid, self.is_guessed) = (guid.0, false);
    }

    pub fn is_dotnet(&self) -> bool {
        self.guid() == CLR_RUNTIME
    }

    pub fn is_script(&self) -> bool {
        self.guid() == SCRIPT
    }

    pub fn logs_window_delays(&self) -> bool {
        self.guid() == WIN32K && self.keywords & UNRESPONSIVENESS != 0 && self.level >= INFORMATIONAL
    }

    /// .NET's compiled methods, pauses and sampled allocations, and the delays of windows.
    pub fn defaults() -> [Self; 2] {
        let dotnet = Self::named("dotnet", CLR_RUNTIME, COLLECTOR | MODULES | COMPILED_METHODS | LIST_ON_EXIT);
        let windows =
            Self { level: INFORMATIONAL, ..Self::named("Microsoft-Windows-Win32k", WIN32K, UNRESPONSIVENESS) };
        [dotnet, windows].map(|provider| Self { is_default: true, ..provider })
    }

    /// For .NET: what lists the methods from before the recording began, or from before what a ring holds.
    pub fn dotnet_rundown(&self) -> Self {
        let keywords = MODULES | COMPILED_METHODS | LIST_NOW | self.keywords & PRECOMPILED_METHODS;
        Self::named("the list of .NET methods", CLR_RUNDOWN, keywords)
    }

    fn named(name: &str, guid: Guid, keywords: u64) -> Self {
        let (is_guessed, has_stacks, is_default) = (false, false, false);
        Self { name: name.to_owned(), guid: guid.0, is_guessed, keywords, level: VERBOSE, has_stacks, is_default }
    }

    fn from_name(name: &str) -> Self {
        let well_known = WELL_KNOWN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, guid)| guid);
        match (name.strip_prefix('*'), Guid::parse(name).or(well_known)) {
            _ if name.eq_ignore_ascii_case("dotnet") || well_known == Some(CLR_RUNTIME) => {
                let [usual, _] = Self::defaults();
                Self::named("dotnet", CLR_RUNTIME, usual.keywords | PRECOMPILED_METHODS)
            }
            (Some(hashed), _) => Self::named(name, guid_of_name(hashed), ALL_KEYWORDS),
            (None, Some(guid)) => Self::named(name, guid, ALL_KEYWORDS),
            (None, None) => Self { is_guessed: true, ..Self::named(name, guid_of_name(name), ALL_KEYWORDS) },
        }
    }

    /// How xperf and WPR are told of it. Only Windows can say whether a name is registered, and Windows' own are.
    pub fn for_other_tools(&self) -> String {
        let is_registered = self.is_guessed && self.name.to_lowercase().starts_with("microsoft-windows-");
        if is_registered { self.name.clone() } else { self.guid().to_string() }
    }
}

impl FromStr for Provider {
    type Err = &'static str;

    /// `NAME[:KEYWORDS[:LEVEL[:stack]]]`, as xperf has it. A part may be empty.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.split(':').map(str::trim);
        let mut next = || parts.next().filter(|part| !part.is_empty());
        let mut provider = Self::from_name(next().filter(|&name| name != "*").ok_or("give a provider's name or GUID")?);
        if provider.name.contains(',') {
            return Err("give --provider once for each provider");
        }
        if let Some(keywords) = next() {
            let digits = keywords.strip_prefix("0x").or(keywords.strip_prefix("0X"));
            let number = digits.map_or_else(|| keywords.parse(), |digits| u64::from_str_radix(digits, 16));
            provider.keywords = number.map_err(|_| "the keywords are a number, such as 0x10")?;
        }
        if let Some(level) = next() {
            provider.level = level.parse().map_err(|_| "the level is a number, from 1 (critical) to 5 (verbose)")?;
        }
        match (next().map(|word| word.trim_matches('\'')), parts.next()) {
            (None, None) => Ok(provider),
            (Some("stack"), None) => Ok(Self { has_stacks: true, ..provider }),
            _ => Err("only `stack` may follow the level, as in NAME:0x10:4:stack or NAME:::stack"),
        }
    }
}

/// Looks for `name` in a `PROVIDER_ENUMERATION_INFO`.
pub fn find_registered(list: &[u8], name: &str) -> Option<Guid> {
    let mut fields = Fields::new(list);
    let count = fields.u32()?;
    fields.skip(4)?;
    let mut entries = (0..count).map_while(|_| Some((Guid::from_disk(fields.array()?), fields.skip(4)?.u32()?)));
    let name_at = |offset: u32| Fields::new(list.get(offset as usize..).unwrap_or_default()).wide_str().decode();
    entries.find(|&(_, offset)| name_at(offset).eq_ignore_ascii_case(name)).map(|(guid, _)| guid)
}

/// The GUID that EventSource and TraceLogging make from a provider's name.
fn guid_of_name(name: &str) -> Guid {
    const NAMESPACE: u128 = 0x482c2db2_c390_47c8_87f8_1a15bfc130fb;
    const VERSION_BYTE: usize = 7;
    let mut text = NAMESPACE.to_be_bytes().to_vec();
    text.extend(name.to_uppercase().encode_utf16().flat_map(u16::to_be_bytes));
    let mut bytes: [u8; 16] = *digest(&SHA1_FOR_LEGACY_USE_ONLY, &text).as_ref().first_chunk().unwrap_or(&[0; 16]);
    bytes[VERSION_BYTE] = bytes[VERSION_BYTE] & 0x0f | 0x50;
    Guid::from_disk(bytes)
}
