//! .NET's assemblies, and the names and fields of its events.

use super::fields_of;
use crate::real_traces::real;
use crate::scenes::{EXE, MAIN, app, assert_mentions, assert_rows, finish, sample};
use crate::support::{assert_near, run};
use crate::synthetic::logged::{DOTNET, INFO, START};
use crate::synthetic::{Logged, MS, Payload};

const CODE: u64 = 0x5000_0000;

#[test]
fn a_methods_assembly_is_its_module_and_decides_whose_it_is() {
    let mut trace = app();
    let framework = r"C:\Program Files\dotnet\shared\Microsoft.NETCore.App\8.0.1\netstandard.dll";
    (trace.at(MS).by(MAIN))
        .log(&Logged::assembly_loaded(1, r"C:\app\A.DLL"))
        .log(&Logged::assembly_loaded(2, framework))
        .log(&Logged::method_of(1, CODE, 64, "System.Text.MyExtensions", "Tidy"))
        .log(&Logged::method_of(2, CODE + 64, 64, "Interop", "Read"))
        .log(&Logged::method_of(3, CODE + 128, 64, "Lost", "Run"));
    sample(&mut trace, MAIN, 2..9, &[CODE + 72, CODE + 8, EXE]);
    sample(&mut trace, MAIN, 9..11, &[CODE + 136, EXE]);
    // The runtime gives the id of an unloaded assembly to another.
    (trace.at(11 * MS).by(MAIN)).log(&Logged::assembly_loaded(1, r"C:\app\plugin.dll")).log(&Logged::method_of(
        1,
        CODE + 192,
        64,
        "Plugin",
        "Run",
    ));
    sample(&mut trace, MAIN, 12..15, &[CODE + 200, EXE]);
    let file = finish(trace, 20);

    let export = file.scratch("export");
    file.run(&["export", &export, "--process", "app"]).success();
    for path in [file.path.to_str().unwrap(), &export] {
        let rows = |by| run([path, "hotspots", "--by", by, "--format", "json"]).rows();
        let expected =
            [("netstandard.dll", 7.0), ("a.dll", 7.0), ("plugin.dll", 3.0), ("[jit]", 2.0), ("app.exe", 12.0)];
        assert_rows(&rows("module"), "module", "total_ms", &expected);
        let through = run([path, "hotspots", "--module", "netstandard*", "--format", "json"]).rows();
        assert_eq!(through.sum("self_ms"), 7.0);
        rows("own-function").one("function", "System.Text.MyExtensions.Tidy").assert(&[("self_ms", 7.0)]);
    }
}

#[test]
fn an_event_has_one_name_and_all_its_fields_whatever_describes_it() {
    // The runtime's own manifest puts the version in the name, and leaves out arrays.
    let xml = r#"<provider name="Microsoft-Windows-DotNETRuntime" guid="{e13c0d23-ccbc-4e12-931b-d9cc2eee27e4}">
        <template tid="free"><data name="Address" inType="win:UInt64"/><data name="ClrInstanceID" inType="win:UInt16"/>
            <data name="Added" inType="win:UInt32"/></template>
        <template tid="buckets"><data name="ClrInstanceID" inType="win:UInt16"/></template>
        <event value="1" version="2" task="GCStart_V2"/>
        <event value="6" version="9" task="GCFreeSegment_V9" template="free"/>
        <event value="209" version="0" task="GCFitBucketInfo" template="buckets"/>
        <event value="999" version="0" task="Novel"/><event value="999" version="1" task="Novel_V1"/></provider>"#;
    let event = |id, version, payload| Logged { version, ..Logged::numbered(DOTNET, id, INFO, payload) };
    let bytes = || Payload::new(8);
    let collection = Logged::collection_begins(1, 0, 0, false);
    let events = [
        collection.clone(),
        Logged { version: 2, opcode: START, ..collection },
        event(6, 9, bytes().u64(0x1000).u16(1).u32(77)),
        // Each bucket is a C struct, with two bytes between its first members.
        event(209, 0, bytes().u16(1).u16(0).u64(500).u16(1).u16(3).zeros(2).u32(4).u64(500)),
        event(999, 0, bytes()),
        event(999, 1, bytes().bytes(&[0xab, 0xcd])),
        event(146, 0, bytes().u64(1).u64(2).u64(18).u64(0).u64(32).u32(0).u16(1)),
        event(301, 0, bytes().u8(1).pointer(0x40).u16(1)),
    ];
    let mut trace = app();
    for (time, event) in (1..).zip(Logged::manifest_chunks(DOTNET, xml, 4000).iter().chain(&events)) {
        trace.at(time * MS).by(MAIN).log(event);
    }
    let file = finish(trace, 20);
    let rows = file.rows(&["log"]);
    let names = "ManifestData GC/Start GC/Start GC/FreeSegment GC/FitBucketInfo Novel Novel \
                 Method/MemoryAllocatedForJitCode WaitHandleWait/Start";
    assert_eq!(rows.texts("event").join(" "), names);
    assert_eq!(fields_of(&rows[3])["Added"], 77);
    assert_eq!(fields_of(&rows[4])["Values"], serde_json::json!([{"Index": 3, "Count": 4, "Size": 500}]));
    assert_eq!(rows[6].text("fields"), r#"{"undecoded_bytes":"abcd"}"#);
    assert_eq!(fields_of(&rows[7])["AllocatedSizeForJitCode"], 32);
    assert_eq!(fields_of(&rows[8])["WaitSource"], "MonitorWait");
    file.rows(&["diagnostics"]).one("code", "undecoded_bytes").assert(&[("count", 2.0)]);
    assert_mentions(&file.run(&["log"]).success().stdout, &["beyond their description"]);
}

#[test]
fn a_random_sample_stands_for_the_mean_distance_and_the_rest_of_its_object_and_replaces_ticks() {
    let mut trace = app();
    trace.at(MS).by(MAIN).log(&Logged::random_allocation("System.String", 40, 8));
    trace.at(2 * MS).by(MAIN).log(&Logged::random_allocation("System.Byte[]", 1_000_000, 50_000));
    trace.at(3 * MS).by(MAIN).log(&Logged::allocation("System.Byte[]", 1_000_000, Vec::new()));
    let rows = finish(trace, 10).sql("SELECT type, bytes FROM allocations");
    assert_rows(&rows, "type", "bytes", &[("System.String", 102_432.0), ("System.Byte[]", 1_052_400.0)]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_real_programs_time_is_filed_under_the_frameworks_assembly() {
    let rows = real("perfview-net452-x64.etl").rows(&["hotspots", "--by", "module", "--process", "Test.x64"]);
    assert_near(rows.one("module", "mscorlib.dll").number("self_pct"), 87.0, 1.0);
    assert!(rows.with("module", "[jit]").is_empty());
}

/// A payload's length is Windows' own word on its layout.
#[test]
#[ignore = "needs ../shared"]
fn the_runtimes_real_events_are_decoded_to_their_last_byte() {
    let traces = ["perfview-gcevents", "dotnet-dynamic-events", "filtrace-threadtime", "perfview-net452-x64"];
    let left = "SELECT DISTINCT event FROM log WHERE fields LIKE '%undecoded_bytes%' \
                AND provider IN ('Microsoft-Windows-DotNETRuntime', 'Microsoft-Windows-DotNETRuntimeRundown')";
    for name in traces {
        assert_eq!(real(&format!("{name}.etl")).rows(&["sql", left, "--all"]).texts("event"), [""; 0], "{name}");
    }
}
