//! Collects the spans of one link, for `--offlink-stats` and `--wrapper-time-trace`.

use super::schedule::Times;
use super::trace::{CACHED_PIECE, CACHED_SLICE, COMPILED_PIECE, COMPILED_SLICE, HOST_LINK, STAGE, STEP};
use super::workers;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;

const SLOWEST_SHOWN: usize = 5;

#[derive(Default)]
struct Span {
    category: String,
    label: String,
    /// What LLVM's profiler saw meanwhile.
    chrome_json: String,
    /// The machine or the cache that a job's result came from, if that is not our own.
    place: String,
    /// The process that compiled it there.
    process: Option<u64>,
    thread: u32,
    start: Duration,
    length: Duration,
    /// Of the tasks that the workers ran meanwhile.
    parallel: Option<Times>,
}

impl Visit for Span {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "category" => self.category = value.to_owned(),
            "label" => self.label = value.to_owned(),
            "place" => self.place = value.to_owned(),
            "chrome_json" => self.chrome_json = value.to_owned(),
            _ => {}
        }
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        if field.name() == "process" {
            self.process = Some(value);
        }
    }

    fn record_f64(&mut self, field: &Field, seconds: f64) {
        match field.name() {
            "seconds_ago" => self.start = self.start.saturating_sub(Duration::from_secs_f64(seconds)),
            "seconds" => self.length = Duration::from_secs_f64(seconds),
            "work_seconds" => self.parallel.get_or_insert_default().work = Duration::from_secs_f64(seconds),
            "longest_chain_seconds" => {
                self.parallel.get_or_insert_default().longest_chain = Duration::from_secs_f64(seconds)
            }
            _ => {}
        }
    }

    fn record_debug(&mut self, _field: &Field, _value: &dyn std::fmt::Debug) {}
}

#[derive(Clone)]
pub struct Timeline {
    origin: Instant,
    /// In the order in which they ended.
    spans: Arc<Mutex<Vec<Span>>>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { origin: Instant::now(), spans: Arc::default() }
    }
}

impl Layer<Registry> for Timeline {
    fn on_new_span(&self, fields: &Attributes, id: &Id, context: Context<Registry>) {
        let mut span = Span { thread: workers::thread_number(), start: self.origin.elapsed(), ..Span::default() };
        fields.record(&mut span);
        context.span(id).expect("the span is open").extensions_mut().insert(span);
    }

    fn on_record(&self, id: &Id, fields: &Record, context: Context<Registry>) {
        if let Some(span) = context.span(id).expect("the span is open").extensions_mut().get_mut::<Span>() {
            fields.record(span);
        }
    }

    fn on_close(&self, id: Id, context: Context<Registry>) {
        if let Some(span) = context.span(&id).expect("the span is open").extensions_mut().remove::<Span>() {
            let length = if span.process.is_some() { span.length } else { self.origin.elapsed() - span.start };
            self.spans.lock().expect("no holder panics").push(Span { length, ..span });
        }
    }
}

impl Timeline {
    /// Runs `work`, and takes the spans of this thread and of the workers that it uses.
    pub fn record<T>(&self, work: impl FnOnce() -> T) -> T {
        tracing::subscriber::with_default(Registry::default().with(self.clone()), work)
    }

    pub fn to_chrome_json(&self) -> Vec<u8> {
        let spans = self.spans.lock().expect("no holder panics");
        let distributed = spans.iter().filter(|span| span.process.is_some());
        let machines = Vec::from_iter(distributed.map(|span| &span.place).collect::<BTreeSet<_>>());
        // A viewer shows each other machine as a process, and each of its workers as a thread.
        let process_of = |machine| machines.binary_search(&machine).map_or(1, |at| at + 2);
        let names = machines.iter().map(
            |&machine| json!({"name": "process_name", "ph": "M", "pid": process_of(machine), "args": {"name": machine}}),
        );
        let own = spans.iter().filter(|span| !span.category.is_empty()).map(|span| {
            let (start, length) = (span.start.as_micros() as u64, span.length.as_micros() as u64);
            let Span { label, category, place, .. } = span;
            let (process, thread) = (process_of(place), span.process.unwrap_or(span.thread.into()));
            let mut event =
                json!({"name": label, "cat": category, "ph": "X", "pid": process, "tid": thread, "ts": start, "dur": length});
            if ![STEP, STAGE].contains(&category.as_str()) {
                event["args"] = json!({"where": if place.is_empty() { "here" } else { place }});
            }
            event
        });
        let events: Vec<Value> = spans.iter().flat_map(pass_events).chain(own).chain(names).collect();
        json!({"traceEvents": events}).to_string().into_bytes()
    }

