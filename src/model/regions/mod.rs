//! Regions: the time between an application's start event and its stop.

pub mod pairing;
pub mod reading;
pub mod region_tags;
