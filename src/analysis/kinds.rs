//! The kinds of wait, the evidence for them, and the states that time is reported in.

use crate::model::ThreadState;

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($(#[$variant_doc])* $variant),* }

        impl $name {
            #[allow(dead_code, reason = "not every list is walked")]
            pub const ALL: [Self; [$($text),*].len()] = [$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }
    };
}

named!(WaitKind {
    Disk "disk",
    Paging "paging",
    File "file",
    Child "child",
    Lock "lock",
    Sleep "sleep",
    Network "network",
    Pipe "pipe",
    Rpc "rpc",
    Ui "ui",
    /// Waiting for work.
    Idle "idle",
    Other "other",
});

named!(Evidence {
    HardFault "hard fault",
    DiskRequest "disk request",
    FileOperation "file operation",
    Stack "stack",
    Waker "waker",
    ChildExit "child exit",
    WaitReason "wait reason",
    Unrecorded "unrecorded",
});

named!(
    /// A process is in the first of these that any of its threads is in.
    State { Compute "compute", Ready "ready", Io "io", Child "child", Wait "wait", Unknown "unknown" }
);

named!(
    /// Which time a profile counts.
    #[derive(Default)]
    TimeKind { #[default] Cpu "cpu", Wait "wait", Wall "wall" }
);

/// Nanoseconds in each [`State`].
pub type StateTimes = [i64; State::ALL.len()];

impl WaitKind {
    /// From the kernel's `KWAIT_REASON`.
    pub fn of_reason(reason: u8) -> Self {
        match reason {
            2 | 9 => Self::Paging,
            4 | 11 => Self::Sleep,
            13 => Self::Ui,
            15 | 16 => Self::Idle,
            17 => Self::Rpc,
            21 | 27..=29 | 34 | 35 | 37 => Self::Lock,
            _ => Self::Other,
        }
    }

    pub fn state(self) -> State {
        match self {
            Self::Disk | Self::Paging | Self::File => State::Io,
            Self::Child => State::Child,
            _ => State::Wait,
        }
    }

    pub fn is_plain(self) -> bool {
        self.state() == State::Wait
    }
}

impl State {
    #[inline]
    pub fn of(state: ThreadState, kind: impl FnOnce() -> WaitKind) -> Self {
        match state {
            ThreadState::Running => Self::Compute,
            ThreadState::Ready => Self::Ready,
            ThreadState::Waiting => kind().state(),
            ThreadState::Unknown => Self::Unknown,
        }
    }
}
