//! Images, what merging adds about them, and .NET methods.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::at::group;
use super::{At, Header, Trace, guid};

const IMAGE_ID: [u8; 16] = guid(0xb3e675d7_2554_4f18_830b_2762732560de);
const SYSTEM: [u8; 16] = guid(0x9b79ee91_b5fd_41c0_a243_4248e266e9d0);
const DOTNET_RUNTIME: [u8; 16] = guid(0xe13c0d23_ccbc_4e12_931b_d9cc2eee27e4);
const DOTNET_RUNDOWN: [u8; 16] = guid(0xa669021c_c450_4609_a035_5af59af4df18);
const UNLOAD: u8 = 2;
const START_RUNDOWN: u8 = 3;
const END_RUNDOWN: u8 = 4;
const LOAD: u8 = 10;

#[derive(Clone, Debug)]
pub struct Image {
    /// A path on `C:\` is written as the kernel would, with the device's name.
    pub path: String,
    pub base: u64,
    pub size: u32,
    pub timestamp: u32,
    pub checksum: u32,
    pub pdb: Option<Pdb>,
    /// Name, offset and size.
    functions: Rc<[(String, u64, u64)]>,
}

#[derive(Clone, Debug)]
pub struct Pdb {
    pub guid: [u8; 16],
    pub age: u32,
    pub path: String,
}

pub fn programs_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join("programs")
}

/// A path as the kernel gives it.
pub(super) fn device_path(path: &str) -> String {
    path.strip_prefix(r"C:\").map_or_else(|| path.into(), |rest| format!(r"\Device\HarddiskVolume3\{rest}"))
}

impl Image {
    /// An image with no file behind it.
    pub fn new(path: &str, base: u64, size: u32) -> Self {
        let checksum = path.bytes().fold(size, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into())) >> 8;
        Self { path: path.into(), base, size, timestamp: 0x6500_0000, checksum, pdb: None, functions: Rc::new([]) }
    }

    /// A real binary, described by a `.map` file below `testdata/programs`.
    pub fn from_map(map: &str, path: &str, base: u64) -> Self {
        let text = std::fs::read_to_string(programs_folder().join(map)).unwrap_or_else(|e| panic!("{map}: {e}"));
        let hex = |field: &str| u64::from_str_radix(field.trim_start_matches("0x"), 16).expect("a hex number");
        let mut lines = text.lines();
        let header: Vec<&str> = lines.next().expect("the image line").splitn(7, ' ').collect();
        let ["image", size, timestamp, checksum, pdb_guid, age, pdb_path] = header[..] else {
            panic!("{map} starts with {header:?}")
        };
        let pdb = (pdb_guid != "-").then(|| Pdb {
            guid: u128::from_str_radix(pdb_guid, 16).expect("a GUID").to_be_bytes(),
            age: age.parse().expect("an age"),
            path: if pdb_path == "-" { String::new() } else { pdb_path.into() },
        });
        let function = |line: &str| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            ["function", offset, size, name] => Some((name.to_string(), hex(offset), hex(size))),
            _ => None,
        };
        let [size, timestamp, checksum] = [size, timestamp, checksum].map(|field| hex(field) as u32);
        Self {
            path: path.into(),
            base,
            size,
            timestamp,
            checksum,
            pdb,
            functions: lines.filter_map(function).collect(),
        }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('\\').next().unwrap_or_default()
    }

    pub fn at(&self, offset: u64) -> u64 {
        assert!(offset < self.size.into(), "{offset:#x} is outside {}", self.path);
        self.base + offset
    }

    pub fn contains(&self, address: u64) -> bool {
        (self.base..self.base + u64::from(self.size)).contains(&address)
    }

    /// The addresses of a function in the map.
    pub fn function(&self, name: &str) -> std::ops::Range<u64> {
        let found = self.functions.iter().find(|function| function.0 == name);
        let (_, offset, size) = found.unwrap_or_else(|| panic!("{} has no function {name}", self.path));
        self.base + offset..self.base + offset + size
    }

    /// An address in the middle of a function, which serves as a sample's or as a return address.
    pub fn inside(&self, name: &str) -> u64 {
        let range = self.function(name);
        range.start.midpoint(range.end)
    }

    pub fn function_at(&self, address: u64) -> Option<&str> {
        let offset = address.checked_sub(self.base)?;
        let found = self.functions.iter().find(|(_, start, size)| (*start..start + size).contains(&offset));
        found.map(|function| function.0.as_str())
    }
}

