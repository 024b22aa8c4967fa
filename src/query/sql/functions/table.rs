//! Every function of SQL, under DuckDB's names. `tests/cli/reference.rs` writes the list in `docs/sql.md` from
//! this table, and the comparison with DuckDB fails until its generator draws on each name.

use polars_lazy::prelude::coalesce;

use super::Body::{Aggregate, ByRow, Composed, Running, Window};
use super::Kind::{Flag, Integer, Json, Real, Text, Wide};
use super::*;

macro_rules! functions {
    ($($signature:literal $body:expr;)*) => {
        pub const FUNCTIONS: &[Function] = &[$(Function { signature: $signature, body: $body }),*];
    };
}

functions! {
    // Choices
    "coalesce ifnull(any...)" Composed(|values| {
        let values = unified(values, "coalesce()", Term::is_quoted)?;
        Ok(Term::polars("coalesce", values[0].kind, values, |values| coalesce(&values)))
    });
    "nullif(any, any)" Composed(logic::null_if);
    "if(boolean, any, any)" Composed(|it| logic::case(vec![it[0].clone()], it[1..].to_vec()));
    "greatest(any...)" Composed(|values| logic::extreme("greatest", values, |row| logic::best(row, true)));
    "least(any...)" Composed(|values| logic::extreme("least", values, |row| logic::best(row, false)));
    // Numbers
    "abs(number)" Composed(|it| numbers::arithmetic("abs", [it, vec![numbers::ZERO]].concat()));
    "sign(double)" ByRow(Integer, |row| gives(i128::from(row.real(0) > 0.0) - i128::from(row.real(0) < 0.0)));
    "round(number, [integer])" Composed(|it| numbers::rounded("round", it));
    "trunc(number, [integer])" Composed(|it| numbers::rounded("trunc", it));
    "floor(number)" Composed(|it| numbers::rounded("floor", it));
    "ceil ceiling(number)" Composed(|it| numbers::rounded("ceil", it));
    "mod(number, number)" Composed(|it| numbers::arithmetic("%", it));
    "pow power(double, double)" ByRow(Real, |row| gives(row.real(0).powf(row.real(1))));
    "sqrt(double)" ByRow(Real, |row| gives(row.real(0).sqrt()));
    "exp(double)" ByRow(Real, |row| gives(row.real(0).exp()));
    "ln(double)" ByRow(Real, |row| gives(row.real(0).ln()));
    "log2(double)" ByRow(Real, |row| gives(row.real(0).log2()));
    "log10 log(double)" ByRow(Real, |row| gives(row.real(0).log10()));
    "xor(integer, integer)" ByRow(Wide, |row| gives(row.exact(0) ^ row.exact(1)));
    "hex to_hex(integer)" ByRow(Text, |row| gives(format!("{:X}", row.exact(0) + (i128::from(row.exact(0) < 0) << 64))));
    // Text
    "length len char_length character_length(text)" ByRow(Integer, |row| gives(row.text(0).chars().count()));
    "lower(text)" ByRow(Text, |row| gives(text::lower(row.text(0))));
    "upper(text)" ByRow(Text, |row| gives(text::upper(row.text(0))));
    "concat(any...)" ByRow(Text, |row| gives(text::joined(row, 0, "")));
    "concat_ws(text, any...)" ByRow(Text, text::with_separator);
    "contains(text, text)" ByRow(Flag, |row| gives(row.text(0).contains(row.text(1))));
    "starts_with(text, text)" ByRow(Flag, |row| gives(row.text(0).starts_with(row.text(1))));
    "ends_with(text, text)" ByRow(Flag, |row| gives(row.text(0).ends_with(row.text(1))));
    "strpos instr(text, text)" ByRow(Integer, text::position);
    "substr substring(text, integer, [integer])" ByRow(Text, text::substring);
    "left(text, integer)" ByRow(Text, text::left);
    "right(text, integer)" ByRow(Text, text::right);
    "split_part(text, text, integer)" ByRow(Text, text::split_part);
    "replace(text, text, text)" ByRow(Text, text::replace);
    "trim(text, [text])" ByRow(Text, |row| gives(row.text(0).trim_matches(text::is_trimmed(row))));
    "ltrim(text, [text])" ByRow(Text, |row| gives(row.text(0).trim_start_matches(text::is_trimmed(row))));
    "rtrim(text, [text])" ByRow(Text, |row| gives(row.text(0).trim_end_matches(text::is_trimmed(row))));
    // Regular expressions
    "regexp_matches(text, text, [text])" Composed(patterns::matches);
    "regexp_extract(text, text, [integer], [text])" Composed(patterns::extract);
    "regexp_replace(text, text, text, [text])" Composed(patterns::replace);
    // JSON
    "json_extract(json, any)" ByRow(Json, json::extract);
    "json_extract_string(json, any)" ByRow(Text, json::extract);
    // Groups and windows
    "count([any])" Running(Some(Integer), |group| Ok(group.count()));
    "count_if(boolean)" Running(Some(Wide), |group| Ok(group.sum()));
    "sum(any)" Running(None, |group| Ok(group.sum()));
    "avg mean(double)" Running(None, |group| Ok(group.mean()));
    "min(any)" Running(None, |group| group.extreme(false));
    "max(any)" Running(None, |group| group.extreme(true));
    "bool_and(boolean)" Running(None, |group| group.extreme(false));
    "bool_or(boolean)" Running(None, |group| group.extreme(true));
    // Groups and whole partitions
    "first(any)" Aggregate(None, |group| Ok(group.values(0).first()));
    "last(any)" Aggregate(None, |group| Ok(group.values(0).last()));
    "any_value(any)" Aggregate(None, |group| Ok(group.values(0).drop_nulls().first()));
    "arg_min min_by(any, any)" Aggregate(None, |group| Ok(group.at_extreme(false)));
    "arg_max max_by(any, any)" Aggregate(None, |group| Ok(group.at_extreme(true)));
    "mode(any)" Aggregate(None, |group| Ok(group.mode()));
    "median(number)" Aggregate(Some(Real), |group| group.interpolated(0.5));
    "quantile_cont percentile_cont(number, double)" Aggregate(Some(Real), |it| it.interpolated(it.fraction()?));
    "quantile_disc percentile_disc quantile(any, double)" Aggregate(None, |group| group.ranked());
    "stddev stddev_samp(double)" Aggregate(None, |group| Ok(group.values(0).std(1)));
    "stddev_pop(double)" Aggregate(None, |group| Ok(group.values(0).std(0)));
    "variance var_samp(double)" Aggregate(None, |group| Ok(group.values(0).var(1)));
    "var_pop(double)" Aggregate(None, |group| Ok(group.values(0).var(0)));
    "corr(double, double)" Aggregate(None, |group| Ok(group.correlation()));
    "string_agg group_concat listagg(any, [text])" Aggregate(Some(Text), |group| group.joined());
    // Windows
    "row_number()" Window(Some(Integer), |over| Ok(over.number.expr()));
    "rank()" Window(Some(Integer), |over| Ok(over.rank.expr()));
    "dense_rank()" Window(Some(Integer), |over| over.dense_rank());
    "lag(any, [integer], [any])" Window(None, |over| over.neighbour(1));
    "lead(any, [integer], [any])" Window(None, |over| over.neighbour(-1));
    "first_value(any)" Window(None, |over| over.in_partition(over.values[0].clone().first()));
    "last_value(any)" Window(None, |over| over.at_frame_end(over.values[0].clone()));
}
