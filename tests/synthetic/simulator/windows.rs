//! The parts of Windows that every stack passes through. They have no files behind them, so offsets are arbitrary.

use super::super::{Image, Pdb};

const KERNEL: u64 = 0xFFFF_F803_4100_0000;
const STORAGE: u64 = 0xFFFF_F803_4600_0000;
const NTFS: u64 = 0xFFFF_F803_4700_0000;
const FILTER_MANAGER: u64 = 0xFFFF_F803_4800_0000;
const DEFENDER: u64 = 0xFFFF_F803_4900_0000;
const PIPES: u64 = 0xFFFF_F803_4A00_0000;
const WINDOW_MANAGER: u64 = 0xFFFF_F803_4B00_0000;
const USER32: u64 = 0x7FFB_8B00_0000;
const WIN32U: u64 = 0x7FFB_8A00_0000;
const SOCKETS: u64 = 0x7FFB_8900_0000;
const NTDLL: u64 = 0x7FFB_9000_0000;
const KERNEL32: u64 = 0x7FFB_8F00_0000;
const KERNELBASE: u64 = 0x7FFB_8D00_0000;

pub const THREAD_BOTTOM: [u64; 2] = [KERNEL32 + 0x1_7374, NTDLL + 0x4_CC91];
pub const THREAD_STARTUP: [u64; 2] = [KERNEL + 0x40_6DE8, NTDLL + 0x4_CC70];
pub const BLOCKING: [u64; 3] = [KERNEL + 0x40_7596, KERNEL + 0x24_1330, KERNEL + 0x24_085F];
pub const WAKING: [u64; 2] = [KERNEL + 0x23_5E12, KERNEL + 0x23_4A70];
pub const WAKING_A_PIPES_READER: [u64; 4] = [WAKING[0], WAKING[1], PIPES + 0xD1A2, KERNEL + 0x5E_7C68];
pub const PREEMPTED: [u64; 3] = [KERNEL + 0x40_7596, KERNEL + 0x22_6B40, KERNEL + 0x40_6865];
pub const POOL_WORKER: u64 = NTDLL + 0x4_D407;
pub const TIMER_DPC: u64 = KERNEL + 0x2F_1200;
pub const DISK_DPC: u64 = STORAGE + 0x9A40;

// What lies between the program's own frames and the scheduler's, for each kind of call.
const SYSTEM_CALL: u64 = KERNEL + 0x41_1505;
pub const WAIT_CALL: &[u64] = &[KERNEL + 0x5F_2A51, SYSTEM_CALL, NTDLL + 0x9_D5E4, KERNELBASE + 0x2_920E];
pub const SLEEP_CALL: &[u64] = &[KERNEL + 0x63_11CF, SYSTEM_CALL, NTDLL + 0x9_DBE4, KERNELBASE + 0x4_B5EE];
pub const LOCK_CALL: &[u64] = &[KERNEL + 0x68_0E80, SYSTEM_CALL, NTDLL + 0xA_0F94, NTDLL + 0x6_4EDD];
pub const CONDITION_CALL: &[u64] =
    &[KERNEL + 0x68_0E80, SYSTEM_CALL, NTDLL + 0xA_0F94, NTDLL + 0x6_4021, KERNELBASE + 0x6_A8A9];
