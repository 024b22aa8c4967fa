//! Times for which a window was frozen, as the window manager logs them once its thread takes messages again.

use crate::etl::Record;
use crate::events::about::About;
use crate::events::schema::{Family, Field, Kind, Owner, Timing};
use crate::text::named_enum;

const HOW: &str = "`etl-analyze record -o trace.etl -- COMMAND`";

pub const SOURCE: About = About::on_request("window_delays", "windows' delays", HOW, &FAMILY);

pub const FAMILY: Family = Family {
    table: "window_delays",
    description: "Each time that Windows found a window's thread slow to take messages",
    events: &[],
    parse: None,
    timing: Timing::Span,
    owner: Owner::Thread,
    fields: &[EVENT],
    request: None,
};

pub const EVENT: Field = Field::new(
    0,
    "event",
    Kind::Word(Delay::NAMES),
    "`MessageCheckDelay` if it looked for no message, `InputProcessDelay` if input lay waiting. One freeze can be both",
);

named_enum!(
    /// What the thread failed to do.
    Delay { MessageCheck "MessageCheckDelay", InputProcess "InputProcessDelay" }
);

impl Delay {
    /// For an event of Win32k's. Packaged applications have ids of their own.
    pub fn of_id(id: u16) -> Option<Self> {
        match id {
            37 | 172 => Some(Self::InputProcess),
            38 | 173 => Some(Self::MessageCheck),
            _ => None,
        }
    }

    /// Windows measures it in clock ticks, so it may be up to 16 ms out.
    pub fn milliseconds(self, record: &Record) -> Option<u32> {
        let mut fields = record.fields();
        let _flags = fields.u32()?;
        match self {
            Self::MessageCheck => fields.u32(),
            Self::InputProcess => {
                // It was a delay only while there was input and none was taken.
                let (since_input_was_taken, since_oldest_input) = (fields.u32()?, fields.u32()?);
                Some(since_input_was_taken.min(since_oldest_input))
            }
        }
    }
}