impl At<'_> {
    /// Kernel modules have pid 0.
    pub fn existing_image(self, pid: u32, image: &Image) -> Self {
        self.trace.images.insert((pid, image.base), image.clone());
        if self.trace.options.start_rundown { self.image_event(START_RUNDOWN, pid, image) } else { self }
    }

    pub fn load(self, pid: u32, image: &Image) -> Self {
        self.trace.images.insert((pid, image.base), image.clone());
        self.image_event(LOAD, pid, image)
    }

    pub fn unload(self, pid: u32, base: u64) -> Self {
        let image = self.trace.images.remove(&(pid, base)).expect("the image is loaded");
        self.image_event(UNLOAD, pid, &image)
    }

    fn image_event(mut self, opcode: u8, pid: u32, image: &Image) -> Self {
        if self.trace.options.image_ids {
            self = self.image_ids(pid, image);
        }
        let payload = self
            .payload()
            .pointers(&[image.base, image.size.into()])
            .u32(pid)
            .u32(image.checksum)
            .u32(if opcode == LOAD { image.timestamp } else { 0 })
            .u32(0) // signature
            .pointer(image.base)
            .zeros(16)
            .wstr(&device_path(&image.path));
        let group = if opcode == LOAD { group::PROCESS } else { group::IMAGE };
        let version = self.trace.options.version(2, 3);
        self.kernel(Header::System, (group, opcode, version), payload)
    }

    fn image_ids(self, pid: u32, image: &Image) -> Self {
        let id = self.payload().pointers(&[image.base, image.size.into()]).u32(pid).u32(image.timestamp);
        let debug = self.payload().pointer(image.base).u32(pid);
        let (opcode, debug) = match &image.pdb {
            Some(pdb) => (36, debug.bytes(&pdb.guid).u32(pdb.age).str(&pdb.path)),
            None => {
                let stem = image.name().rsplit_once('.').map_or(image.name(), |(stem, _)| stem);
                (34, debug.u32(image.checksum).u32(image.timestamp).u32(image.size).wstr(&format!("{stem}.dbg")))
            }
        };
        self.classic(IMAGE_ID, 0, 2, id.wstr(image.name())).classic(IMAGE_ID, opcode, 2, debug)
    }

    pub fn volume(self, device_prefix: &str, dos_prefix: &str) -> Self {
        let payload = self.payload().wstr(device_prefix).wstr(dos_prefix);
        self.classic(SYSTEM, 35, 0, payload)
    }

    pub fn system_paths(self) -> Self {
        let payload = self.payload().wstr(r"C:\Windows\system32").wstr(r"C:\Windows");
        self.classic(SYSTEM, 33, 0, payload)
    }

    /// A method compiled in the process of the thread given to [`At::by`].
    pub fn method_loaded(self, code: std::ops::Range<u64>, type_name: &str, method: &str) -> Self {
        self.method(DOTNET_RUNTIME, 143, code, type_name, method)
    }

    pub fn method_unloaded(self, code: std::ops::Range<u64>, type_name: &str, method: &str) -> Self {
        self.method(DOTNET_RUNTIME, 144, code, type_name, method)
    }

    pub fn method_rundown(self, code: std::ops::Range<u64>, type_name: &str, method: &str) -> Self {
        self.method(DOTNET_RUNDOWN, 144, code, type_name, method)
    }

    fn method(self, provider: [u8; 16], id: u16, code: std::ops::Range<u64>, type_name: &str, method: &str) -> Self {
        let payload = self
            .payload()
            .u64(code.start ^ 0x10_0000) // method id
            .u64(0x7000) // module id
            .u64(code.start)
            .u32((code.end - code.start) as u32)
            .u32(0x0600_0001) // token
            .u32(8) // flags: compiled just in time
            .wstr(type_name)
            .wstr(method)
            .wstr("void  ()")
            .u16(1); // runtime instance
        self.event(provider, (id, 0, 1), &[], payload)
    }
}

impl Trace {
    pub(super) fn write_image_rundown(&mut self, end: u64) {
        for ((pid, _), image) in std::mem::take(&mut self.images) {
            self.at(end).image_event(END_RUNDOWN, pid, &image);
        }
    }
}
