//! Disk requests, file operations and names, hard faults and network packets.

use std::net::{IpAddr, SocketAddr};

use super::at::group;
use super::image::device_path;
use super::{At, Header, Payload, Windows};

pub const NAME_NOT_FOUND: u32 = 0xC000_0034;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Tcp,
    Udp,
}

#[derive(Clone, Copy, Debug)]
pub struct DiskRequest {
    pub direction: Direction,
    pub tid: u32,
    pub file_key: u64,
    pub bytes: u32,
    pub start: u64,
    pub disk: u32,
    pub irp: u64,
    pub paging: bool,
}

impl DiskRequest {
    pub fn new(direction: Direction, tid: u32, file_key: u64, bytes: u32, start: u64) -> Self {
        let irp = 0xFFFF_D000_B000_0000 + u64::from(tid) * 0x10;
        Self { direction, tid, file_key, bytes, start, disk: 0, irp, paging: false }
    }
}

/// `object` is the handle, named by opening it; `key` is the file, named by [`At::existing_file`] and the like.
#[derive(Clone, Copy, Debug)]
pub struct OpenFile {
    pub object: u64,
    pub key: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum FileOperation<'a> {
    Open(&'a str),
    Create(&'a str),
    Transfer(Direction, u32),
    QueryInfo,
    Delete,
    ListDirectory(&'a str),
    WatchDirectory,
    Flush,
    Cleanup,
    Close,
}

impl At<'_> {
    /// A file that only the end rundown names, as most are.
    pub fn existing_file(self, key: u64, path: &str) -> Self {
        self.trace.file_names.insert(key, path.into());
        self
    }

    pub fn file_name_created(self, key: u64, path: &str) -> Self {
        self.existing_file(key, path).file_name(32, key, path)
    }

    pub fn file_name_deleted(self, key: u64) -> Self {
        let path = self.trace.file_names.remove(&key).expect("the key has a name");
        self.file_name(35, key, &path)
    }

    pub fn file_name_rundown(self, key: u64, path: &str) -> Self {
        self.file_name(36, key, path)
    }

    fn file_name(self, opcode: u8, key: u64, path: &str) -> Self {
        let payload = self.payload().pointer(key).wstr(&device_path(path));
        self.kernel(Header::PerfInfo, (group::FILE, opcode, 2), payload)
    }

    /// Optional: the completion says it all, but a stack would hang on this.
    pub fn disk_starts(self, request: DiskRequest) -> Self {
        let version = self.trace.options.version(2, 3);
        let payload = self.payload().pointer(request.irp).when(version >= 3, |payload| payload.u32(request.tid));
        let opcode = if request.direction == Direction::Read { 12 } else { 13 };
        self.by(request.tid).kernel(Header::System, (group::DISK, opcode, version), payload)
    }

    pub fn disk_completes(self, request: DiskRequest) -> Self {
        let options = &self.trace.options;
        let version = options.version(2, 3);
        let payload = self
            .payload()
            .u32(request.disk)
            .u32(if request.paging { 0x6_0043 } else { 0x6_0001 })
            .u32(request.bytes)
            .u32(0)
            .u64(request.file_key % 0x10_0000 * 0x1000) // offset on the disk
            .pointers(&[request.file_key, request.irp])
            .u64(self.timestamp() - options.timestamp(request.start))
            .when(version >= 3, |payload| payload.u32(request.tid));
        let opcode = if request.direction == Direction::Read { 10 } else { 11 };
        let header = if version >= 3 { Header::PerfInfo } else { Header::System };
        self.by(request.tid).kernel(header, (group::DISK, opcode, version), payload)
    }

    /// A hard fault that ends now.
    pub fn hard_fault(self, tid: u32, start: u64, file_key: u64, bytes: u32) -> Self {
        let payload = self.payload().u64(self.trace.options.timestamp(start)).u64(0x4000);
        let payload = payload.pointers(&[0x1000_4000, file_key]).u32(tid).u32(bytes);
        self.kernel(Header::PerfInfo, (group::MEMORY, 32, 2), payload)
    }

    /// Lasts until [`At::file_operation_ends`] with the same `irp`.
    pub fn file_operation(self, tid: u32, irp: u64, file: OpenFile, operation: FileOperation) -> Self {
        let is_old = self.trace.options.windows == Windows::Seven;
        // Windows 7 has the thread, as wide as a pointer, before the other pointers; later versions after.
        let ids = |payload: Payload, pointers: &[u64]| match is_old {
            true => payload.pointers(&[irp, tid.into()]).pointers(pointers),
            false => payload.pointer(irp).pointers(pointers).u32(tid),
        };
        let open = |disposition: u32, path| {
            ids(self.payload(), &[file.object]).u32(disposition << 24 | 0x60).u32(0x80).u32(3).wstr(&device_path(path))
        };
        let simple = || ids(self.payload(), &[file.object, file.key]);
        let info = |class| ids(self.payload(), &[file.object, file.key, 0]).u32(class);
        let (opcode, payload) = match operation {
            FileOperation::Open(path) => (64, open(1, path)),
            FileOperation::Create(path) => (64, open(5, path)),
            FileOperation::Transfer(direction, bytes) => {
                let payload = ids(self.payload().u64(0), &[file.object, file.key]).u32(bytes).u32(0);
                (if direction == Direction::Read { 67 } else { 68 }, payload.when(!is_old, |p| p.u32(0)))
            }
            FileOperation::QueryInfo => (74, info(5)),
            FileOperation::Delete => (70, info(13)),
            FileOperation::ListDirectory(pattern) => (72, simple().u32(4096).u32(3).u32(0).wstr(pattern)),
            FileOperation::WatchDirectory => (77, simple().u32(4096).u32(0).u32(0).wstr("")),
            FileOperation::Flush => (73, simple()),
            FileOperation::Cleanup => (65, simple()),
            FileOperation::Close => (66, simple()),
        };
        self.by(tid).kernel(Header::System, (group::FILE, opcode, if is_old { 2 } else { 3 }), payload)
    }

    pub fn file_operation_ends(self, irp: u64, bytes: u32, status: u32) -> Self {
        let payload = self.payload().pointers(&[irp, bytes.into()]).u32(status);
        let version = self.trace.options.version(2, 3);
        self.kernel(Header::System, (group::FILE, 76, version), payload)
    }

    /// `Direction::Write` sends. `ends` are the remote and the local address.
    pub fn packet(self, protocol: Protocol, direction: Direction, pid: u32, bytes: u32, ends: [SocketAddr; 2]) -> Self {
        let addresses = ends.iter().fold(self.payload().u32(pid).u32(bytes), |payload, end| match end.ip() {
            IpAddr::V4(ip) => payload.bytes(&ip.octets()),
            IpAddr::V6(ip) => payload.bytes(&ip.octets()),
        });
        let payload = ends.iter().fold(addresses, |payload, end| payload.bytes(&end.port().to_be_bytes()));
        let opcode = 10 + u8::from(direction == Direction::Read) + if ends[0].is_ipv6() { 16 } else { 0 };
        let group = if protocol == Protocol::Tcp { group::TCP } else { group::UDP };
        self.kernel(Header::PerfInfo, (group, opcode, 2), payload.u32(0).pointer(0))
    }
}
