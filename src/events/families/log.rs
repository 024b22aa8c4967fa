//! Applications' own events, and the regions between their starts and stops.

use crate::events::about::About;
use crate::events::schema::{Family, Field, Kind, Owner, STACK_ID, Timing};
use crate::text::named_enum;

const HOW: &str = "`etl-analyze record --provider NAME -o trace.etl -- COMMAND`";

pub const EVENTS: About = About::on_request("log", "applications' own events", HOW, &EVENT_FAMILY);
pub const REGIONS: About = About::on_request("regions", "applications' start and stop events", HOW, &REGION_FAMILY);

pub const EVENT_FAMILY: Family = Family {
    table: "log",
    description: "Each event that an application, or a part of Windows, logged about itself",
    events: &[],
    parse: None,
    timing: Timing::Instant,
    owner: Owner::Thread,
    fields: &[PROVIDER, EVENT, FIELDS, STACK, ACTIVITY],
    request: None,
};

pub const PROVIDER: Field = Field::new(0, "provider", Kind::Text, "The provider's name, or else its GUID");
pub const EVENT: Field = Field::new(1, "event", Kind::Text, "The event's name, or else its number");
pub const FIELDS: Field = Field::new(2, "fields", Kind::Text, "A JSON object");
pub const STACK: Field = STACK_ID.at(3);
pub const ACTIVITY: Field =
    Field::new(4, "activity_id", Kind::Text, "The GUID of the work that it belongs to, or empty");

pub const REGION_FAMILY: Family = Family {
    table: "regions",
    description: "Each stretch between an application's start event and its stop, with the thread that began it",
    events: &[],
    parse: None,
    timing: Timing::Span,
    owner: Owner::Thread,
    fields: &[PROVIDER, REGION, FIELDS, INSTANCE, OPEN, END_THREAD],
    request: None,
};

pub const REGION: Field = Field::new(1, "region", Kind::Text, "The name that its start and stop share");
pub const INSTANCE: Field = Field::new(3, "instance", Kind::Number, "Its number among those of its name, from 1");
pub const OPEN: Field = Field::new(
    4,
    "open",
    Kind::Word(Open::NAMES),
    "`start` or `end` if the trace lacks that one of its events, else `no`",
);
pub const END_THREAD: Field = Field::new(5, "end_thread_id", Kind::Thread, "The thread that ended it");

named_enum!(
    /// The end of a region that is unknown. It is taken to be that of its process's life in the trace.
    Open { No "no", Start "start", End "end" }
);
