//! The part of a trace that a user selects.

pub mod cut;
pub mod outsiders;
pub mod pattern;
pub mod region_scope;
pub mod selected;
pub mod selection;
