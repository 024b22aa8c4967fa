//! Windows' common providers, so that they have names in a trace that does not describe them.

use crate::etl::Guid;
use crate::events::provider::{CLR_RUNDOWN, CLR_RUNTIME, EVENT_TRACING, SCRIPT, WIN32K, WIN32K_OF_WINDOWS_7};

pub const KERNEL_PROCESS: Guid = Guid(0x22fb2cd6_0e7b_422b_a0c7_2fad1fd0e716);

pub const WELL_KNOWN: &[(&str, Guid)] = &[
    ("Microsoft-Windows-DotNETRuntime", CLR_RUNTIME),
    ("Microsoft-Windows-DotNETRuntimeRundown", CLR_RUNDOWN),
    ("Microsoft-Windows-DotNETRuntimePrivate", Guid(0x763fd754_7086_4dfe_95eb_c01a46faf4ca)),
    ("Microsoft-JScript", SCRIPT),
    ("Microsoft-Windows-Kernel-Process", KERNEL_PROCESS),
    ("Microsoft-Windows-Kernel-File", Guid(0xedd08927_9cc4_4e65_b970_c2560fb5c289)),
    ("Microsoft-Windows-Kernel-Disk", Guid(0xc7bde69a_e1e0_4177_b6ef_283ad1525271)),
    ("Microsoft-Windows-Kernel-Network", Guid(0x7dd42a49_5329_4832_8dfd_43d979153a88)),
    ("Microsoft-Windows-Kernel-Registry", Guid(0x70eb4f03_c1de_4f73_a051_33d13d5413bd)),
    ("Microsoft-Windows-Kernel-Memory", Guid(0xd1d93ef7_e1f2_4f45_9943_03d245fe6c00)),
    ("Microsoft-Windows-Kernel-Power", Guid(0x331c3b3a_2005_44c2_ac5e_77220c37d6b4)),
    ("Microsoft-Windows-Kernel-Processor-Power", Guid(0x0f67e49f_fe51_4e9f_b490_6f2948cc6027)),
    ("Microsoft-Windows-Kernel-PnP", Guid(0x9c205a39_1250_487d_abd7_e831c6290539)),
    ("Microsoft-Windows-Kernel-General", Guid(0xa68ca8b7_004f_d7b6_a698_07e2de0f1f5d)),
    ("Microsoft-Windows-Kernel-EventTracing", EVENT_TRACING),
    ("Microsoft-Windows-Win32k", WIN32K),
    ("Microsoft-Windows-Win32k", WIN32K_OF_WINDOWS_7),
    ("Microsoft-Windows-Dwm-Core", Guid(0x9e9bba3c_2e38_40cb_99f4_9e8281425164)),
    ("Microsoft-Windows-DxgKrnl", Guid(0x802ec45a_1e99_4b83_9920_87c98277ba9d)),
    ("Microsoft-Windows-DXGI", Guid(0xca11c036_0102_4a2d_a6ad_f03cfed5d3c9)),
    ("Microsoft-Windows-D3D9", Guid(0x783aca0a_790e_4d7f_8451_aa850511c6b9)),
    ("Microsoft-Windows-Direct3D11", Guid(0xdb6f6ddb_ac77_4e88_8253_819df9bbf140)),
    ("Microsoft-Windows-Direct3D12", Guid(0x5d8087dd_3a9b_4f56_90df_49196cdc4f11)),
    ("Microsoft-Windows-Shell-Core", Guid(0x30336ed4_e327_447c_9de0_51b652c86108)),
    ("Microsoft-Windows-Immersive-Shell", Guid(0x315a8872_923e_4ea2_9889_33cd4754bf64)),
    ("Microsoft-Windows-TCPIP", Guid(0x2f07e2ee_15db_40f1_90ef_9d7ba282188a)),
    ("Microsoft-Windows-Winsock-AFD", Guid(0xe53c6823_7bb8_44bb_90dc_3f86090d48a6)),
    ("Microsoft-Windows-NDIS-PacketCapture", Guid(0x2ed6006e_4729_4609_b423_3ee7bcd678ef)),
    ("Microsoft-Windows-DNS-Client", Guid(0x1c95126e_7eea_49a9_a3fe_a378b03ddb4d)),
    ("Microsoft-Windows-WinINet", Guid(0x43d1a55c_76d6_4f7e_995c_64c711e5cafe)),
    ("Microsoft-Windows-WinHttp", Guid(0x7d44233d_3055_4b9c_ba64_0d47ca40a232)),
    ("Microsoft-Windows-HttpService", Guid(0xdd5ef90a_6398_47a4_ad34_4dcecdef795f)),
    ("Microsoft-Windows-RPC", Guid(0x6ad52b32_d609_4be9_ae07_ce8dae937e39)),
    ("Microsoft-Windows-PowerShell", Guid(0xa0c1853b_5c40_4b15_8766_3cf1c58f985a)),
    ("Microsoft-Antimalware-Engine", Guid(0x0a002690_3839_4e3a_b3b6_96d8df868d99)),
    ("System.Threading.Tasks.TplEventSource", Guid(0x2e5dba47_a3d2_4d16_8ee0_6671ffdcd7b5)),
    ("System.Diagnostics.Eventing.FrameworkEventSource", Guid(0x8e9f5090_2d75_4d03_8a81_e5afbf85daf1)),
    ("PerfView", PERFVIEW),
    ("Microsoft-VisualStudio-DiagnosticsHub", VISUAL_STUDIO),
];

const PERFVIEW: Guid = Guid(0xa8a71ac1_040f_54a2_07ca_00a89b5ab761);
const VISUAL_STUDIO: Guid = Guid(0x9e5f9046_43c6_4f62_ba13_7b19896253ff);

/// Those whose events are about the recording, and not about what was recorded.
const OF_TRACERS: [Guid; 4] = [PERFVIEW, VISUAL_STUDIO, EVENT_TRACING, CLR_RUNDOWN];

/// Such a provider's events are listed, but make no regions and are never what a trace is about.
pub fn is_of_tracer(name: &str) -> bool {
    OF_TRACERS.iter().any(|&provider| name_of(provider) == Some(name))
}

pub fn name_of(provider: Guid) -> Option<&'static str> {
    WELL_KNOWN.iter().find(|&&(_, guid)| guid == provider).map(|&(name, _)| name)
}

/// Whether a provider with this name is a part of Windows, and so no application.
pub fn is_of_windows(name: &str) -> bool {
    name.starts_with("Microsoft-Windows-") && !name.starts_with("Microsoft-Windows-DotNET")
}
