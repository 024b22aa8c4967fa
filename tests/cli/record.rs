//! What `record` does on any OS. Its order of calls and its merge are tested in `src/record/tests`.

use crate::support::{Output, command, run};

#[cfg(windows)]
mod real_windows;

fn dry_run(args: &[&str]) -> Output {
    run([&["record", "--dry-run", "-o", "my trace.etl"], args].concat())
}

#[track_caller]
fn assert_lines(text: &str, expected: &[&str]) {
    let mut lines = text.lines().map(str::trim);
    for line in expected {
        assert!(lines.any(|found| found == *line), "no {line:?}, or not in order, in:\n{text}");
    }
}

#[test]
fn a_dry_run_gives_the_same_for_xperf_and_wpr_and_touches_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let args = ["record", "--dry-run", "-o", "a b.etl", "--buffers", "2000", "--", "make", "-j8", "CC=my cc"];
    let plan = Output::of(command().current_dir(&folder).args(args)).success().stdout;
    assert_lines(
        &plan,
        &[
            "Stacks   samples, context switches, wake-ups",
            "xperf -on PROC_THREAD+LOADER+PROFILE+CSWITCH+DISPATCHER+DISK_IO+DISK_IO_INIT+FILENAME+FILE_IO_INIT\
             +FILE_IO+HARD_FAULTS+DPC+INTERRUPT -stackwalk Profile+CSwitch+ReadyThread -BufferSize 1024 \
             -MinBuffers 2000 -MaxBuffers 2000",
            "make -j8 \"CC=my cc\"",
            "xperf -merge kernel.etl providers.etl described.etl \"a b.etl\"",
            "wpr -start etl-analyze.wprp!Waits -filemode",
            "wpr -stop \"a b.etl\"",
        ],
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_options_change_the_plan() {
    let args = ["--profile", "cpu", "--rate", "4000", "--ring", "1.5gb", "--buffer-size", "512KB", "--duration", "2m"];
    assert_lines(
        &dry_run(&args).success().stdout,
        &[
            "Buffers  3072 of 512 KB (1536 MB), a ring in memory, saved on stopping",
            "Until    120 s have passed, Ctrl-C or `etl-analyze record --stop`",
            "xperf -setprofint 2500 cached",
            "xperf -on PROC_THREAD+LOADER+PROFILE -stackwalk Profile -BufferSize 512 -MinBuffers 3072 -MaxBuffers 3072 \
             -Buffering",
            "xperf -setprofint 10000 cached",
            "wpr -start etl-analyze.wprp!Cpu",
        ],
    );
    assert!(dry_run(&["--profile", "full"]).success().stdout.contains("+HARD_FAULTS+DPC+INTERRUPT+NETWORKTRACE "));
    let large = dry_run(&["--buffer-size", "4MB", "--buffers", "1000"]).success().stdout;
    assert!(large.contains("-BufferSize 1024 -MinBuffers 4000 -MaxBuffers 4000"), "{large}");
}

#[test]
fn providers_and_counters_are_in_the_plan_and_in_a_profile_for_wpr() {
    let providers = ["--provider", "dotnet", "--provider", "MyCompany.MyComponent:0x10:4:stack"];
    let counters = ["--counters", "InstructionRetired,A&B,CacheMisses@65536", "--buffers", "2000"];
    let plan = dry_run(&[providers, counters].concat()).success().stdout;
    let (dotnet, mine) = ("e13c0d23-ccbc-4e12-931b-d9cc2eee27e4", "ce5fa4ea-ab00-5402-8b76-9f76ac858fb5");
    let windows = "8c416c79-d49b-4f01-a467-e56d3aa8234c:0x40000:4";
    assert_lines(
        &plan,
        &[
            "Counter  InstructionRetired, read at each context switch",
            "Counter  CacheMisses, sampled once in 65536 events",
            "xperf -setprofint CacheMisses 65536",
            &format!("xperf -start providers -on \"{dotnet}:0xb9:5+{mine}:0x10:4:'stack'+{windows}\" -f providers.etl"),
            "xperf -start rundown -on a669021c-c450-4609-a035-5af59af4df18:0x138:5 -f described.etl",
            "xperf -merge kernel.etl providers.etl described.etl \"my trace.etl\"",
            "wpr -start plan.wprp!Plan -filemode",
        ],
    );
    let options = "+PMC_PROFILE -stackwalk Profile+CSwitch+ReadyThread+PmcInterrupt \
        -pmc InstructionRetired,\"A&B\" CSWITCH -pmcprofile CacheMisses ";
    assert!(plan.contains(options), "{plan}");

    let profile = roxmltree::Document::parse(plan.split_once("where plan.wprp is").unwrap().1.trim()).unwrap();
    let all = |tag, attribute| {
        Vec::from_iter(profile.descendants().filter(|it| it.has_tag_name(tag)).filter_map(|it| it.attribute(attribute)))
    };
    assert_eq!(all("Counter", "Value"), ["InstructionRetired", "A&B"]);
    assert_eq!([all("SampledCounter", "Value"), all("SampledCounter", "Interval")], [["CacheMisses"], ["65536"]]);
    assert!(all("Keyword", "Value").contains(&"PmcProfile") && all("Stack", "Value").contains(&"PmcInterrupt"));
    assert_eq!(all("EventProvider", "Name")[..2], [dotnet, mine]);
    assert_eq!(all("EventProvider", "Id"), all("EventProviderId", "Value"));
    // WPR's schema fixes the order, and it wants each profile for a file and for memory.
    let elements = profile.root_element().first_element_child().unwrap().children().filter(|it| it.is_element());
    let mut order = Vec::from_iter(elements.map(|it| it.tag_name().name()));
    order.dedup();
    assert_eq!(order.join(" "), "SystemCollector EventCollector SystemProvider HardwareCounter EventProvider Profile");
    assert_eq!(all("Profile", "LoggingMode"), ["File", "Memory"]);
}

#[test]
fn memory_and_dotnet_need_no_profile_but_the_usual_one() {
    let plan = dry_run(&["--profile", "memory"]).success().stdout;
    assert!(plan.contains("+VIRT_ALLOC -stackwalk Profile+CSwitch+ReadyThread+VirtualAlloc "), "{plan}");
    assert!(plan.contains(":0x99:5:'stack'") && plan.contains("wpr -start etl-analyze.wprp!Memory"), "{plan}");
    roxmltree::Document::parse(include_str!("../../etl-analyze.wprp")).unwrap();
}

#[test]
fn wrong_options_are_refused_by_name() {
    for (args, words) in [
        (&["--duration", "30"][..], &["--duration", "unit"][..]),
        (&["--duration", "0s"], &["above zero"]),
        (&["--ring", "512"], &["--ring", "unit"]),
        (&["--ring", "1KB"], &["--ring", "at least"]),
        (&["--ring", "99999GB"], &["at most"]),
        (&["--ring", "1GB", "--buffers", "9"], &["--ring", "--buffers"]),
        (&["--buffers", "1"], &["--buffers", "at least"]),
        (&["--buffer-size", "1GB"], &["16MB"]),
        (&["--rate", "9"], &["10 to 8190"]),
        (&["--rate", "9000"], &["10 to 8190"]),
        (&["--provider", "A,B"], &["once for each"]),
        (&["--provider", "A:many"], &["keywords"]),
        (&["--provider", "A:1:2:stacks"], &["`stack`"]),
        (&["--provider", "dotnet", "--provider", "Microsoft-Windows-DotNETRuntime"], &["twice"]),
        (&["--counters", "CacheMisses@0"], &["CacheMisses@65536"]),
        (&["--counters", "A,a@5000"], &["either read or sampled"]),
        (&["--counters", "A,B,C,D,E,F,G,H"], &["at most 7"]),
        (&["--counters", "A", "--profile", "cpu"], &["context switches"]),
        (&["--stop"], &["--stop"]),
        (&["--mark", "here"], &["--mark"]),
        (&["make"], &["make", "--"]),
    ] {
        dry_run(args).failure(2, words);
    }
    run(["record", "--", "make"]).failure(2, &["--output"]);
}

#[test]
#[cfg(not(windows))]
fn elsewhere_it_says_that_it_needs_windows_and_runs_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for args in [&["-o", "a.etl", "--", "touch", "ran"][..], &["--stop"], &["--mark", "here", "--stop"]] {
        Output::of(command().current_dir(&folder).arg("record").args(args)).failure(1, &["needs Windows", "--dry-run"]);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
