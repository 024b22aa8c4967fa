//! A call of a function, with all that may follow an aggregate's arguments.

use sqlparser::ast::NamedWindowExpr::WindowSpec as Defined;
use sqlparser::ast::{FunctionArg, FunctionArgExpr, FunctionArguments, WindowFrameUnits, WindowSpec, WindowType};

use super::*;

/// What follows `OVER`, or the definition that it names.
fn spec_of<'a>(window: &'a WindowType, scope: &'a Scope) -> Result<&'a WindowSpec> {
    let is_meant = |it: &&ast::NamedWindowDefinition| it.0.to_string().eq_ignore_ascii_case(&window.to_string());
    match (window, scope.windows.iter().find(is_meant).map(|definition| &definition.1)) {
        (WindowType::WindowSpec(it), _) | (_, Some(Defined(it))) if it.window_name.is_none() => Ok(it),
        _ => refuse("a window that is not defined, or that builds on another,", "Write it out after OVER"),
    }
}

fn frame_of(spec: &WindowSpec) -> Result<Frame> {
    use ast::WindowFrameBound::{CurrentRow, Following, Preceding};
    let usual = if spec.order_by.is_empty() { Frame::Whole } else { Frame::UpToLastPeer };
    let Some(frame) = &spec.window_frame else { return Ok(usual) };
    match (&frame.start_bound, &frame.end_bound, frame.units) {
        (Preceding(None), Some(Following(None)), _) => Ok(Frame::Whole),
        (Preceding(None), None | Some(CurrentRow), WindowFrameUnits::Rows) => Ok(Frame::UpToThisRow),
        (Preceding(None), None | Some(CurrentRow), _) => Ok(usual),
        _ => refuse("a window's frame that moves", "Take a running sum in a WITH clause and subtract its lag()"),
    }
}

impl Planner {
    fn sort_keys(&mut self, keys: &[ast::OrderByExpr], scope: &Scope) -> Result<Vec<SortKey>> {
        keys.iter().map(|key| Ok(SortKey { term: self.term(&key.expr, scope)?, options: key.options })).collect()
    }

    pub(super) fn call(&mut self, written: &ast::Function, scope: &Scope) -> Result<Term> {
        let name = plain_name(&written.name).to_lowercase();
        let function = functions::named(&name)?;
        let too_much = || refuse(written, "Give it plain arguments, with no more than DISTINCT, ORDER BY and FILTER");
        let (FunctionArguments::List(list), None) = (&written.args, written.null_treatment) else { return too_much() };
        let is_distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        // An aggregate reads the rows as they were before grouping.
        let is_aggregate = matches!(function.body, Body::Aggregate(..) | Body::Running(..)) && written.over.is_none();
        let scope = if is_aggregate { &Scope { keys: None, ..scope.clone() } } else { scope };
        // `percentile_cont(0.5) WITHIN GROUP (ORDER BY x)` is `percentile_cont(x, 0.5 ORDER BY x)`.
        let mut order = self.sort_keys(&written.within_group, scope)?;
        if order.len() > 1 || order.len() == 1 && name != "mode" && !name.starts_with("percentile") {
            return refuse(format_args!("WITHIN GROUP after {name}()"), "Put ORDER BY after its arguments");
        }
        let mut arguments = Vec::from_iter(order.iter().map(|key| key.term.clone()));
        for argument in &list.args {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => arguments.push(self.term(expr, scope)?),
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "count" && !is_distinct => {}
                _ => return too_much(),
            }
        }
        for clause in &list.clauses {
            let ast::FunctionArgumentClause::OrderBy(keys) = clause else { return too_much() };
            order.extend(self.sort_keys(keys, scope)?);
        }
        let filter = self.terms(written.filter.as_deref(), scope)?.pop().map(|condition| condition.to(Kind::Flag));
        let window = written.over.as_ref().map(|window| spec_of(window, scope)).transpose()?;
        let is_plain = !is_distinct && filter.is_none() && order.is_empty();
        if let Body::ByRow(..) | Body::Composed(_) = function.body {
            return if is_plain && window.is_none() { call(&name, arguments) } else { too_much() };
        }
        if is_distinct && arguments.iter().skip(1).any(|it| it.value().is_none()) {
            return refuse(format_args!("DISTINCT in {name}()"), "Use SELECT DISTINCT in a WITH clause");
        }
        let (arguments, usual_name) = (function.fitted(&name, arguments)?, function.names().next().unwrap_or_default());
        let partition = self.terms(window.iter().flat_map(|spec| &spec.partition_by), scope)?;
        let window_order = self.sort_keys(window.map_or(&[], |spec| &spec.order_by), scope)?;
        let (function, frame) = (Named(usual_name, function), window.map(frame_of).transpose()?);
        let mut call = Call { function, arguments, is_distinct, filter, order, frame, partition, window_order };
        let instead = "Use first_value, last_value, or a plain sum, count, avg, min or max";
        let kind = match function.1.body {
            Body::Window(..) if frame.is_none() => mistake(format_args!("{name}() needs OVER (…) after it"))?,
            Body::Window(kind, _) if is_plain => kind,
            Body::Running(kind, _) if !is_distinct && call.order.is_empty() => kind,
            Body::Running(kind, _) | Body::Aggregate(kind, _) if !call.is_running() => kind,
            _ => return refuse(format_args!("this {name}() with OVER (ORDER BY …)"), instead),
        };
        functions::aggregates::prepare(&mut call)?;
        Ok(Term::new(kind.unwrap_or(call.arguments[0].kind), Node::OfRows(Box::new(call)), []))
    }
}
