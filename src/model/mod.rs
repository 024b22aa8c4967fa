//! What the events mean.

mod image;

pub use image::{Image, PdbId};
