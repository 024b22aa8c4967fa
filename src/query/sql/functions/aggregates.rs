//! Functions of a group of rows.

use polars_core::prelude::*;
use polars_lazy::prelude::pearson_corr;

use super::*;

/// Brings the arguments into the shape that the function's body expects.
pub fn prepare(call: &mut Call) -> Result<()> {
    let (name, is_of_rows) = (call.function.0, call.arguments.is_empty());
    let mut value = if is_of_rows { Term::constant(Kind::Flag, true) } else { call.arguments.remove(0) };
    value = match (name, value.kind) {
        ("sum", Kind::Text | Kind::Json) => return mistake(format_args!("sum() was given {}", value.kind.name())),
        // polars would let a sum wrap. It counts rows in 32 bits, so no sum of numbers within 95 bits can.
        ("sum", Kind::Wide | Kind::Decimal(_)) => Term::by_row("addend", value.kind, [value], |row| {
            if row.exact(0).unsigned_abs() < 1 << 95 { gives(row.exact(0)) } else { Err(numbers::overflow()) }
        }),
        ("sum" | "count_if", kind) if kind != Kind::Real => value.to(Kind::Wide),
        ("string_agg", _) => value.to(Kind::Text),
        _ => value,
    };
    if let ("lag" | "lead", [_, default]) = (name, call.arguments.as_mut_slice()) {
        *default = default.clone().to(value.kind);
    }
    // The others pass over nulls, so a null can stand for a row that is left out.
    if let Some(condition) = call.filter.take_if(|_| !["first", "last"].contains(&name)) {
        value = logic::null_unless(condition, value);
    }
    call.arguments.insert(0, value);
    Ok(())
}

/// The rows that an aggregate sees.
pub struct Group<'a> {
    pub call: &'a Call,
    /// Each argument, filtered and sorted.
    pub values: Vec<Expr>,
}

/// Applies `reduce` to each group's values that are not null, if there are any.
fn reduced(values: Expr, reduce: impl Fn(&Series) -> PolarsResult<Series> + Send + Sync + 'static) -> Expr {
    let apply = move |values: Column| match values.as_materialized_series().drop_nulls() {
        none if none.is_empty() => Ok(Column::full_null(values.name().clone(), 1, values.dtype())),
        values => Ok(reduce(&values)?.into_column()),
    };
    values.agg_with_fmt_str(apply, |_, field| Ok(field.clone()), "reduced")
}

impl Group<'_> {
    pub fn values(&self, place: usize) -> Expr {
        self.values[place].clone()
    }

    fn fold(&self, values: Expr, whole: fn(Expr) -> Expr, running: fn(Expr, bool) -> Expr) -> Expr {
        match self.call.is_running() {
            true => running(values, false).fill_null_with_strategy(FillNullStrategy::Forward(None)),
            false => whole(values),
        }
    }

    pub fn count(&self) -> Expr {
        self.fold(self.values(0), Expr::count, Expr::cum_count).cast(DataType::Int64)
    }

    pub fn sum(&self) -> Expr {
        when(self.count().gt(lit(0))).then(self.fold(self.values(0), Expr::sum, Expr::cum_sum)).otherwise(lit(NULL))
    }

    pub fn mean(&self) -> Expr {
        if self.call.is_running() { self.sum() / self.count().cast(DataType::Float64) } else { self.values(0).mean() }
    }

    pub fn extreme(&self, is_greatest: bool) -> Result<Expr> {
        let extreme = |values| match is_greatest {
            true => self.fold(values, Expr::max, Expr::cum_max),
            false => self.fold(values, Expr::min, Expr::cum_min),
        };
        let of_flags = |flags: Expr| extreme(flags.cast(DataType::Int64)).eq(lit(1));
        let (values, nan) = (self.values(0), lit(f64::NAN));
        let is_running = self.call.is_running();
        Ok(match self.call.arguments[0].kind {
            Kind::Text | Kind::Json if is_running => refuse("a running min() or max() of text", "Use first_value()")?,
            Kind::Flag => of_flags(values),
            // polars passes over NaN, which is above every number.
            Kind::Real => when(of_flags(values.clone().is_nan())).then(nan).otherwise(extreme(values)),
            _ => extreme(values),
        })
    }

    /// The two arguments, in the rows where neither is null.
    fn pairs(&self) -> [Expr; 2] {
        [0, 1].map(|place| self.values(place).filter(self.values(0).is_not_null().and(self.values(1).is_not_null())))
    }

    pub fn at_extreme(&self, is_greatest: bool) -> Expr {
        let [values, keys] = self.pairs();
        let order = SortMultipleOptions::new().with_order_descending(is_greatest).with_maintain_order(true);
        values.sort_by([keys], order).first()
    }

    pub fn correlation(&self) -> Expr {
        let [left, right] = self.pairs();
        // With no spread there is no correlation, where polars would give that of its rounding errors.
        let varies = |values: &Expr| values.clone().min().lt(values.clone().max());
        let value = when(varies(&left).and(varies(&right))).then(pearson_corr(left.clone(), right));
        when(left.count().gt(lit(0))).then(value.otherwise(lit(f64::NAN))).otherwise(lit(NULL))
    }

    /// Of values that are equally common, the first.
    pub fn mode(&self) -> Expr {
        reduced(self.values(0), |values| {
            let groups = values.group_tuples(false, false)?;
            let commonest = groups.iter().map(|group| (std::cmp::Reverse(group.len()), group.first())).min();
            Ok(values.slice(commonest.map_or(0, |(_, first)| first.into()), 1))
        })
    }

    pub fn fraction(&self) -> Result<f64> {
        let is_descending = self.call.order.iter().any(|key| key.options.asc == Some(false));
        match self.call.arguments[1].value() {
            _ if is_descending => refuse("a quantile in descending order", "Count the fraction from the least value"),
            Some(&Cell::Real(fraction @ 0.0..=1.0)) => Ok(fraction),
            _ => mistake("a quantile's fraction must be a constant from 0 to 1"),
        }
    }

    pub fn interpolated(&self, fraction: f64) -> Result<Expr> {
        if let Kind::Decimal(_) = self.call.arguments[0].kind {
            return refuse("a median or quantile of decimals", "Cast them to DOUBLE");
        }
        Ok(self.values(0).cast(DataType::Float64).quantile(lit(fraction), QuantileMethod::Linear))
    }

    pub fn ranked(&self) -> Result<Expr> {
        // A little less, because 100 * 0.55 comes out above 55.
        let fraction = self.fraction()? * (1.0 - 4.0 * f64::EPSILON);
        Ok(reduced(self.values(0), move |values| {
            let rank = (values.len() as f64 * fraction).ceil().max(1.0);
            Ok(values.sort(SortOptions::new())?.slice(rank as i64 - 1, 1))
        }))
    }

    pub fn joined(&self) -> Result<Expr> {
        let separator = self.call.arguments.get(1).map_or(Some(","), |separator| separator.value()?.text());
        let Some(separator) = separator.map(str::to_owned) else {
            return mistake("the separator of string_agg() must be text in quotes");
        };
        Ok(reduced(self.values(0), move |values| {
            Ok(Series::new(values.name().clone(), [Vec::from_iter(values.str()?.iter().flatten()).join(&separator)]))
        }))
    }
}
