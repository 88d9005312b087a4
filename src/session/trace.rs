//! Where the time went, for `--offlink-stats` and `--wrapper-time-trace`.

use serde_json::{Value, json};
use std::fmt::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

const SLOWEST_SHOWN: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Category {
    /// A step of the whole link.
    Step,
    CompiledSlice,
    CachedSlice,
    /// A stage within a slice, or a run of a tool.
    Stage,
}

struct Span {
    category: Category,
    name: String,
    thread: u32,
    start: Duration,
    length: Duration,
}

pub struct Trace {
    origin: Instant,
    spans: Mutex<Vec<Span>>,
    pass_events: Mutex<Vec<Value>>,
}

impl Default for Trace {
    fn default() -> Self {
        Self { origin: Instant::now(), spans: Mutex::default(), pass_events: Mutex::default() }
    }
}

fn this_thread() -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    thread_local!(static NUMBER: u32 = COUNT.fetch_add(1, Relaxed));
    NUMBER.with(|&number| number)
}

impl Trace {
    pub fn step<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        self.time(Category::Step, name, work)
    }

    pub fn stage<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        self.time(Category::Stage, name, work)
    }

    fn time<T>(&self, category: Category, name: &str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.record(category, name, start);
        result
    }

    /// Notes something that ran on this thread from `start` until now.
    pub fn record(&self, category: Category, name: &str, start: Instant) {
        let span = Span {
            category,
            name: name.to_owned(),
            thread: this_thread(),
            start: start - self.origin,
            length: start.elapsed(),
        };
        self.spans.lock().expect("no holder panics").push(span);
    }

    /// Takes in the trace that LLVM wrote on this thread from `start` on.
    pub fn add_passes(&self, start: Instant, chrome_json: &[u8]) {
        let mut trace: Value = serde_json::from_slice(chrome_json).unwrap_or_default();
        let Some(Value::Array(events)) = trace.get_mut("traceEvents").map(Value::take) else { return };
        let is_pass = |event: &Value| {
            event["ph"] == "X" && !event["name"].as_str().is_some_and(|name| name.starts_with("Total "))
        };
        let moved = events.into_iter().filter(is_pass).map(|mut event| {
            event["ts"] = json!(event["ts"].as_u64().unwrap_or_default() + (start - self.origin).as_micros() as u64);
            (event["pid"], event["tid"], event["cat"]) = (json!(1), json!(this_thread()), json!("pass"));
            event
        });
        self.pass_events.lock().expect("no holder panics").extend(moved);
    }

    pub fn to_chrome_json(&self) -> Vec<u8> {
        let mut events = self.pass_events.lock().expect("no holder panics").clone();
        events.extend(self.spans.lock().expect("no holder panics").iter().map(|span| {
            let category = match span.category {
                Category::Step => "step",
                Category::CompiledSlice => "slice",
                Category::CachedSlice => "cached slice",
                Category::Stage => "stage",
            };
            let (start, length) = (span.start.as_micros() as u64, span.length.as_micros() as u64);
            json!({"name": span.name, "cat": category, "ph": "X", "pid": 1, "tid": span.thread, "ts": start, "dur": length})
        }));
        json!({"traceEvents": events}).to_string().into_bytes()
    }

    pub fn statistics(&self) -> String {
        let spans = self.spans.lock().expect("no holder panics");
        let of = |category| spans.iter().filter(move |span| span.category == category);
        let mut text = String::new();
        let mut table = |title: &str, rows: Vec<(&str, Duration)>| {
            if !rows.is_empty() {
                writeln!(text, "offlink: {title}").expect("a string has room");
            }
            for (name, length) in rows {
                writeln!(text, "  {:8.3} s  {name}", length.as_secs_f64()).expect("a string has room");
            }
        };
        let totals = |category| {
            let mut rows: Vec<(&str, Duration)> = Vec::new();
            for span in of(category) {
                match rows.iter_mut().find(|(name, _)| *name == span.name) {
                    Some((_, total)) => *total += span.length,
                    None => rows.push((&span.name, span.length)),
                }
            }
            rows
        };
        table("steps", totals(Category::Step).into_iter().chain([("in all", self.origin.elapsed())]).collect());
        table("stages, summed over threads", totals(Category::Stage));
        let mut slowest: Vec<_> = of(Category::CompiledSlice).map(|span| (span.name.as_str(), span.length)).collect();
        let (compiled, cached) = (slowest.len(), of(Category::CachedSlice).count());
        slowest.sort_by_key(|&(_, length)| std::cmp::Reverse(length));
        slowest.truncate(SLOWEST_SHOWN);
        table("slowest slices", slowest);
        text + &format!("offlink: slices: {}, cache hits: {cached}, cache misses: {compiled}", cached + compiled)
    }
}