    pub fn statistics(&self) -> String {
        let spans = self.spans.lock().expect("no holder panics");
        let rows = |category: &str| -> Vec<Row> {
            let chosen = spans.iter().filter(|span| span.category == category);
            chosen.map(|span| (span.label.as_str(), span.length)).collect()
        };
        let count = |category: &str| rows(category).len();
        let (mut steps, in_all) = (totals(rows(STEP)), self.origin.elapsed());
        steps.push(("in all", in_all));
        let mut slowest = [rows(COMPILED_SLICE), rows(COMPILED_PIECE)].concat();
        let (slices, misses) = (count(COMPILED_SLICE) + count(CACHED_SLICE), slowest.len());
        let hits = count(CACHED_SLICE) + count(CACHED_PIECE);
        let distributed = spans.iter().filter(|span| span.process.is_some()).count();
        let remote_hits = spans.iter().filter(|span| !span.place.is_empty()).count() - distributed;
        slowest.sort_by_key(|&(_, length)| std::cmp::Reverse(length));
        slowest.truncate(SLOWEST_SHOWN);
        let Times { work, longest_chain } = own_times(&spans, in_all);
        [
            table("steps", &steps),
            table("stages, summed over threads", &totals(rows(STAGE))),
            table("slowest slices", &slowest),
            format!("offlink: remote hits: {remote_hits}\nofflink: distributed: {distributed}\n"),
            format!("offlink: work: {:.3} s\n", work.as_secs_f64()),
            format!("offlink: critical path: {:.3} s\n", longest_chain.as_secs_f64()),
            format!("offlink: slices: {slices}, cache hits: {hits}, cache misses: {misses}"),
        ]
        .concat()
    }
}

/// Of a whole link that took `in_all`, without the host link. What did not run on the workers is one chain.
fn own_times(spans: &[Span], in_all: Duration) -> Times {
    let is_host_link = |span: &Span| span.category == STEP && span.label == HOST_LINK;
    let apart = spans.iter().filter(|span| span.parallel.is_some() || is_host_link(span));
    let serial = in_all.saturating_sub(apart.map(|span| span.length).sum());
    let parallel = || spans.iter().filter_map(|span| span.parallel);
    Times {
        work: serial + parallel().map(|times| times.work).sum(),
        longest_chain: serial + parallel().map(|times| times.longest_chain).sum(),
    }
}

/// LLVM's own events, moved to the span's thread and time.
fn pass_events(span: &Span) -> Vec<Value> {
    let mut trace: Value = serde_json::from_str(&span.chrome_json).unwrap_or_default();
    let Some(Value::Array(mut events)) = trace.get_mut("traceEvents").map(Value::take) else { return Vec::new() };
    let is_total = |event: &Value| event["name"].as_str().is_some_and(|name| name.starts_with("Total "));
    events.retain(|event| event["ph"] == "X" && !is_total(event));
    for event in &mut events {
        event["ts"] = json!(event["ts"].as_u64().unwrap_or_default() + span.start.as_micros() as u64);
        event["pid"] = json!(1);
        event["tid"] = json!(span.thread);
        event["cat"] = json!("pass");
    }
    events
}

type Row<'a> = (&'a str, Duration);

/// One row for each name, in the order of their first.
fn totals(rows: Vec<Row>) -> Vec<Row> {
    let mut totals: Vec<Row> = Vec::new();
    for (name, length) in rows {
        match totals.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += length,
            None => totals.push((name, length)),
        }
    }
    totals
}

fn table(title: &str, rows: &[Row]) -> String {
    let lines: String =
        rows.iter().map(|(name, length)| format!("  {:8.3} s  {name}\n", length.as_secs_f64())).collect();
    if rows.is_empty() { String::new() } else { format!("offlink: {title}\n{lines}") }
}
