//! The samples and waits from which the script makes flame graphs, hotspots and waits for any selection.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::data::Writer;
use super::ledger::{Entry, Ledger, ledgers};
use super::sections::weight_id;
use super::stacks::ThreadStack;
use super::texts::Listed;
use crate::analysis::{Purpose, Tally, Wait, Waits};
use crate::error::Result;
use crate::model::{Span, ThreadId, US};
use crate::query::take_sentences;
use crate::session::Question;

/// A selection's ends are whole microseconds, so this moves no sample across one.
fn instant(time: i64) -> Span {
    Span::instant(time - time.rem_euclid(US))
}

fn counted_waits(waits: Waits<'_>) -> impl Iterator<Item = (ThreadId, Wait<'_>)> {
    let all = waits.scope.thread_ids().flat_map(move |thread| waits.of(thread).map(move |wait| (thread, wait)));
    all.filter(move |(_, wait)| waits.counts(wait, &mut Tally::default()))
}

impl Writer<'_, '_> {
    /// A key is twice the stack's node, plus one for a sample in a DPC or ISR.
    pub fn samples(&mut self) -> Result<Vec<Ledger>> {
        let (model, scope) = (self.question.model, &*self.question.scope);
        let nodes = self.stacks.add_profile(self.question.stack_weights()?, self.limits.sample_nodes);
        let mut entries = |add: &mut dyn FnMut(Entry)| {
            scope.samples(model).for_each(|sample| {
                let Some(node) = nodes.get(&(sample.thread, sample.stack)) else { return };
                let key = 2 * node + usize::from(sample.in_interrupt);
                add(Entry { thread: sample.thread, key, span: instant(sample.time), amount: sample.weight.into() });
            });
        };
        Ok(ledgers(&mut entries, scope.elapsed(model), self.limits.samples, &mut self.cast))
    }

    /// The name, unit and ledgers of one of `count` weights, which share the room. The keys are as for samples.
    pub fn weighed(&mut self, question: &Question, place: usize, count: usize) -> Result<Value> {
        let Some(measure) = question.measure()? else { return Ok(Value::Null) };
        let nodes = self.stacks.add_profile(question.stack_weights()?, self.limits.sample_nodes / count);
        let mut entries = |add: &mut dyn FnMut(Entry)| {
            for cost in measure.costs(&question.scope) {
                let Some(node) = nodes.get(&(cost.thread, cost.stack)) else { continue };
                add(Entry {
                    thread: cost.thread,
                    key: 2 * node,
                    span: instant(cost.event.span().start),
                    amount: cost.amount,
                });
            }
        };
        let ledgers =
            ledgers(&mut entries, question.scope.elapsed(question.model), self.limits.samples / count, &mut self.cast);
        let [name, unit] = [measure.name, measure.unit()].map(|text| self.texts.id(text));
        // Weighing the stacks has noted how far the weight can be trusted.
        let notes: Vec<usize> = take_sentences(question).iter().map(|note| self.texts.id(note)).collect();
        Ok(json!({"id": weight_id(place), "name": name, "notes": notes, "unit": unit, "ledgers": ledgers}))
    }

    /// With the list of its keys, each `[node, site, module, blocked in, kind, evidence, reason, is in doubt]`.
    pub fn waits(&mut self) -> Result<(Vec<Ledger>, Vec<Value>)> {
        let waits = self.question.waits()?;
        let (names, scope) = (waits.names, waits.scope);
        let mut weights: FxHashMap<ThreadStack, i64> = FxHashMap::default();
        counted_waits(waits).for_each(|(thread, wait)| {
            *weights.entry((thread, wait.spell.stack)).or_default() += wait.length;
        });
        let nodes = self.stacks.add(weights.into_iter().collect(), self.limits.wait_nodes);
        // Millions of waits have a few thousand keys, which take names to work out.
        let (mut keys, mut known) = (Listed::default(), FxHashMap::default());
        let mut entries = |add: &mut dyn FnMut(Entry)| {
            counted_waits(waits).for_each(|(thread, Wait { spell, cause, purpose, .. })| {
                let stack = spell.stack;
                let judgement = (cause.kind, cause.evidence, spell.wait_reason, purpose == Purpose::InDoubt);
                let key = *known.entry((thread, stack, judgement)).or_insert_with(|| {
                    let place = (waits.site_function(stack), waits.sites.of(stack).antivirus, waits.blocked_in(stack));
                    nodes.get(&(thread, stack)).map(|&node| keys.place((node, place, judgement)))
                });
                let Some(key) = key else { return };
                scope
                    .parts(thread, spell.span)
                    .for_each(|span| add(Entry { thread, key, span, amount: span.length() }));
            });
        };
        let ledger = ledgers(&mut entries, scope.elapsed(self.question.model), self.limits.waits, &mut self.cast);
        let mut rows = Vec::new();
        for (node, (site, antivirus, blocked_in), (kind, evidence, reason, is_in_doubt)) in keys.list {
            let blocked_in = match antivirus {
                Some(antivirus) => format!("antivirus ({})", names.module_name(antivirus)),
                None => blocked_in.unwrap_or(names.function_name(names.markers.no_stack.function)).to_owned(),
            };
            let words = [names.function_name(site), names.module_name(site), &blocked_in, kind.name(), evidence.name()];
            let [site, module, blocked_in, kind, evidence] = words.map(|word| self.texts.id(word));
            let reason = reason.map(|reason| self.texts.id(&reason.text()));
            rows.push(json!([node, site, module, blocked_in, kind, evidence, reason, u8::from(is_in_doubt)]));
        }
        Ok((ledger, rows))
    }
}
