//! Reading a statement as DuckDB does. sqlparser's own dialect of that name binds several operators otherwise, and
//! would read `a IS DISTINCT FROM b AND c` as `a IS DISTINCT FROM (b AND c)`.

use std::any::TypeId;

use sqlparser::ast::{Expr, Query, Statement};
use sqlparser::dialect::{Dialect, DuckDbDialect, Precedence};
use sqlparser::keywords::Keyword::{DISTINCT, FROM, IS, NOT, NoKeyword, VALUE};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::{Error, Result, mistake, refuse};

#[derive(Debug)]
struct Syntax;

macro_rules! supported {
    ($($feature:ident)*) => {
        $(fn $feature(&self) -> bool {
            true
        })*
    };
}

impl Dialect for Syntax {
    supported! {
        supports_bitwise_shift_operators supports_comma_separated_trim supports_filter_during_aggregation
        supports_group_by_expr supports_nested_comments supports_numeric_literal_underscores supports_order_by_all
        supports_select_wildcard_exclude supports_select_wildcard_replace supports_trailing_commas
        supports_window_function_null_treatment_arg
    }

    fn dialect(&self) -> TypeId {
        DuckDbDialect.dialect()
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        DuckDbDialect.is_identifier_start(letter)
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        DuckDbDialect.is_identifier_part(letter)
    }

    fn prec_value(&self, level: Precedence) -> u8 {
        match level {
            Precedence::Eq => DuckDbDialect.prec_value(Precedence::Is) + 1,
            Precedence::Like => DuckDbDialect.prec_value(Precedence::Between),
            Precedence::Ampersand | Precedence::Caret | Precedence::PgOther => self.prec_value(Precedence::Pipe),
            other => DuckDbDialect.prec_value(other),
        }
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        use Token::{ExclamationMarkTilde, ExclamationMarkTildeAsterisk, StringConcat, Tilde, TildeAsterisk};
        let next = &parser.peek_token_ref().token;
        matches!(next, StringConcat | Tilde | TildeAsterisk | ExclamationMarkTilde | ExclamationMarkTildeAsterisk)
            .then(|| Ok(self.prec_value(Precedence::Pipe)))
    }

    fn parse_infix(&self, parser: &mut Parser, left: &Expr, level: u8) -> Option<Result<Expr, ParserError>> {
        let comparison = if parser.parse_keywords(&[IS, DISTINCT, FROM]) {
            Expr::IsDistinctFrom
        } else if parser.parse_keywords(&[IS, NOT, DISTINCT, FROM]) {
            Expr::IsNotDistinctFrom
        } else {
            return None;
        };
        Some(parser.parse_subexpr(level).map(|right| comparison(Box::new(left.clone()), Box::new(right))))
    }
}

/// sqlparser would take these for aliases, or for something else that DuckDB does not.
const MISREAD: [&str; 5] = ["ASOF", "POSITIONAL", "LATERAL", "ISNULL", "NOTNULL"];
const INSTEAD: &str = "Write it as docs/sql.md shows";

pub fn parse(sql: &str) -> Result<Query> {
    // sqlparser ends a `--` comment only at a line feed, so a lone carriage return gets one, except between quotes.
    const LONE_RETURN: &str = "\r\r\n";
    let sql = Vec::from_iter(sql.split("\r\n").map(|line| line.replace('\r', LONE_RETURN))).join("\r\n");
    let mut tokens = Tokenizer::new(&Syntax, &sql).tokenize_with_location().map_err(Error::query)?;
    for TokenWithSpan { token, span } in &mut tokens {
        match token {
            // Only its length tells the number `0x10` from the bytes `x'10'`.
            Token::HexStringLiteral(digits) if span.start.column + 2 + digits.len() as u64 == span.end.column => {
                *token = Token::Number(format!("0x{digits}"), false);
            }
            Token::SingleQuotedString(text) => *text = text.replace(LONE_RETURN, "\r"),
            // `value` is a column here, but would make `sum(CASE value WHEN …)` a named argument.
            Token::Word(word) if word.keyword == VALUE => word.keyword = NoKeyword,
            Token::Word(word) if MISREAD.contains(&word.to_string().to_uppercase().as_str()) => refuse(word, INSTEAD)?,
            _ => {}
        }
    }
    let statements = Parser::new(&Syntax).with_tokens_with_locations(tokens).parse_statements();
    let statements = statements.or_else(|cause| refuse(format_args!("{cause}. This is a mistake, or it"), INSTEAD))?;
    let Ok([Statement::Query(query)]) = <[_; 1]>::try_from(statements) else {
        return mistake("a query must be one SELECT statement");
    };
    // Comments are gone by now. Elsewhere, text that was not UTF-8 would silently match nothing.
    if sql.contains(char::REPLACEMENT_CHARACTER) && query.to_string().contains(char::REPLACEMENT_CHARACTER) {
        return mistake(crate::text::NOT_UTF8);
    }
    Ok(*query)
}
