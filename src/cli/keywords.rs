//! Options as JSON, from Python or a coding agent. They become the words of a command line, and clap parses those, so
//! an option means the same everywhere.

use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, ValueHint};
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::text::suggestion;

/// By the option's name, with `_` for `-`.
pub type Keywords = Map<String, Value>;

fn command<T: Args>() -> Command {
    let mut command = T::augment_args(Command::new("etl-analyze").no_binary_name(true).disable_help_flag(true));
    command.build();
    command
}

fn matches(command: &Command, words: Vec<String>) -> Result<ArgMatches> {
    command.clone().try_get_matches_from(words).map_err(mistake)
}

/// What follows the first paragraph is about the command line.
fn mistake(error: clap::Error) -> Error {
    let text = error.to_string();
    let lines = text.trim_start_matches("error: ").lines().map(str::trim).take_while(|line| !line.is_empty());
    Error::usage(Vec::from_iter(lines).join(" "))
}

fn is_path(option: &Arg) -> bool {
    matches!(option.get_value_hint(), ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath)
}

/// Each value that is a path passes through `locate`.
pub fn parse<T: Args>(keywords: &Keywords, locate: impl Fn(&str) -> Result<PathBuf>) -> Result<T> {
    let (command, mut words) = (command::<T>(), Vec::new());
    for (name, value) in keywords {
        let id = name.trim_matches(['_', '-']).replace('-', "_");
        let option = command.get_arguments().find(|option| *option.get_id() == *id).ok_or_else(|| {
            let known = Vec::from_iter(command.get_arguments().map(|option| option.get_id().as_str()));
            let meant = suggestion(&id, known.iter().copied());
            Error::usage(format!("unexpected keyword argument '{name}'{meant} (there are {})", known.join(", ")))
        })?;
        let flag = format!("--{}", option.get_long().unwrap_or_default());
        if *value == true {
            if option.get_action().takes_values() {
                return Err(Error::usage(format!("{name} takes a value, not true")));
            }
            words.push(flag.clone());
        }
        for text in texts(name, value)? {
            let text = if is_path(option) { locate(&text)?.to_string_lossy().into() } else { text };
            // Joined by `=`, a value is never taken for an option.
            words.push(format!("{flag}={text}"));
        }
    }
    T::from_arg_matches(&matches(&command, words)?).map_err(mistake)
}

fn texts(name: &str, value: &Value) -> Result<Vec<String>> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    Ok(match value {
        Value::Null | Value::Bool(_) => Vec::new(),
        // Left out, it would select everything.
        Value::Array(items) if items.is_empty() => return Err(Error::usage(format!("{name} is an empty list"))),
        Value::Array(items) => items.iter().map(text).collect(),
        Value::Object(pairs) => pairs.iter().map(|(key, value)| format!("{key}={}", text(value))).collect(),
        _ => vec![text(value)],
    })
}

/// The keywords that say the same as a command line, quoted as a finding's `next` is.
pub fn of_line<T: Args>(line: &str) -> Result<Keywords> {
    // Windows' shells take a backslash as it is.
    let line = if cfg!(windows) { line.replace('\\', r"\\") } else { line.into() };
    let words = shlex::split(&line).ok_or_else(|| Error::usage(format!("a quote is never closed in: {line}")))?;
    let command = command::<T>();
    let matches = matches(&command, words)?;
    let keyword = |option: &Arg| {
        let id = option.get_id().as_str();
        let texts = Vec::from_iter(matches.get_raw(id)?.map(|text| text.to_string_lossy()));
        let value = if option.get_action().takes_values() { json!(texts) } else { true.into() };
        (matches.value_source(id) == Some(ValueSource::CommandLine)).then(|| (id.to_owned(), value))
    };
    Ok(command.get_arguments().filter_map(keyword).collect())
}

/// The JSON Schema of the keywords that `is_listed` keeps. A description begins with the form of the value.
pub fn schema<T: Args>(is_listed: impl Fn(&Arg) -> bool) -> Map<String, Value> {
    let command = command::<T>();
    let listed = || command.get_arguments().filter(|option| is_listed(option));
    let properties = Map::from_iter(listed().map(|option| (option.get_id().to_string(), property(option))));
    let required = Vec::from_iter(listed().filter(|it| it.is_required_set()).map(|it| it.get_id().as_str()));
    let parts = [("type", "object".into()), ("properties", properties.into()), ("required", required.into())];
    parts.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn property(option: &Arg) -> Value {
    let help = option.get_help().map(ToString::to_string).unwrap_or_default();
    if !option.get_action().takes_values() {
        return json!({ "type": "boolean", "description": help });
    }
    let form = option.get_value_names().and_then(<[_]>::first).map_or("TEXT", |name| name.as_str());
    let mut value = json!({ "type": if form == "N" { "integer" } else { "string" } });
    let choices = option.get_possible_values();
    if !choices.is_empty() {
        value["enum"] = choices.iter().map(|choice| choice.get_name()).collect();
    }
    if matches!(option.get_action(), ArgAction::Append) {
        value = json!({ "type": "array", "items": value });
    }
    value["description"] = format!("{form}: {help}").into();
    value
}
