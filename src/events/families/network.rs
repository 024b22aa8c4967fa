//! TCP and UDP sends and receives. They name a process but no thread.

use std::net::{IpAddr, SocketAddr};

use crate::etl::Record;
use crate::events::about::{About, KernelFlag, Profile};
use crate::events::provider::{TCP, UDP};
use crate::events::schema::{Began, Event, Family, Field, KernelEvent, Kind, Owner, Timing};

const SEND: u8 = 10;
const RECEIVE: u8 = 11;
const SEND_IPV6: u8 = 26;
const RECEIVE_IPV6: u8 = 27;

pub const SOURCE: About = About {
    name: "network",
    description: "network I/O",
    xperf: "NETWORKTRACE",
    profile: Profile::Full,
    flags: &[KernelFlag::new(0x1_0000, "NETWORKTRACE", "NetworkTrace").listed_as("network")],
    may_be_silent: true,
    on_request: None,
    family: Some(&Family {
        table: "network",
        description: "Each TCP or UDP send and receive",
        events: &[
            KernelEvent::new(TCP, SEND, "Send"),
            KernelEvent::new(TCP, RECEIVE, "Receive"),
            KernelEvent::new(TCP, SEND_IPV6, "SendIPv6"),
            KernelEvent::new(TCP, RECEIVE_IPV6, "ReceiveIPv6"),
            KernelEvent::new(UDP, SEND, "Send"),
            KernelEvent::new(UDP, RECEIVE, "Receive"),
            KernelEvent::new(UDP, SEND_IPV6, "SendIPv6"),
            KernelEvent::new(UDP, RECEIVE_IPV6, "ReceiveIPv6"),
        ],
        parse: Some(parse),
        timing: Timing::Instant,
        owner: Owner::Process,
        fields: &[PROTOCOL, OPERATION, BYTES, FROM, TO],
        request: None,
    }),
};

const PROTOCOL: Field = Field::new(0, "protocol", Kind::Word(&["tcp", "udp"]), "tcp or udp");
const OPERATION: Field = Field::new(1, "operation", Kind::Word(&["send", "receive"]), "send or receive");
const BYTES: Field = Field::new(2, "bytes", Kind::Number, "Bytes moved");
const FROM: Field = Field::new(3, "source", Kind::Text, "The source address and port, as Windows logs them");
const TO: Field = Field::new(4, "destination", Kind::Text, "The destination, likewise");

fn parse(record: &Record, event: KernelEvent) -> Option<Event> {
    let mut fields = record.fields();
    let pid = fields.u32()?;
    let bytes = fields.u32()?;
    let mut address = || match event.opcode {
        SEND | RECEIVE => fields.array::<4>().map(IpAddr::from),
        _ => fields.array::<16>().map(IpAddr::from),
    };
    let (destination, source) = (address()?, address()?);
    let destination = SocketAddr::new(destination, u16::from_be_bytes(fields.array()?));
    let source = SocketAddr::new(source, u16::from_be_bytes(fields.array()?));
    let packet = Event::new(Began::Now, Some(pid))
        .with(PROTOCOL, event.group == UDP)
        .with(OPERATION, matches!(event.opcode, RECEIVE | RECEIVE_IPV6))
        .with(BYTES, bytes);
    Some(packet.with_text(FROM, source.to_string()).with_text(TO, destination.to_string()))
}
