//! The kinds of wait, the evidence for them, and the states that time is reported in.

use crate::decode::Needs;
use crate::events::WaitReason;
use crate::model::ThreadState;
use crate::text::named_enum;

named_enum!(WaitKind {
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
    /// For the graphics card or the screen's refresh.
    Gpu "gpu",
    /// For .NET to collect garbage.
    Gc "gc",
});

named_enum!(Evidence {
    HardFault "hard fault",
    DiskRequest "disk request",
    FileOperation "file operation",
    Stack "stack",
    Waker "waker",
    ChildExit "child exit",
    WaitReason "wait reason",
    Unrecorded "unrecorded",
    WakersStack "waker's stack",
    /// It is where the thread goes when it has nothing to do.
    Habit "habit",
    /// .NET had stopped its process.
    Pause "pause",
});

impl Evidence {
    /// Whether the wait was seen to end with a request that the disk served.
    pub fn is_of_the_disk(self) -> bool {
        matches!(self, Self::DiskRequest | Self::HardFault)
    }
}

named_enum!(
    /// What a wait meant to its thread.
    Purpose {
        /// It had work in hand, and could not get on with it.
        Held "held",
        /// It had nothing to do.
        ForWork "for work",
        /// The trace fits both.
        InDoubt "in doubt",
    }
);

named_enum!(
    /// A process is in the first of these that any of its threads is in.
    State { Compute "compute", Ready "ready", Io "io", Child "child", Wait "wait", Unknown "unknown" }
);

named_enum!(
    /// Which time a profile counts.
    #[derive(Default)]
    TimeKind { #[default] Cpu "cpu", Wait "wait", Wall "wall" }
);

/// Nanoseconds in each [`State`].
pub type StateTimes = [i64; State::ALL.len()];

impl WaitKind {
    pub fn of_reason(reason: WaitReason) -> Self {
        match reason {
            WaitReason::PAGE_IN | WaitReason::WR_PAGE_IN => Self::Paging,
            WaitReason::DELAY_EXECUTION | WaitReason::WR_DELAY_EXECUTION => Self::Sleep,
            WaitReason::WR_USER_REQUEST => Self::Ui,
            WaitReason::WR_QUEUE | WaitReason::WR_LPC_RECEIVE => Self::Idle,
            WaitReason::WR_LPC_REPLY => Self::Rpc,
            _ if reason.is_kernel_lock() || reason.is_lock_or_condition() => Self::Lock,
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

    /// Whether it is for neither I/O nor a child.
    pub fn is_plain(self) -> bool {
        self.state() == State::Wait
    }
}

impl TimeKind {
    /// The kinds of stack that such a profile is made of.
    pub fn stacks(self) -> Needs {
        match self {
            Self::Cpu => Needs::SAMPLE_STACKS,
            Self::Wait => Needs::WAIT_STACKS,
            Self::Wall => Needs::ALL_STACKS,
        }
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
