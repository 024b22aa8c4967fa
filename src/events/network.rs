//! TCP and UDP sends and receives. They name a process but no thread.

use std::net::{IpAddr, SocketAddr};

use super::provider::TCP;
use crate::etl::Record;

#[derive(Clone, Copy, Debug)]
pub struct NetworkEvent {
    pub pid: u32,
    pub is_tcp: bool,
    pub is_send: bool,
    pub bytes: u32,
    pub source: SocketAddr,
    pub destination: SocketAddr,
}

impl NetworkEvent {
    pub fn parse(record: &Record, group: u8, opcode: u8) -> Option<Self> {
        let mut fields = record.fields();
        let (pid, bytes) = (fields.u32()?, fields.u32()?);
        let mut address = || match opcode {
            10 | 11 => fields.array::<4>().map(IpAddr::from),
            _ => fields.array::<16>().map(IpAddr::from),
        };
        let (destination, source) = (address()?, address()?);
        let destination = SocketAddr::new(destination, u16::from_be_bytes(fields.array()?));
        let source = SocketAddr::new(source, u16::from_be_bytes(fields.array()?));
        Some(Self { pid, is_tcp: group == TCP, is_send: matches!(opcode, 10 | 26), bytes, source, destination })
    }
}