pub const SIGNAL_CALL: &[u64] = &[KERNEL + 0x60_3B23, SYSTEM_CALL, NTDLL + 0x9_D724, KERNELBASE + 0x5_FE7D];
pub const PIPE_CALL: &[u64] = &[KERNEL + 0x5E_7C68, SYSTEM_CALL, NTDLL + 0x9_D624, KERNELBASE + 0x2_8C43];
pub const CREATE_CALL: &[u64] = &[KERNEL + 0x6B_0A14, SYSTEM_CALL, NTDLL + 0x9_EE84, KERNELBASE + 0x3_2513];
pub const EXIT_CALL: &[u64] = &[KERNEL + 0x70_8D2E, SYSTEM_CALL, NTDLL + 0x9_DAE4, NTDLL + 0x5_DA98];
pub const YIELD_CALL: &[u64] = &[KERNEL + 0x2B_7A10, SYSTEM_CALL, NTDLL + 0x9_DE24, KERNELBASE + 0x7_1C4D];
pub const OPEN_CALL: &[u64] = &file_call(0x9_E004, 0x2_B1E9);
pub const READ_CALL: &[u64] = &file_call(0x9_D624, 0x2_8C43);
pub const WRITE_CALL: &[u64] = &file_call(0x9_D664, 0x2_7F16);
pub const CLOSE_CALL: &[u64] = &file_call(0x9_D744, 0x2_A3C5);
pub const RECEIVE_CALL: &[u64] = &[KERNEL + 0x5F_2A51, SYSTEM_CALL, NTDLL + 0x9_D5E4, SOCKETS + 0x80FC];
pub const GET_MESSAGE_CALL: &[u64] = &[WINDOW_MANAGER + 0x5_2F10, SYSTEM_CALL, WIN32U + 0x1104, USER32 + 0x2_1B3E];
pub const SEND_MESSAGE_CALL: &[u64] = &[WINDOW_MANAGER + 0x5_3A88, SYSTEM_CALL, WIN32U + 0x1164, USER32 + 0x1_0B7F];
pub const FILTER_MANAGER_CALL: &[u64] = &[FILTER_MANAGER + 0x5B87, KERNEL + 0x5E_1A40, SYSTEM_CALL, NTDLL + 0x9_D744];

/// From the offsets of its stub in ntdll and of its caller in KernelBase.
const fn file_call(stub: u64, caller: u64) -> [u64; 6] {
    [NTFS + 0x1_2C55, FILTER_MANAGER + 0x6FFF, KERNEL + 0x5E_7C68, SYSTEM_CALL, NTDLL + stub, KERNELBASE + caller]
}
pub const PAGE_FAULT: &[u64] = &[KERNEL + 0x29_EB30, KERNEL + 0x40_D46D];
/// The antivirus's driver at work inside a file call.
pub const ANTIVIRUS_SCAN: &[u64] =
    &[DEFENDER + 0x2_A310, FILTER_MANAGER + 0x5B87, KERNEL + 0x5E_1A40, SYSTEM_CALL, NTDLL + 0x9_E004];

/// A file of Windows, with a PDB that exists nowhere.
pub fn system_image(name: &str, base: u64, size: u32) -> Image {
    let mut image = Image::new(&format!(r"C:\Windows\System32\{name}"), base, size);
    let stem = image.name().rsplit_once('.').map_or(name, |(stem, _)| stem);
    let guid = (u128::from(image.checksum) * 0x0123_4567_89AB_CDEF_1357_9BDF).to_le_bytes();
    image.pdb = Some(Pdb { guid, age: 1, path: format!("{stem}.pdb") });
    image
}

pub fn kernel_images() -> [Image; 5] {
    [
        system_image("ntoskrnl.exe", KERNEL, 0x104_6000),
        system_image(r"drivers\storport.sys", STORAGE, 0xB_6000),
        system_image(r"drivers\Ntfs.sys", NTFS, 0x2D_8000),
        system_image(r"drivers\FLTMGR.SYS", FILTER_MANAGER, 0x6_C000),
        system_image(r"drivers\wd\WdFilter.sys", DEFENDER, 0x9_7000),
    ]
}

pub fn pipe_driver() -> Image {
    system_image(r"drivers\Npfs.SYS", PIPES, 0x1_C000)
}

pub fn user_images() -> [Image; 3] {
    [
        system_image("ntdll.dll", NTDLL, 0x1F_8000),
        system_image("kernel32.dll", KERNEL32, 0xC_2000),
        system_image("KernelBase.dll", KERNELBASE, 0x2F_6000),
    ]
}

pub fn window_manager() -> Image {
    system_image("win32kfull.sys", WINDOW_MANAGER, 0x3B_7000)
}

/// What a program with windows or sockets loads beside [`user_images`].
pub fn more_user_images() -> [Image; 3] {
    [
        system_image("user32.dll", USER32, 0x19_E000),
        system_image("win32u.dll", WIN32U, 0x2_2000),
        system_image("mswsock.dll", SOCKETS, 0x6_A000),
    ]
}
