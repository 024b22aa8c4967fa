use crate::record::{Options, Plan, Profile};

const MB: u64 = 1 << 20;

fn buffers(options: Options, cpus: u32) -> Result<(u32, u32), String> {
    let plan = Plan::new(Options { output: "a.etl".into(), ..options }, cpus).map_err(|error| error.to_string())?;
    Ok((plan.buffer_kb, plan.buffers))
}

#[test]
fn buffers_scale_with_the_cpus() {
    let usual = |cpus| buffers(Options::default(), cpus).unwrap();
    assert_eq!([usual(2), usual(32), usual(128), usual(512)], [(1024, 256), (1024, 512), (1024, 1024), (1024, 2048)]);
}

#[test]
fn a_ring_is_cut_into_many_buffers_for_each_cpu() {
    let ring = |size, cpus| buffers(Options { ring: Some(size), ..Options::default() }, cpus);
    assert_eq!(ring(2048 * MB, 8), Ok((1024, 2048)));
    assert_eq!(ring(100 * MB, 16), Ok((256, 400)));
    assert!(ring(MB, 16).unwrap_err().contains("at least 4MB"));
    assert_eq!(ring(4 * MB, 16), Ok((64, 64)));
    assert!(ring(u64::MAX, 16).unwrap_err().contains("at most"));
}

#[test]
fn the_wpr_profiles_record_what_ours_do() {
    let file = include_str!("../../../etl-analyze.wprp");
    for profile in [Profile::Cpu, Profile::Waits, Profile::Full, Profile::Memory] {
        let provider = file.split_once(&format!("<SystemProvider Id=\"{profile:?}Events\">")).unwrap().1;
        let provider = provider.split_once("</SystemProvider>").unwrap().0;
        let values = |tag| Vec::from_iter(provider.split(tag).skip(1).map(|rest| rest.split('"').nth(1).unwrap()));
        let mut flags = profile.flags();
        assert_eq!(values("<Keyword "), Vec::from_iter(flags.iter().map(|flag| flag.wpr)));
        flags.retain(|flag| flag.stack.is_some());
        assert_eq!(values("<Stack "), Vec::from_iter(flags.iter().map(|flag| flag.wpr)));
        let collectors = file.split_once(&format!("Id=\"{profile:?}.Verbose.File\"")).unwrap().1;
        let collectors = collectors.split_once("</Profile>").unwrap().0;
        assert_eq!(collectors.contains("WindowDelays"), profile != Profile::Cpu);
        assert!(["File", "Memory"].iter().all(|mode| file.contains(&format!("Id=\"{profile:?}.Verbose.{mode}\""))));
    }
    for provider in crate::record::Provider::defaults() {
        let element = file.split_once(&format!("Name=\"{}\" Level=\"{}\"", provider.guid(), provider.level)).unwrap().1;
        assert!(element.split_once("</EventProvider>").unwrap().0.contains(&format!("\"{:#x}\"", provider.keywords)));
    }
}
