//! A WPR profile for a plan that none of those in `etl-analyze.wprp` matches.

use askama::Template;

use super::counters::Counter;
use super::plan::{COUNTER_SAMPLES, Plan};
use super::providers::Provider;
use crate::events::KernelFlag;

#[derive(Template)]
#[template(path = "profile.wprp", escape = "html")]
struct Profile<'a> {
    plan: &'a Plan,
    flags: Vec<KernelFlag>,
    stacks: Vec<&'static str>,
    counted: Vec<&'a Counter>,
    sampled: Vec<&'a Counter>,
    dotnet_rundown: Option<Provider>,
}

pub fn profile(plan: &Plan) -> String {
    // WPR names a stack after its keyword, except that of counters' samples, which it names as xperf does.
    let stack =
        |flag: &KernelFlag| flag.stack.map(|it| if flag.wpr == COUNTER_SAMPLES.wpr { it.xperf } else { flag.wpr });
    let (counted, sampled) = plan.counters.iter().partition(|counter| counter.interval.is_none());
    let profile = Profile {
        plan,
        flags: plan.flags(),
        stacks: plan.flags().iter().filter_map(stack).collect(),
        counted,
        sampled,
        dotnet_rundown: plan.providers.iter().find(|provider| provider.is_dotnet()).map(Provider::dotnet_rundown),
    };
    profile.to_string()
}
