//! The kernel's event groups and the other providers that we decode.

use crate::etl::{EventKey, Guid};

pub const HEADER: u8 = 0x00;
pub const DISK: u8 = 0x01;
pub const MEMORY: u8 = 0x02;
pub const PROCESS: u8 = 0x03;
pub const FILE: u8 = 0x04;
pub const THREAD: u8 = 0x05;
pub const TCP: u8 = 0x06;
pub const UDP: u8 = 0x08;
pub const CONFIG: u8 = 0x0b;
pub const PERF_INFO: u8 = 0x0f;
pub const IMAGE: u8 = 0x14;
pub const STACK_WALK: u8 = 0x18;

pub const GROUPS: &[(u8, Guid, &str)] = &[
    (HEADER, Guid(0x68fdd900_4a3e_11d1_84f4_0000f80464e3), "Header"),
    (DISK, Guid(0x3d6fa8d4_fe05_11d0_9dda_00c04fd7ba7c), "DiskIO"),
    (MEMORY, Guid(0x3d6fa8d3_fe05_11d0_9dda_00c04fd7ba7c), "Memory"),
    (PROCESS, Guid(0x3d6fa8d0_fe05_11d0_9dda_00c04fd7ba7c), "Process"),
    (FILE, Guid(0x90cbdc39_4a3e_11d1_84f4_0000f80464e3), "FileIO"),
    (THREAD, Guid(0x3d6fa8d1_fe05_11d0_9dda_00c04fd7ba7c), "Thread"),
    (TCP, Guid(0x9a280ac0_c8e0_11d1_84e2_00c04fb998a2), "TcpIp"),
    (UDP, Guid(0xbf3a50c5_a9c9_4988_a005_2df0b7c80f80), "UdpIp"),
    (CONFIG, Guid(0x01853a65_418f_4f36_aefc_dc0f1d2fd235), "Config"),
    (PERF_INFO, Guid(0xce1dbfb4_137e_4da6_87b0_3f59aa102cbc), "PerfInfo"),
    (IMAGE, Guid(0x2cb15d1d_5fc1_11d2_abe1_00a0c911f518), "Image"),
    (STACK_WALK, Guid(0xdef2fe46_7bd6_4b80_bd94_f57fe20d0ce3), "StackWalk"),
];

/// Added by merging: what identifies each image's build.
pub const IMAGE_ID: Guid = Guid(0xb3e675d7_2554_4f18_830b_2762732560de);
/// Added by merging: the volume table, among others.
pub const SYSTEM_INFO: Guid = Guid(0x9b79ee91_b5fd_41c0_a243_4248e266e9d0);
pub const CLR_RUNTIME: Guid = Guid(0xe13c0d23_ccbc_4e12_931b_d9cc2eee27e4);
pub const CLR_RUNDOWN: Guid = Guid(0xa669021c_c450_4609_a035_5af59af4df18);
/// Added by merging: the layouts of applications' events.
pub const MERGED_SCHEMAS: Guid = Guid(0xbbccf6c1_6cd1_48c4_80ff_839482e37671);
/// Added by merging: Windows' rating of the machine.
pub const MACHINE_RATING: Guid = Guid(0xed54dff8_c409_4cf6_bf83_05e1e61a09c4);
/// Added by merging on Windows 7: the scenarios that Windows times for itself.
pub const PERF_TRACK: Guid = Guid(0xbf6ef1cb_89b5_490a_80ac_b180cfbcff0f);
/// Windows' events about its loggers.
pub const EVENT_TRACING: Guid = Guid(0xb675ec37_bdb6_4648_bc92_f3fdc74d3ca2);
/// JavaScript engines, which announce the functions that they compile.
pub const SCRIPT: Guid = Guid(0x57277741_3638_4a4b_bdba_0ac6e45da56c);
/// The window manager, which has another GUID on Windows 7.
pub const WIN32K: Guid = Guid(0x8c416c79_d49b_4f01_a467_e56d3aa8234c);
pub const WIN32K_OF_WINDOWS_7: Guid = Guid(0xe7ef96be_969f_414f_97d7_3ddb7b558ccc);
/// Our own recorder.
pub const RECORDER: Guid = Guid(0x7c5e1d42_93ab_4f60_8d17_e71a0a7a1e2e);

/// Whether an event is something that a program logged, and no part of the kernel's or a recorder's bookkeeping.
#[inline]
pub fn is_applications(key: EventKey) -> bool {
    match key {
        EventKey::Classic { provider, .. } => {
            ![IMAGE_ID, SYSTEM_INFO, MERGED_SCHEMAS, MACHINE_RATING, PERF_TRACK, RECORDER].contains(&provider)
        }
        EventKey::Manifest { .. } | EventKey::Wpp { .. } => true,
        EventKey::Kernel { .. } | EventKey::Abandoned => false,
    }
}

/// One key for each kernel event, which may also arrive under its group's GUID.
#[inline]
pub fn canonical(key: EventKey) -> EventKey {
    match key {
        EventKey::Classic { provider, opcode } | EventKey::Manifest { provider, opcode, .. } => GROUPS
            .iter()
            .find(|(_, guid, _)| *guid == provider)
            .map_or(key, |&(group, ..)| EventKey::Kernel { group, opcode }),
        _ => key,
    }
}
