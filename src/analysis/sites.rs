//! What a wait's stack tells: where in the user's code it is, the call that blocked, and perhaps its kind.

use std::borrow::Cow;

use rayon::prelude::*;

use super::rules::Verdict;
use super::system_calls::{SystemCalls, usual_reason};
use super::{Facts, Frame, FrameReader, Function, FunctionId, Names, WaitKind, Waits};
use crate::error::Result;
use crate::events::WaitReason;
use crate::model::ids::ids;
use crate::model::{ImageId, Location, Model, ProcessId, StackId, Timeline};

#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    /// The innermost frame of the user's own code.
    pub own: Option<Frame>,
    /// How many frames there are from that one outwards.
    pub depth: u32,
    /// The same frame of the reshaped stack. Reports show it, and nothing is judged by it.
    pub shown: Option<Frame>,
    /// What that called; with no such frame, the innermost function outside the kernel.
    pub blocked_in: Option<FunctionId>,
    /// Where in ntdll its system call returns to, if that call is known.
    pub stub: Option<Location>,
    /// The reason with which that call blocks.
    pub usual_reason: Option<WaitReason>,
    pub antivirus: Option<FunctionId>,
    /// Tells one place in a program from another, whatever path the kernel took below it. 0 in the kernel alone.
    pub place: u64,
    pub verdict: Option<Verdict>,
    /// Programs call ntdll's locks directly, and its condition variables only through the Win32 libraries.
    pub calls_ntdll_directly: bool,
    /// The call into the window manager, which tells taking a message from sending one.
    pub window_call: Option<Location>,
    /// The innermost driver of any kind.
    pub kernel_module: Option<ImageId>,
    /// The innermost driver that is not one of Windows' own for files, networks and windows.
    pub driver: Option<ImageId>,
    /// Whether that was called as a file system filter.
    pub is_in_filter: bool,
}

ids!(SiteId);

/// The site of each stack on which a thread waited or woke another. Samples can have a million more.
pub struct Sites {
    /// For each stack.
    places: Vec<Option<SiteId>>,
    sites: Vec<Site>,
    /// For each image: the kind of the waits that it ends, if it is a driver that the rules know.
    by_driver: Vec<Option<WaitKind>>,
    /// For each tool.
    scanners: Vec<bool>,
    views: Views,
}

impl Sites {
    pub fn find(facts: &Facts, names: &Names) -> Result<Self> {
        let (mut places, mut stacks) = (vec![None; names.code.stacks.len()], Vec::new());
        for Timeline { intervals, wakeups, .. } in facts.model.timelines()? {
            let of_wakers = wakeups.distinct().iter().filter_map(|wakeup| wakeup.stack);
            for stack in intervals.distinct().iter().filter_map(|interval| interval.stack).chain(of_wakers) {
                places[stack].get_or_insert_with(|| {
                    stacks.push(stack);
                    SiteId::new(stacks.len() - 1)
                });
            }
        }
        let views = Views::new(facts, names);
        let finder = SiteFinder { names, system_calls: facts.system_calls()?, views: &views };
        let site = |reader: &mut FrameReader, stack| finder.site(reader.read(Some(stack)));
        let sites = stacks.into_par_iter().map_init(|| FrameReader::new(&facts.model, names), site).collect();
        let modules = &names.code.modules;
        let kind = |(image, &is_kernel): (&crate::model::Image, &bool)| {
            is_kernel.then(|| facts.rules.judge_module(&image.name)).flatten()
        };
        let by_driver = modules.images.iter().zip(&modules.is_kernel).map(kind).collect();
        let scanners = facts.model.tools.iter().map(|tool| facts.rules.is_antivirus(tool)).collect();
        Ok(Self { places, sites, by_driver, scanners, views })
    }

