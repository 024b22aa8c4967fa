//! Calls to Windows that are not about ETW: the privilege, the console, the clock and the drives.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};

use windows_sys::Win32::Foundation::{ERROR_NOT_ALL_ASSIGNED, FALSE, LUID, TRUE};
use windows_sys::Win32::Security::{
    AdjustTokenPrivileges, LUID_AND_ATTRIBUTES, LookupPrivilegeValueW, SE_PRIVILEGE_ENABLED, SE_SYSTEM_PROFILE_NAME,
    TOKEN_ADJUST_PRIVILEGES, TOKEN_PRIVILEGES,
};
use windows_sys::Win32::Storage::FileSystem::QueryDosDeviceW;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_LOGOFF_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Performance::QueryPerformanceCounter;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows_sys::core::BOOL;

use super::wide;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn enable_profiling_privilege() -> io::Result<()> {
    let (mut privilege, mut token) = (LUID::default(), null_mut());
    // SAFETY: the name ends in a zero, and the result has its place.
    check(unsafe { LookupPrivilegeValueW(null(), SE_SYSTEM_PROFILE_NAME, &mut privilege) })?;
    // SAFETY: the result has its place, and once the call has succeeded it is a handle that nothing else owns.
    let token = unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &mut token))?;
        OwnedHandle::from_raw_handle(token)
    };
    let enabled = LUID_AND_ATTRIBUTES { Luid: privilege, Attributes: SE_PRIVILEGE_ENABLED };
    let change = TOKEN_PRIVILEGES { PrivilegeCount: 1, Privileges: [enabled] };
    // SAFETY: the token is open, `change` holds the one privilege that it counts, and no reply is asked for.
    check(unsafe { AdjustTokenPrivileges(token.as_raw_handle(), FALSE, &change, 0, null_mut(), null_mut()) })?;
    // The call succeeds even if the token lacks the privilege.
    let last = io::Error::last_os_error();
    if last.raw_os_error() == Some(ERROR_NOT_ALL_ASSIGNED as i32) { Err(last) } else { Ok(()) }
}

pub fn catch_interrupts() -> io::Result<()> {
    // SAFETY: the handler lives as long as the program, and may run on any thread.
    check(unsafe { SetConsoleCtrlHandler(Some(on_interrupt), TRUE) })
}

/// When the console is closing, Windows ends the process as this returns, or else after about five seconds. The ctrlc
/// crate returns at once, which would leave the logger running.
extern "system" fn on_interrupt(event: u32) -> BOOL {
    // Only a service hears of a logoff, and of anyone's.
    INTERRUPTED.fetch_or(event != CTRL_LOGOFF_EVENT, Ordering::Relaxed);
    if matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT | CTRL_LOGOFF_EVENT) {
        return TRUE;
    }
    loop {
        std::thread::park();
    }
}

pub fn take_interrupt() -> bool {
    INTERRUPTED.swap(false, Ordering::Relaxed)
}

pub fn performance_counter() -> i64 {
    let mut count = 0;
    // SAFETY: the result has its place. The call cannot fail.
    unsafe { QueryPerformanceCounter(&mut count) };
    count
}

pub fn device_of(drive: char) -> Option<String> {
    let (name, mut devices) = (wide(format!("{drive}:")), [0; 1024]);
    // SAFETY: the name ends in a zero, and Windows writes no more than the length given.
    let length = unsafe { QueryDosDeviceW(name.as_ptr(), devices.as_mut_ptr(), devices.len() as u32) };
    // The first of the list is the one in force.
    devices.split(|&unit| unit == 0).next().filter(|_| length > 0).map(String::from_utf16_lossy)
}

fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == FALSE { Err(io::Error::last_os_error()) } else { Ok(()) }
}
