//! Turns the table in `options.rs` into methods and into clap's arguments, from which `cli/keywords.rs` makes Python's
//! keywords and the server's schema.

use std::path::PathBuf;

use clap::builder::ValueParser;
use clap::{Arg, ArgAction, ArgMatches, ValueHint};

use crate::analysis::TimeKind;

/// A field that keeps an option. Its type says whether the option is a flag, takes one value or can be repeated.
pub trait Field {
    type Value: Clone + Send + Sync + 'static;

    fn action(&self) -> ArgAction;

    fn put(&mut self, value: Self::Value);

    fn read(&mut self, matches: &ArgMatches, name: &str) {
        matches.get_many(name).into_iter().flatten().cloned().for_each(|value| self.put(value));
    }
}

impl Field for bool {
    type Value = ();

    fn action(&self) -> ArgAction {
        ArgAction::SetTrue
    }

    fn put(&mut self, (): ()) {
        *self = true;
    }

    fn read(&mut self, matches: &ArgMatches, name: &str) {
        *self |= matches.get_flag(name);
    }
}

impl<T: Clone + Send + Sync + 'static> Field for Option<T> {
    type Value = T;

    fn action(&self) -> ArgAction {
        ArgAction::Set
    }

    fn put(&mut self, value: T) {
        *self = Some(value);
    }
}

impl<T: Clone + Send + Sync + 'static> Field for Vec<T> {
    type Value = T;

    fn action(&self) -> ArgAction {
        ArgAction::Append
    }

    fn put(&mut self, value: T) {
        self.push(value);
    }
}

impl Field for TimeKind {
    type Value = Self;

    fn action(&self) -> ArgAction {
        ArgAction::Set
    }

    fn put(&mut self, value: Self) {
        *self = value;
    }
}

pub fn flag() -> Arg {
    Arg::default()
}

pub fn text(value_name: &'static str) -> Arg {
    Arg::default().value_name(value_name)
}

pub fn parsed(value_name: &'static str, parser: impl Into<ValueParser>) -> Arg {
    text(value_name).value_parser(parser.into())
}

/// The hint has Python take it from its own current folder, and the server check it against its folders.
pub fn path(value_name: &'static str) -> Arg {
    parsed(value_name, clap::value_parser!(PathBuf)).value_hint(ValueHint::AnyPath)
}

/// Under each heading of the help, an entry is the option's help and then
/// `method(parameters) => the.field, how it is typed;`. A parameter may be `as` a function that converts it.
macro_rules! option_table {
    ($owner:ident { $($heading:literal { $(
        $(#[doc = $help:literal])+
        $name:ident($($value:ident: $type:ty $(as $convert:ident)?),*) => $($field:ident).+, $typed:expr;
    )* })* }) => {
        impl $owner {$($(
            $(#[doc = $help])+
            #[allow(clippy::useless_conversion, clippy::double_parens)]
            pub fn $name(mut self, $($value: $type),*) -> Self {
                $($(let $value = $convert($value);)?)*
                Field::put(&mut self.$($field).+, ($($value.into()),*));
                self
            }
        )*)*}

        #[doc(hidden)]
        impl clap::Args for $owner {
            fn augment_args(command: clap::Command) -> clap::Command {
                static ARGUMENTS: std::sync::LazyLock<Vec<clap::Arg>> = std::sync::LazyLock::new(|| {
                    let unset = $owner::default();
                    vec![$($(
                        $typed
                            .id(stringify!($name))
                            .long(&*stringify!($name).replace('_', "-").leak())
                            .help(concat!($($help),+).trim())
                            .help_heading($heading)
                            .action(unset.$($field).+.action()),
                    )*)*]
                });
                command.args(ARGUMENTS.iter())
            }

            fn augment_args_for_update(command: clap::Command) -> clap::Command {
                Self::augment_args(command)
            }
        }

        #[doc(hidden)]
        impl clap::FromArgMatches for $owner {
            fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
                let mut read = Self::default();
                read.update_from_arg_matches(matches).map(|()| read)
            }

            fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
                $($(Field::read(&mut self.$($field).+, matches, stringify!($name));)*)*
                Ok(())
            }
        }
    };
}
pub(super) use option_table;