    /// Of a spell's or a wake-up's stack.
    #[inline]
    pub fn of(&self, stack: Option<StackId>) -> &Site {
        const NO_STACK: Site = Site {
            own: None,
            depth: 0,
            shown: None,
            blocked_in: None,
            stub: None,
            usual_reason: None,
            antivirus: None,
            place: 0,
            verdict: None,
            calls_ntdll_directly: false,
            window_call: None,
            kernel_module: None,
            driver: None,
            is_in_filter: false,
        };
        stack.and_then(|stack| self.places[stack]).map_or(&NO_STACK, |place| &self.sites[place])
    }

    /// Of any stack, a sample's too.
    #[inline]
    pub fn of_any(&self, stack: Option<StackId>, waits: Waits) -> Cow<'_, Site> {
        match stack {
            Some(stack) if self.places[stack].is_none() => Cow::Owned(self.work_out(stack, waits)),
            _ => Cow::Borrowed(self.of(stack)),
        }
    }

    #[cold]
    fn work_out(&self, stack: StackId, Waits { schedule, names, system_calls, .. }: Waits) -> Site {
        let finder = SiteFinder { names, system_calls, views: &self.views };
        finder.site(FrameReader::new(schedule.model, names).read(Some(stack)))
    }

    pub fn is_antivirus(&self, model: &Model, process: ProcessId) -> bool {
        self.scanners[model.processes[process].tool]
    }

    pub fn spins_in(&self, function: FunctionId) -> bool {
        self.views.spins[function]
    }

    pub fn kind_ended_by(&self, driver: ImageId) -> Option<WaitKind> {
        self.by_driver[driver]
    }
}

/// What a module is to the waits that pass through it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layer {
    /// ntdll, and WOW64 above it.
    Native,
    Win32,
    /// It blocks only on its caller's behalf, or inside the library that does.
    Com,
    Antivirus,
    Kernel,
    /// It comes with Windows, for files, networks and windows.
    SystemDriver,
    FilterManager,
    Other,
}

/// The rules' view of each function, worked out once.
struct Views {
    verdicts: Vec<Option<Verdict>>,
    spins: Vec<bool>,
    /// For each module.
    layers: Vec<Layer>,
}

impl Views {
    fn new(facts: &Facts, names: &Names) -> Self {
        let judge = |function: &Function| facts.rules.judge(&function.name, &names.modules[function.module]);
        let layer = |module: &String| match module.to_lowercase().as_str() {
            "ntdll.dll" | "wow64.dll" | "wow64cpu.dll" | "wow64win.dll" => Layer::Native,
            "kernelbase.dll" | "kernel32.dll" | "gdi32.dll" | "gdi32full.dll" => Layer::Win32,
            "combase.dll" | "ole32.dll" => Layer::Com,
            "ntoskrnl.exe" | "ntkrnlmp.exe" | "ntkrnlpa.exe" | "ntkrpamp.exe" | "hal.dll" => Layer::Kernel,
            "fltmgr.sys" => Layer::FilterManager,
            _ if facts.rules.is_antivirus(module) => Layer::Antivirus,
            _ if facts.rules.is_system_driver(module) => Layer::SystemDriver,
            _ => Layer::Other,
        };
        Self {
            verdicts: names.functions.par_iter().map(judge).collect(),
            spins: names.functions.par_iter().map(|function| facts.rules.spins_in(&function.name)).collect(),
            layers: names.modules.iter().map(layer).collect(),
        }
    }
}

struct SiteFinder<'a> {
    names: &'a Names,
    system_calls: &'a SystemCalls,
    views: &'a Views,
}

