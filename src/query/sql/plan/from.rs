//! The `FROM` clause: its tables, the names that they bring, and the order of joining and filtering.

use sqlparser::ast::{JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins};

use super::*;

/// One table, and how it joins those before it.
pub struct Source {
    how: JoinType,
    view: View,
    conditions: Vec<Term>,
}

type Join<'a> = (JoinType, &'a JoinConstraint);

fn type_of(operator: &JoinOperator) -> Option<Join<'_>> {
    use JoinOperator::*;
    Some(match operator {
        Join(on) | Inner(on) | CrossJoin(on) => (JoinType::Inner, on),
        Left(on) | LeftOuter(on) => (JoinType::Left, on),
        Right(on) | RightOuter(on) => (JoinType::Right, on),
        FullOuter(on) => (JoinType::Full, on),
        Semi(on) | LeftSemi(on) => (JoinType::Semi, on),
        Anti(on) | LeftAnti(on) => (JoinType::Anti, on),
        _ => return None,
    })
}

/// Whether it makes rows up for what is missing on its left.
fn keeps_right(how: &JoinType) -> bool {
    matches!(how, JoinType::Right | JoinType::Full)
}

/// Applies the list in `name(a, b)`.
pub fn rename(rows: &mut Rows, alias: &TableAlias) -> Result<()> {
    if alias.columns.len() > rows.names.len() {
        return mistake(format_args!("{} names more columns than it has", alias.name));
    }
    for (name, column) in rows.names.iter_mut().zip(&alias.columns) {
        name.name.clone_from(&column.name.value);
    }
    Ok(())
}

/// Makes the two sides' columns called `key` one, and gives the condition that they are equal.
fn merge_key(left: &mut Vec<Name>, how: &JoinType, right: &mut [Name], key: &str) -> Result<Term> {
    let (Some(ours), Some(theirs)) = (scope::find(left, None, key)?, scope::find(right, None, key)?) else {
        return mistake(format_args!("there is no column \"{key}\" on one side of USING ({key})"));
    };
    let (before, after) = (left[ours].value.clone(), right[theirs].value.clone());
    right[theirs].is_merged = true;
    if keeps_right(how) {
        left[ours].is_merged = true;
        left.insert(ours, Name::new(&left[ours].name, call("coalesce", [after.clone(), before.clone()])?));
    }
    logic::compare("=", before, after)
}

impl Planner {
    /// With new ids, since one table may be read twice.
    fn relation(&mut self, factor: &TableFactor) -> Result<Rows> {
        let is_plain = |name: &ObjectName, alias: &Option<TableAlias>| {
            factor.to_string() == alias.as_ref().map_or(name.to_string(), |alias| format!("{name} {alias}"))
        };
        let (mut rows, own_name, alias) = match factor {
            TableFactor::Table { name, alias, .. } if is_plain(name, alias) => {
                let name = plain_name(name);
                let found = self.relations.iter().rev().find(|(known, _)| known.eq_ignore_ascii_case(&name));
                // Each of the trace's tables that the statement names is there, so this gives the error for any other.
                let Some((known, rows)) = found else { return Table::named(&name).and_then(|_| mistake(name)) };
                (rows.clone(), Some(known.clone()), alias)
            }
            TableFactor::Derived { subquery, alias, sample: None, .. } => (self.query(*subquery.clone())?, None, alias),
            _ => return refuse(format_args!("{factor} in FROM"), "Name a table, VALUES or a SELECT, and never files"),
        };
        if let Some(alias) = alias {
            rename(&mut rows, alias)?;
        }
        for name in &mut rows.names {
            name.table = alias.as_ref().map(|alias| alias.name.value.clone()).or(own_name.clone());
        }
        rows.view = rows.view.select(rows.names.iter_mut().map(|name| &mut name.value))?;
        Ok(rows)
    }

    fn source(&mut self, factor: &TableFactor, (how, on): Join, scope: &mut Scope) -> Result<Source> {
        let Rows { view, mut names } = self.relation(factor)?;
        let is_shared = |name: &&Name| scope.columns.iter().any(|other| other.is_called(&name.name));
        let keys: Vec<String> = match on {
            JoinConstraint::Using(keys) => keys.iter().map(plain_name).collect(),
            JoinConstraint::Natural => names.iter().filter(is_shared).map(|name| name.name.clone()).collect(),
            _ => Vec::new(),
        };
        if keys.is_empty() && *on == JoinConstraint::Natural {
            return mistake(format_args!("the NATURAL JOIN with {factor} has no column to join on"));
        }
        let merged = keys.iter().map(|key| merge_key(&mut scope.columns, &how, &mut names, key));
        let mut terms = merged.collect::<Result<Vec<_>>>()?;
        let count_before = scope.columns.len();
        scope.columns.extend(names);
        if let JoinConstraint::On(condition) = on {
            terms = self.terms(expressions::conditions(condition), scope)?;
        }
        if how.is_semi_anti() {
            scope.columns.truncate(count_before);
        }
        Ok(Source { how, view, conditions: terms })
    }

    /// Adds their columns to `scope`.
    pub(super) fn sources(&mut self, from: &[TableWithJoins], scope: &mut Scope) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        for (place, tables) in from.iter().enumerate() {
            sources.push(self.source(&tables.relation, (JoinType::Inner, &JoinConstraint::None), scope)?);
            for join in &tables.joins {
                let Some((how, on)) = type_of(&join.join_operator) else {
                    return refuse(join, "Use an inner, outer, cross, semi or anti join");
                };
                if place > 0 && (keeps_right(&how) || *on == JoinConstraint::Natural) {
                    return refuse("a right, full or natural join after a comma", "Write CROSS JOIN for the comma");
                }
                if *on == JoinConstraint::None && !matches!(join.join_operator, JoinOperator::CrossJoin(_)) {
                    return mistake(format_args!("the join with {} needs ON or USING", join.relation));
                }
                sources.push(self.source(&join.relation, (how, on), scope)?);
            }
        }
        Ok(sources)
    }

    /// Applies each of `filters` as early as it can, so that joins are small. Those that it cannot apply stay.
    pub(super) fn join_all(&mut self, sources: Vec<Source>, filters: &mut Vec<Term>) -> Result<View> {
        // Nothing may be filtered before such a join.
        let last_barrier = sources.iter().rposition(|source| keeps_right(&source.how));
        let mut joined: Option<View> = None;
        for (place, Source { how, view, mut conditions }) in sources.into_iter().enumerate() {
            let may_filter = last_barrier.is_none_or(|barrier| place >= barrier);
            let view = match joined {
                None => view,
                Some(left) => {
                    let both = View { ids: [left.ids.as_slice(), &view.ids].concat(), ..view.clone() };
                    if may_filter && how == JoinType::Inner {
                        conditions.extend(filters.extract_if(.., |filter| both.covers(filter)));
                    }
                    self.join(left, how, view, conditions)?
                }
            };
            let covered = filters.extract_if(.., |filter| may_filter && view.covers(filter)).collect();
            joined = Some(view.filter(covered)?);
        }
        joined.map_or_else(|| Ok(rows_of(1, [(Kind::Flag, Column::new("one".into(), [true]))])?.view), Ok)
    }
}
