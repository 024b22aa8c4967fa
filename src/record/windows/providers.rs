//! Calls about providers other than the kernel: finding them, switching them on, and their events' layouts.

use std::io;
use std::time::Duration;

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, ERROR_SUCCESS};
use windows_sys::Win32::System::Diagnostics::Etw::{
    CONTROLTRACE_HANDLE, ENABLE_TRACE_PARAMETERS, ENABLE_TRACE_PARAMETERS_VERSION_2, EVENT_DESCRIPTOR,
    EVENT_ENABLE_PROPERTY_STACK_TRACE, EVENT_RECORD, EnableTraceEx2, TdhEnumerateProviders, TdhGetEventMapInformation,
    TdhGetManifestEventInformation,
};
use windows_sys::core::GUID;

use super::logger::check;
use super::wide;
use crate::etl::Guid;
use crate::record::providers::Provider;

/// ferrisetw's search by name never finds the last one.
pub fn registered() -> io::Result<Vec<u8>> {
    // SAFETY: Windows writes no more than `size` says.
    let list = reply(|buffer, size| unsafe { TdhEnumerateProviders(buffer.cast(), size) });
    list.ok_or_else(|| io::Error::other("Windows gave no list"))
}

/// `code` is one of `EVENT_CONTROL_CODE_…`.
pub fn control(handle: u64, code: u32, provider: &Provider, patience: Duration) -> io::Result<()> {
    const NO_REQUIRED_KEYWORDS: u64 = 0;
    let parameters = ENABLE_TRACE_PARAMETERS {
        Version: ENABLE_TRACE_PARAMETERS_VERSION_2,
        EnableProperty: if provider.has_stacks { EVENT_ENABLE_PROPERTY_STACK_TRACE } else { 0 },
        ..Default::default()
    };
    // SAFETY: the GUID and the parameters outlive the call, and the parameters count no filters.
    check(unsafe {
        EnableTraceEx2(
            CONTROLTRACE_HANDLE { Value: handle },
            &GUID::from_u128(provider.guid().0),
            code,
            provider.level,
            provider.keywords,
            NO_REQUIRED_KEYWORDS,
            patience.as_millis() as u32,
            &parameters,
        )
    })
}

pub fn event_schema(provider: Guid, id: u16, version: u8) -> Option<Vec<u8>> {
    let (provider, event) = (GUID::from_u128(provider.0), descriptor(id, version));
    // SAFETY: Windows writes no more than `size` says.
    reply(|buffer, size| unsafe { TdhGetManifestEventInformation(&provider, &event, buffer.cast(), size) })
}

pub fn value_map(provider: Guid, id: u16, version: u8, name: &str) -> Option<Vec<u8>> {
    let (mut event, name) = (EVENT_RECORD::default(), wide(name));
    event.EventHeader.ProviderId = GUID::from_u128(provider.0);
    event.EventHeader.EventDescriptor = descriptor(id, version);
    // SAFETY: the record counts no data, the name ends in a zero, and Windows writes no more than `size` says.
    reply(|buffer, size| unsafe { TdhGetEventMapInformation(&event, name.as_ptr(), buffer.cast(), size) })
}

fn descriptor(id: u16, version: u8) -> EVENT_DESCRIPTOR {
    EVENT_DESCRIPTOR { Id: id, Version: version, ..Default::default() }
}

/// Asks once for the size, and again with a buffer of that size. It is of words, so that it is aligned.
fn reply(ask: impl Fn(*mut u64, &mut u32) -> u32) -> Option<Vec<u8>> {
    let mut size = 0;
    if ask(std::ptr::null_mut(), &mut size) != ERROR_INSUFFICIENT_BUFFER {
        return None;
    }
    let mut words = vec![0u64; size.div_ceil(8) as usize];
    let is_answered = ask(words.as_mut_ptr(), &mut size) == ERROR_SUCCESS;
    is_answered.then(|| words.into_iter().flat_map(u64::to_le_bytes).take(size as usize).collect())
}
