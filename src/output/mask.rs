//! Takes secrets and the names of users' folders out of text that is to be passed on.
//!
//! Mask a text before it is shortened or escaped, either of which can part a secret from the name that gives it away.

use std::borrow::Cow;
use std::sync::{LazyLock, Mutex, PoisonError};

use polars_core::prelude::*;
use regex::bytes::{Regex, RegexBuilder};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};
use crate::query::{Report, Summary};
use crate::text::grouped;

/// How the name of a secret ends.
const NAME: &str = r"(?:(?:passw(?:or)?d|passphrase|secret)[\w-]*|pwd|token|credentials?|authorization|cookie|signature
    |(?:api|access|account|auth|license|private|signing|subscription)[-_]?key|(?:\b|_)(?:pass|auth|sig))";
/// One argument, as a shell would read it.
const WORD: &str = r#"(?:"[^"]*"?|'[^']*'|[^\s"])+"#;

/// In each pattern, the one group that takes part in a match is what gets masked.
const AFTER_A_PROGRAM: &str = r"
      \b(?:mysql\w*|7z\w?|rar|unrar)(?:\.exe)?\b .*? \s-p (WORD)
    | \b(?:signtool|sqlcmd|sshpass|psexec\w*|schtasks|login)\b .*? \s[-/]r?p\s+ (WORD)
    | \s(?:-u|--user)[\s=]* (\S+:\S+)";