impl SiteFinder<'_> {
    fn layer(&self, frame: &Frame) -> Layer {
        self.views.layers[self.names.functions[frame.function].module]
    }

    fn is_in_kernel(&self, frame: &Frame) -> bool {
        frame.location.image().is_some_and(|image| self.names.code.modules.is_kernel[image])
    }

    /// The innermost frame of the user's own code, and the one that blocked.
    fn own_and_blocked(&self, frames: &[Frame]) -> (Option<Frame>, Option<FunctionId>) {
        let (own, blocked) = match frames.iter().position(|frame| self.names.functions[frame.function].is_own) {
            Some(own) => (frames.get(own), frames[..own].last()),
            None => (None, frames.iter().find(|frame| !self.is_in_kernel(frame)).or(frames.first())),
        };
        (own.copied(), blocked.map(|frame| frame.function))
    }

    fn site(&self, frames: &[Frame]) -> Site {
        let (mut shown, mut blocked_in) = self.own_and_blocked(frames);
        if let Some(shape) = &self.names.shape {
            let mut reshaped = frames.to_vec();
            shape.apply(&mut reshaped);
            let (own, blocked) = self.own_and_blocked(&reshaped);
            (shown, blocked_in) = (own, blocked.or(blocked_in));
        }
        let own = frames.iter().position(|frame| self.names.functions[frame.function].is_own);
        let (called, callers) = frames.split_at(own.unwrap_or(frames.len()));
        let user_frames = || frames.iter().filter(|frame| !self.is_in_kernel(frame));
        let mix = |hash: u64, frame: &Frame| {
            std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, (hash, frame.location))
        };
        let stub = self.system_calls.stub_of(frames.iter().map(|frame| frame.location)).map(|(stub, _)| stub);
        let call = stub.and_then(|stub| self.system_calls.at(stub));
        let users_verdict =
            frames.iter().filter_map(|frame| self.views.verdicts[frame.function]).find(|it| it.is_users);
        let is_in_ntdll = user_frames().next().is_some_and(|frame| self.layer(frame) == Layer::Native);
        let past_ntdll = user_frames().map(|frame| self.layer(frame)).find(|&layer| layer != Layer::Native);
        let in_kernel = || called.iter().filter(|frame| self.is_in_kernel(frame));
        let mut from_driver = in_kernel()
            .skip_while(|it| matches!(self.layer(it), Layer::Kernel | Layer::SystemDriver | Layer::FilterManager));
        let driver = from_driver.next().and_then(|frame| frame.location.image());
        let is_windowing =
            |frame: &&Frame| self.views.verdicts[frame.function].is_some_and(|it| it.kind == WaitKind::Ui);
        Site {
            window_call: user_frames().next().filter(is_windowing).map(|frame| frame.location),
            kernel_module: in_kernel().find(|it| self.layer(it) != Layer::Kernel).and_then(|it| it.location.image()),
            driver,
            is_in_filter: from_driver.any(|frame| self.layer(frame) == Layer::FilterManager),
            own: callers.first().copied(),
            depth: callers.len() as u32,
            shown,
            blocked_in,
            stub: stub.filter(|_| call.is_some()),
            usual_reason: call.and_then(usual_reason),
            antivirus: called.iter().find(|frame| self.layer(frame) == Layer::Antivirus).map(|frame| frame.function),
            place: user_frames().fold(0, mix),
            verdict: users_verdict
                .or_else(|| self.built_in_verdict(&frames[..own.map_or(frames.len(), |own| own + 1)])),
            calls_ntdll_directly: is_in_ntdll && past_ntdll.is_some_and(|layer| layer != Layer::Win32),
        }
    }

    /// `frames` end at the site: further out, a known function or module only shows who called back into it.
    fn built_in_verdict(&self, frames: &[Frame]) -> Option<Verdict> {
        let mut through_windowing = None;
        let mut modules_count = true;
        for frame in frames {
            match self.views.verdicts[frame.function] {
                Some(verdict) if verdict.by_function => return Some(verdict),
                // Calls to other processes and to the graphics card pass through the windowing libraries too.
                Some(verdict) if modules_count && verdict.kind == WaitKind::Ui => through_windowing = Some(verdict),
                Some(verdict) if modules_count => return Some(verdict),
                Some(_) => {}
                // This module chose to wait, whichever others called it.
                None if self.layer(frame) == Layer::Other && !self.is_in_kernel(frame) => modules_count = false,
                None => {}
            }
        }
        through_windowing
    }
}
