//! Names of the kernel's and the recorders' events, for showing counts. Nothing is decided by them.

use super::Source;
use super::opcode::IMAGE_LOAD;
use super::provider::*;
use crate::etl::{EventKey, Guid};

/// The provider's and the event's name. Unknown ones keep their GUID and number.
pub fn describe(key: EventKey) -> (String, String) {
    let or_number = |name: Option<&str>, opcode: u8| name.map_or(format!("opcode {opcode}"), str::to_owned);
    match key {
        // The kernel logs image loads in the process group.
        EventKey::Kernel { group: PROCESS, opcode: opcode @ IMAGE_LOAD } => {
            describe(EventKey::Kernel { group: IMAGE, opcode })
        }
        EventKey::Kernel { group, opcode } => {
            let known = GROUPS.iter().find(|&&(known, ..)| known == group);
            let provider = known.map_or(format!("Kernel group {group}"), |&(.., name)| name.to_owned());
            (provider, or_number(kernel_event(group, opcode), opcode))
        }
        EventKey::Classic { provider, opcode } => {
            let (name, events) = added_by_recorders(provider).unzip();
            let event = events.and_then(|events| find(events, opcode));
            (name.map_or(provider.to_string(), str::to_owned), or_number(event, opcode))
        }
        EventKey::Manifest { provider, id, .. } => (provider.to_string(), format!("id {id}")),
        EventKey::Wpp { provider, message } => {
            (provider.map_or("WPP".to_owned(), |guid| guid.to_string()), format!("WPP message {message}"))
        }
        EventKey::Abandoned => ("[unknown provider]".to_owned(), "failed write".to_owned()),
    }
}

/// `events` are words such as `10=Load`.
fn find(events: &'static str, opcode: u8) -> Option<&'static str> {
    let mut pairs = events.split(' ').filter_map(|word| word.split_once('='));
    pairs.find(|(number, _)| number.parse() == Ok(opcode)).map(|(_, name)| name)
}

/// The provider's name and its events.
fn added_by_recorders(provider: Guid) -> Option<(&'static str, &'static str)> {
    Some(match provider {
        IMAGE_ID => (
            "ImageID",
            "0=ImageID 32=NoDebugData 33=NoCodeView 34=DBG 35=NB10 36=RSDS 37=ILRSDS 38=DebugEntry 40=Reproducible \
             64=FileVersion",
        ),
        SYSTEM_INFO => (
            "SystemInfo",
            "32=BuildInfo 33=SystemPaths 34=UnknownVolume 35=VolumeMapping 36=NetworkInterface 37=WindowsVersion",
        ),
        MERGED_SCHEMAS => ("MetaData", "32=EventInfo 33=EventMapInfo"),
        MACHINE_RATING => ("WinSAT", "33=WinSPR 35=Metrics 37=SystemConfig"),
        PERF_TRACK => ("PerfTrack", "33=Scenario 34=Threshold"),
        RECORDER => ("etl-analyze", "1=Command 2=WindowDelaysEnabled"),
        _ => return None,
    })
}

fn kernel_event(group: u8, opcode: u8) -> Option<&'static str> {
    let mut in_families = Source::families().flat_map(|(_, family)| family.events);
    let event = in_families.find(|event| (event.group, event.opcode) == (group, opcode));
    event.map(|event| event.name).or_else(|| find(others_of_group(group), opcode))
}

/// Those that no family names.
fn others_of_group(group: u8) -> &'static str {
    match group {
        HEADER => {
            "0=Header 5=Extension 8=RundownComplete 32=EndExtension 48=RundownBegin 49=RundownEnd 64=RSDS 65=NB10 \
             66=BuildLab 67=BinaryPath 80=PartitionInfo"
        }
        DISK => "12=ReadInit 13=WriteInit 15=FlushInit",
        MEMORY => {
            "10=TransitionFault 11=DemandZeroFault 12=CopyOnWrite 13=GuardPageFault 14=HardPageFault \
             15=AccessViolation 98=VirtualAlloc 99=VirtualFree 112=MemInfo 124=MemoryStatistics 125=WorkingSets \
             128=VirtualAllocDCStart 129=VirtualAllocDCEnd"
        }
        PROCESS => {
            "1=Start 2=End 3=DCStart 4=DCEnd 11=Terminate 32=PerfCtr 33=PerfCtrRundown 35=InSwap 36=Freeze 37=Thaw \
             39=Defunct"
        }
        FILE => {
            "0=Name 32=NameCreate 35=NameDelete 36=NameRundown 37=MapFile 38=UnmapFile 39=MapFileDCStart \
             40=MapFileDCEnd 64=Create 65=Cleanup 66=Close 67=Read 68=Write 69=SetInfo 70=Delete 71=Rename 72=DirEnum \
             73=Flush 74=QueryInfo 75=FSControl 76=OperationEnd 77=DirNotify 78=CreateNew 79=DeletePath 80=RenamePath \
             81=SetLinkPath 82=SetLink"
        }
        THREAD => {
            "1=Start 2=End 3=DCStart 4=DCEnd 36=CSwitch 37=CompactCSwitch 41=SpinLock 48=SetPriority \
             49=SetBasePriority 50=ReadyThread 51=SetPagePriority 52=SetIoPriority 53=SetAffinity 57=WorkerItem \
             60=AntiStarvationBoost 61=Migration 62=Enqueue 63=Dequeue 64=WorkerItemStart 65=WorkerItemEnd \
             66=AutoBoostSetFloor 67=AutoBoostClearFloor 68=AutoBoostNoEntries 69=SubProcessTagChanged 72=SetName"
        }
        TCP => {
            "12=Connect 13=Disconnect 14=Retransmit 15=Accept 16=Reconnect 17=Fail 18=Copy 28=ConnectIPv6 \
             29=DisconnectIPv6 30=RetransmitIPv6 31=AcceptIPv6 32=ReconnectIPv6 34=CopyIPv6"
        }
        UDP => "17=Fail",
        CONFIG => {
            "10=CPU 11=PhysicalDisk 12=LogicalDisk 13=NIC 14=Video 15=Services 16=Power 17=Network 18=OpticalMedia \
             19=PhysicalDiskEx 21=IRQ 22=PnP 23=IDEChannel 24=NumaNode 25=Platform 26=ProcessorGroup \
             27=ProcessorNumber 28=DPI 29=CodeIntegrity 30=MachineId 31=Defragmentation 32=MobilePlatform \
             33=DeviceFamily 34=FlightId 35=Processor 36=Virtualization 37=Boot"
        }
        PERF_INFO => {
            "34=Mark 46=Sample 47=PmcSample 48=PmcNames 49=PmcCorruption 51=SystemCallEnter 52=SystemCallExit \
             72=SetInterval 73=CollectionStart 74=CollectionEnd"
        }
        IMAGE => "2=Unload 3=DCStart 4=DCEnd 10=Load 32=Relocation 33=KernelBase 34=HypercallPage",
        STACK_WALK => "32=Stack 34=KeyCreate 35=KeyDelete 36=KeyRundown 37=KernelKey 38=UserKey",
        _ => "",
    }
}