const SECRETS: &str = r#"
      "[\w:./-]*NAME= ([^"]+)                                       # a whole argument in quotes
    | [?&](?:[\w.-]*NAME|key)= ([^\s"&]+)                           # in a URL
    | ;[\w.\ -]*NAME= ("[^"]*"|\{[^}]*\}|[^;"]+)                    # in a connection string
    | (?:NAME|[-_]key)= ((?:"[^"]*"?|'[^']*'|[^\s"=])(?:WORD)?)
    | (?:^|\s)(?:--?|/)(?:[\w.-]*NAME|key)(?::|\s+) (WORD)          # an option and its value
    | NAME\\?["']\s*:\s*\\?["'] ([^"]+)                             # in JSON
    | \b(?:authorization|cookie|password|api-?key|\w+-(?:token|secret|key)):\ ?(?:(?:bearer|basic)\ )? ([^:"'\r\n][^"'\r\n]*)
    | \bbearer\s+ ([\w.~+/=-]{8,})
    | :// ([^\s/"]+) @                                              # a URL's user and password
    | (?-i) \b((?:gh[pousr]_|github_pat_|glpat-|npm_|xox[a-z]-|sk-|sk_live_|AKIA|AIza)[\w-]{16,} | eyJ[\w-]+\.eyJ[\w.-]+)"#;
/// A name may have spaces, where something shows that it goes on.
const USERS: &str = r#"
    (?: (?:\\|:/|/\w/)(?:users|documents\ and\ settings) | (?-i:/Users|[\\/]home) ) [\\/]+
    (?: (PART(?:\ PART){1,3}) (?:[\\/"]|$) | (PART) )"#;
const PART: &str = r#"[^\s"\\/\[\]:;|=,*?<>-][^\s"\\/\[\]:;|=,*?<>]*"#;
/// Where a table has the column `field`, these hold that field's value.
const VALUES_OF_A_FIELD: [&str; 3] = ["value", "number", "whole_number"];
const NOBODYS_FOLDERS: [&str; 4] = ["Public", "Default", "Default User", "All Users"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Secret,
    User,
}

impl Kind {
    fn stand_in(self) -> &'static str {
        match self {
            Self::Secret => "***",
            Self::User => "[user]",
        }
    }
}

fn compiled(pattern: &str) -> Regex {
    let pattern = pattern.replace("NAME", NAME).replace("WORD", WORD).replace("PART", PART);
    let built = RegexBuilder::new(&pattern).unicode(false).case_insensitive(true).ignore_whitespace(true).build();
    built.expect("the patterns are constants, and tested")
}

static RULES: LazyLock<[(Regex, Kind); 3]> = LazyLock::new(|| {
    [(SECRETS, Kind::Secret), (AFTER_A_PROGRAM, Kind::Secret), (USERS, Kind::User)]
        .map(|(pattern, kind)| (compiled(pattern), kind))
});
/// A region's field has that ending where its stop gave another value.
static SECRET_FIELD: LazyLock<Regex> = LazyLock::new(|| compiled("NAME(?:_at_stop)?$"));

/// Masks texts, and keeps a tally. One serves one output.
pub struct Mask {
    keeps_private: bool,
    /// A hash of each distinct thing that was masked.
    found: Mutex<FxHashSet<(Kind, u64)>>,
}

impl Mask {
    /// With `keeps_private`, it changes nothing.
    pub fn new(keeps_private: bool) -> Self {
        Self { keeps_private, found: Mutex::default() }
    }

    /// A text that is a JSON object, as an event's fields are, stays one.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.keeps_private {
            return text.into();
        }
        if text.starts_with('{')
            && let Ok(mut fields) = serde_json::from_str(text)
        {
            return if self.json(&mut fields) { fields.to_string().into() } else { text.into() };
        }
        let apply = |text: Cow<'t, str>, (rule, kind): &(Regex, Kind)| match rule.is_match(text.as_bytes()) {
            true => self.replace(&text, rule, *kind).into(),
            false => text,
        };
        RULES.iter().fold(text.into(), apply)
    }

    /// Masks each text in it, and each field that is named as a secret. Says whether it changed anything.
    pub fn json(&self, value: &mut Value) -> bool {
        let field = |(name, value): (&String, &mut Value)| {
            if !SECRET_FIELD.is_match(name.as_bytes()) || value.is_null() || value.is_boolean() || value == "" {
                return self.json(value);
            }
            *value = self.hide(Kind::Secret, &crate::model::plain_text(value)).into();
            true
        };
        match value {
            _ if self.keeps_private => false,
            Value::Object(fields) => fields.iter_mut().map(field).filter(|&changed| changed).count() > 0,
            Value::Array(items) => items.iter_mut().map(|item| self.json(item)).filter(|&changed| changed).count() > 0,
            Value::String(text) => self.in_place(text),
            _ => false,
        }
    }

    /// One line on what has been masked so far, if anything has.
    pub fn note(&self) -> Option<String> {
        let found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let told = |(kind, what): (Kind, &str)| match found.iter().filter(|(found, _)| *found == kind).count() {
            0 => None,
            1 => Some(format!("1 {what}")),
            count => Some(format!("{} {what}s", grouped(count as f64, 0))),
        };
        let parts = Vec::from_iter([(Kind::Secret, "secret"), (Kind::User, "user name")].into_iter().filter_map(told));
        (!parts.is_empty()).then(|| format!("Masked {}; --keep-private keeps them.", parts.join(" and ")))
    }

    /// Masks its cells and its sentences.
    pub fn report(&self, report: &mut Report) -> Result<()> {
        let Report { frame, title, lead, notes, warnings, .. } = report;
        for text in [lead, notes, warnings].into_iter().flatten().chain([title]) {
            self.in_place(text);
        }
        self.frame(frame)
    }

    pub fn summary(&self, summary: &mut Summary) -> Result<()> {
        let Summary { about, verdict, findings, remarks, next, warnings } = summary;
        let lines = about.iter_mut().map(|(_, line)| line).chain(next.iter_mut().map(|(command, _)| command));
        for text in lines.chain(remarks).chain(warnings).chain([verdict]) {
            self.in_place(text);
        }
        self.frame(findings)
    }

    /// Says whether it changed anything.
    pub fn in_place(&self, text: &mut String) -> bool {
        let Cow::Owned(masked) = self.text(text) else { return false };
        *text = masked;
        true
    }

    /// For rows that each have a field's name and its value, as those of `log_fields` and `regions --by FIELD` do.
    fn without_secret_fields(&self, rows: &DataFrame) -> Result<DataFrame> {
        let fields = rows.column("field").and_then(Column::str).ok();
        let Some(fields) = fields.filter(|_| !self.keeps_private) else { return Ok(rows.clone()) };
        let mut known = FxHashMap::default();
        // The name of a field in a struct or an array is a path, such as `login.tokens[0]`.
        let has_secret_part = |field: &str| field.split(['.', '[']).any(|part| SECRET_FIELD.is_match(part.as_bytes()));
        let is_secret = |field| *known.entry(field).or_insert_with(|| has_secret_part(field));
        let secrets = Vec::from_iter(fields.iter().map(Option::unwrap_or_default).map(is_secret));
        let others: IdxCa = (0..).zip(&secrets).map(|(row, is_secret)| (!is_secret).then_some(row)).collect();
        let hidden = |column: &Column| match column.str() {
            _ if !VALUES_OF_A_FIELD.contains(&column.name().as_str()) => Ok(column.clone()),
            Ok(texts) => {
                let hide = |text| self.hide(Kind::Secret, text);
                let texts =
                    texts.iter().zip(&secrets).map(|(text, &is_secret)| if is_secret { text.map(hide) } else { text });
                Ok(StringChunked::from_iter_options(column.name().clone(), texts).into_column())
            }
            Err(_) => column.take(&others),
        };
        let columns = rows.columns().iter().map(hidden).collect::<PolarsResult<_>>();
        columns.and_then(|columns| DataFrame::new(rows.height(), columns)).map_err(Error::query)
    }

    fn frame(&self, frame: &mut DataFrame) -> Result<()> {
        self.table(frame, |_| true).map(|masked| *frame = masked)
    }

    /// Masks the secret fields, and the texts of the columns that `is_read` names.
    pub fn table(&self, rows: &DataFrame, is_read: impl Fn(&str) -> bool) -> Result<DataFrame> {
        let rows = self.without_secret_fields(rows)?;
        let masked = |column: &Column| match column.str() {
            Ok(texts) if !self.keeps_private && is_read(column.name()) => self.texts(texts),
            _ => column.clone(),
        };
        DataFrame::new(rows.height(), rows.columns().iter().map(masked).collect()).map_err(Error::query)
    }

    /// A long table repeats a few texts, so each is masked once.
    fn texts(&self, texts: &StringChunked) -> Column {
        let mut known = FxHashMap::default();
        for text in texts.iter().flatten() {
            known.entry(text).or_insert_with(|| self.text(text));
        }
        known.retain(|text, masked| text != masked);
        match known.is_empty() {
            true => texts.clone().into_column(),
            false => texts.apply_values(|text| known.get(text).cloned().unwrap_or(text.into())).into_column(),
        }
    }

    fn replace(&self, text: &str, rule: &Regex, kind: Kind) -> String {
        let (mut masked, mut done) = (String::new(), 0);
        // A group begins and ends beside an ASCII character, so never within another.
        for group in rule.captures_iter(text.as_bytes()).filter_map(|groups| groups.iter().skip(1).flatten().next()) {
            let private = &text[group.range()];
            if kind == Kind::Secret || !NOBODYS_FOLDERS.iter().any(|name| name.eq_ignore_ascii_case(private)) {
                masked.extend([&text[done..group.start()], self.hide(kind, private)]);
                done = group.end();
            }
        }
        masked + &text[done..]
    }

    fn hide(&self, kind: Kind, private: &str) -> &'static str {
        if private != kind.stand_in() {
            let hash = xxh3_64(private.to_lowercase().as_bytes());
            self.found.lock().unwrap_or_else(PoisonError::into_inner).insert((kind, hash));
        }
        kind.stand_in()
    }
}

#[cfg(test)]
mod tests {
    use super::Mask;

    /// What stands between `«` and `»` must give way to `stand_in`, and nothing else may change.
    fn assert_masks(stand_in: &str, texts: &[&str]) {
        for text in texts {
            let parts = text.split(['«', '»']).enumerate();
            let expected: String = parts.map(|(place, part)| if place % 2 == 1 { stand_in } else { part }).collect();
            assert_eq!(Mask::new(false).text(&text.replace(['«', '»'], "")), expected);
        }
    }

    #[test]
    fn secrets_are_known_by_their_names_their_places_or_their_shapes() {
        let texts = [
            "app.exe --password=«p&ss;wörd» --host h",
            r#"app --db-password=«"two words"» -v"#,
            r#"app "--token=«two words»" "other words""#,
            "app --api-key «abc» -Password «'a b'» /token:«x» in.txt",
            "env AWS_SECRET_ACCESS_KEY=«a/b+c» DB_PASS=«x» STRIPE_KEY=«y» make",
            "msbuild /p:CertPassword=«x» a.sln",
            r#"curl -H "Authorization: Bearer «abc.def»" -H 'X-Api-Key: «k»' -H "Cookie: «a=1; b=2»" https://h/"#,
            "curl -u «ann:pw» https://h/ && git clone https://«ann:p@w»@h/r.git",
            "/cart?id=7&access_token=«abc»&page=2&sig=«x%2F»",
            r#"app "Server=h;User Id=sa;Password=«a b»;Pooling=true""#,
            r#"curl -d {"user":"a","password": "«b c»"}"#,
            "signtool.exe sign /f a.pfx /ph /p «pw» a.exe",
            "mysql -h db -p«pw» shop",
            "push «ghp_0123456789abcdefghij» «eyJhbGc.eyJzdWI.c2ln»",
        ];
        assert_masks("***", &texts);
    }

    #[test]
    fn a_users_folder_is_masked_however_it_is_spelt() {
        let texts = [
            r"C:\Users\«ann»\a.txt and c:\USERS\«Zoë O'Neil»\b.txt",
            r"\Device\HarddiskVolume3\Users\«ANN~1»\a",
            r#"cd "C:\Users\«Ann Lee»" && dir C:\Users\«ann» -s x\y"#,
            r"C:\\Users\\«ann»\\a D:\Documents and Settings\«ann»",
            r"gcc -I/home/«ann»/inc /cygdrive/c/users/«ann»/a.c file:///c%3A/Users/«ann»/b C:\msys64\home\«ann»\c",
        ];
        assert_masks("[user]", &texts);
    }

    #[test]
    fn names_of_code_and_plain_options_stay() {
        let texts = [
            "callers parse_token: the whole machine",
            "Cookie::parse, Token::operator=, std::vector<Token>::size (token.c:12)",
            "if (token==END) token = next(); int bypass=1;",
            "app --max-tokens=5 --tokenizer=bpe --author=ann -p 8080; mkdir -p out",
            r"C:\Users\Public\a.txt C:\app\Views\Home\Index.cshtml https://h/api/users/42?page=2",
        ];
        assert_masks("", &texts);
    }

    #[test]
    fn fields_stay_json_and_each_thing_counts_once() {
        let mask = Mask::new(false);
        assert_eq!(mask.note(), None);
        let fields =
            r#"{"Token":"a","token_at_stop":7,"in":[{"run":"x --pwd=\"a b\"","at":"C:\\Users\\Ann\\"}],"n":1}"#;
        let masked =
            r#"{"Token":"***","token_at_stop":"***","in":[{"run":"x --pwd=***","at":"C:\\Users\\[user]\\"}],"n":1}"#;
        assert_eq!([mask.text(fields), mask.text(masked)], [masked; 2]);
        mask.text("/home/ann/ --token=a");
        assert_eq!(mask.note().unwrap(), "Masked 3 secrets and 1 user name; --keep-private keeps them.");
        assert_eq!(Mask::new(true).text(fields), fields);
    }
}
