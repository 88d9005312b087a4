//! Collects the spans of one link, and formats them for `--offlink-stats` and `--wrapper-time-trace`.
//!
//! A *job* is the compiling of one slice (a group of kernels) or of one piece (a group of functions that is cut from a
//! large slice). A *step* is a part of the whole link, and a *stage* is a part of a job or one run of a tool. In a
//! *parallel phase*, the worker threads run a set of tasks.
//!
//! The time trace and the table of steps show the time on the clock. The other statistics are CPU time, that of the
//! tools included, so that it does not grow on a busy machine.

use super::cpu_time::thread_cpu_time;
use super::{
    CACHED_PIECE, CACHED_SHARD, CACHED_SLICE, COMPILED_PIECE, COMPILED_SHARD, COMPILED_SLICE, HOST_LINK, ParallelTimes,
    STAGE, STEP,
};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;

const SLOWEST_JOBS_SHOWN: usize = 5;
/// The process ID of this machine in the trace. Other machines get the following ones.
const LOCAL_TRACE_PID: usize = 1;

#[derive(Default)]
struct RecordedSpan {
    /// The kind of span. A span with an empty category is not shown.
    category: String,
    label: String,
    /// The events that LLVM's profiler recorded during the span.
    chrome_json: String,
    /// The other machine or the remote cache that a job's result came from. Empty for a local result.
    source: String,
    /// The process that compiled the job, if another machine did.
    remote_process: Option<u64>,
    unused_kernels: u64,
    thread: u32,
    /// The time from the origin of the timeline to the start of the span.
    start: Duration,
    duration: Duration,
    /// The CPU time that the span's thread had taken when the span began.
    cpu_time_at_start: Duration,
    /// The CPU time that the span's thread, with its tools, took during the span.
    cpu_time: Duration,
    /// The times of the tasks that the worker threads ran, if the span is a parallel phase.
    parallel: Option<ParallelTimes>,
}

/// Copies the fields that `tracing` reports for a span, which the parent module sets, into the record.
impl Visit for RecordedSpan {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "category" => self.category = value.to_owned(),
            "label" => self.label = value.to_owned(),
            "place" => self.source = value.to_owned(),
            "chrome_json" => self.chrome_json = value.to_owned(),
            _ => {}
        }
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        if field.name() == "process" {
            self.remote_process = Some(value);
        } else if field.name() == "unused_kernels" {
            self.unused_kernels = value;
        }
    }

    fn record_f64(&mut self, field: &Field, seconds: f64) {
        match field.name() {
            // The span of a job from another machine is opened after the job has run, so its start is moved back.
            "seconds_ago" => self.start = self.start.saturating_sub(Duration::from_secs_f64(seconds)),
            "seconds" => {
                self.duration = Duration::from_secs_f64(seconds);
                self.cpu_time = self.duration;
            }
            "work_seconds" => self.parallel.get_or_insert_default().work = Duration::from_secs_f64(seconds),
            "longest_chain_seconds" => {
                self.parallel.get_or_insert_default().critical_path = Duration::from_secs_f64(seconds)
            }
            _ => {}
        }
    }

    /// Ignores fields of any other type, which no span of the link has.
    fn record_debug(&mut self, _field: &Field, _value: &dyn std::fmt::Debug) {}
}

/// The spans of one link. The thread that creates the timeline runs the link, and asks for the statistics.
#[derive(Clone)]
pub struct Timeline {
    origin: Instant,
    cpu_time_at_origin: Duration,
    /// The spans that have ended, in the order in which they did.
    spans: Arc<Mutex<Vec<RecordedSpan>>>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { origin: Instant::now(), cpu_time_at_origin: thread_cpu_time(), spans: Arc::default() }
    }
}

impl Layer<Registry> for Timeline {
    /// Starts a record of the span, and keeps the record with the span until the span closes.
    fn on_new_span(&self, fields: &Attributes, id: &Id, context: Context<Registry>) {
        let mut span = RecordedSpan {
            thread: super::THREAD_NUMBER.get(),
            start: self.origin.elapsed(),
            cpu_time_at_start: thread_cpu_time(),
            ..RecordedSpan::default()
        };
        fields.record(&mut span);
        context.span(id).expect("the span is open").extensions_mut().insert(span);
    }

    /// Adds the fields that are set after the span has been opened.
    fn on_record(&self, id: &Id, fields: &Record, context: Context<Registry>) {
        if let Some(span) = context.span(id).expect("the span is open").extensions_mut().get_mut::<RecordedSpan>() {
            fields.record(span);
        }
    }

    /// Moves the record of a span that has ended to the timeline.
    fn on_close(&self, id: Id, context: Context<Registry>) {
        let recorded = context.span(&id).expect("the span is open").extensions_mut().remove::<RecordedSpan>();
        let Some(mut span) = recorded else { return };
        // For a job on another machine, the field `seconds` has already given both times.
        if span.remote_process.is_none() {
            span.duration = self.origin.elapsed() - span.start;
            span.cpu_time = thread_cpu_time().saturating_sub(span.cpu_time_at_start);
        }
        self.spans.lock().expect("no holder panics").push(span);
    }
}

impl Timeline {
    /// Runs `work`, and collects the spans of this thread and of the worker threads that it uses.
    pub fn record<T>(&self, work: impl FnOnce() -> T) -> T {
        tracing::subscriber::with_default(Registry::default().with(self.clone()), work)
    }

    /// Returns the spans in Chrome's trace format. A viewer shows each other machine as a process, and each worker on
    /// that machine as a thread.
    pub fn to_chrome_json(&self) -> Vec<u8> {
        let spans = self.spans.lock().expect("no holder panics");
        let distributed = spans.iter().filter(|span| span.remote_process.is_some());
        let machines: BTreeSet<&str> = distributed.map(|span| span.source.as_str()).collect();
        let machines = Vec::from_iter(machines);

        let mut events: Vec<Value> = spans.iter().flat_map(pass_events).collect();
        for span in spans.iter().filter(|span| !span.category.is_empty()) {
            events.push(span_event(span, trace_pid(&machines, &span.source)));
        }
        for machine in &machines {
            let pid = trace_pid(&machines, machine);
            // An event of type "M" is metadata. This one gives the process a name.
            events.push(json!({"name": "process_name", "ph": "M", "pid": pid, "args": {"name": machine}}));
        }
        json!({"traceEvents": events}).to_string().into_bytes()
    }

    /// Returns the text of `--offlink-stats`.
    pub fn statistics(&self) -> String {
        let spans = self.spans.lock().expect("no holder panics");
        let mut steps = sum_by_label(rows(&spans, STEP));
        steps.push(Row { label: "in all", duration: self.origin.elapsed() });

        let mut compiled_jobs = rows(&spans, COMPILED_SLICE);
        let cached_slices = rows(&spans, CACHED_SLICE).len();
        let slices = compiled_jobs.len() + cached_slices;
        compiled_jobs.extend(rows(&spans, COMPILED_SHARD));
        compiled_jobs.extend(rows(&spans, COMPILED_PIECE));
        let misses = compiled_jobs.len();
        let hits = cached_slices + rows(&spans, CACHED_SHARD).len() + rows(&spans, CACHED_PIECE).len();

        let distributed = spans.iter().filter(|span| span.remote_process.is_some()).count();
        // A result that has a source and was not compiled on another machine came from the remote cache.
        let remote_hits = spans.iter().filter(|span| !span.source.is_empty()).count() - distributed;

        compiled_jobs.sort_by_key(|row| std::cmp::Reverse(row.duration));
        compiled_jobs.truncate(SLOWEST_JOBS_SHOWN);
        let times = link_times(&spans, thread_cpu_time() - self.cpu_time_at_origin);
        [
            format_table("steps", &steps),
            format_table("stages, in CPU time summed over threads", &sum_by_label(rows(&spans, STAGE))),
            format_table("slowest slices, in CPU time", &compiled_jobs),
            format!("offlink: unused kernels: {}\n", spans.iter().map(|span| span.unused_kernels).sum::<u64>()),
            format!("offlink: remote hits: {remote_hits}\nofflink: distributed: {distributed}\n"),
            format!("offlink: work: {:.3} s\n", times.work.as_secs_f64()),
            format!("offlink: critical path: {:.3} s\n", times.critical_path.as_secs_f64()),
            format!("offlink: slices: {slices}, cache hits: {hits}, cache misses: {misses}"),
        ]
        .concat()
    }
}

/// Returns the process ID under which the trace shows a result from `source`. `machines` is sorted.
fn trace_pid(machines: &[&str], source: &str) -> usize {
    match machines.binary_search(&source) {
        Ok(index) => LOCAL_TRACE_PID + 1 + index,
        Err(_) => LOCAL_TRACE_PID,
    }
}

/// Returns `span` as an event of type "X", which in Chrome's format has a start and a duration in microseconds.
fn span_event(span: &RecordedSpan, pid: usize) -> Value {
    let mut event = json!({
        "name": span.label,
        "cat": span.category,
        "ph": "X",
        "pid": pid,
        "tid": span.remote_process.unwrap_or(span.thread.into()),
        "ts": span.start.as_micros() as u64,
        "dur": span.duration.as_micros() as u64,
    });
    let is_job = span.category != STEP && span.category != STAGE;
    if is_job {
        event["args"] = json!({"where": if span.source.is_empty() { "here" } else { &span.source }});
    }
    event
}

/// Returns the events of LLVM's profiler within `span`, moved to the span's thread and time.
fn pass_events(span: &RecordedSpan) -> Vec<Value> {
    let mut trace: Value = serde_json::from_str(&span.chrome_json).unwrap_or_default();
    let Some(Value::Array(mut events)) = trace.get_mut("traceEvents").map(Value::take) else { return Vec::new() };

    // The profiler adds a "Total" event for each name, which is a sum and has no place on a timeline.
    let is_total = |event: &Value| event["name"].as_str().is_some_and(|name| name.starts_with("Total "));
    events.retain(|event| event["ph"] == "X" && !is_total(event));
    for event in &mut events {
        event["ts"] = json!(event["ts"].as_u64().unwrap_or_default() + span.start.as_micros() as u64);
        event["pid"] = json!(LOCAL_TRACE_PID);
        event["tid"] = json!(span.thread);
        event["cat"] = json!("pass");
    }
    events
}

/// Returns the work and the critical path of a link, without its host link. `cpu_time` is that of the thread that ran
/// the link.
///
/// All of that thread's time outside the parallel phases is serial, and so counts towards both the work and the
/// critical path.
fn link_times(spans: &[RecordedSpan], cpu_time: Duration) -> ParallelTimes {
    let mut serial = cpu_time;
    let mut parallel = ParallelTimes::default();
    for span in spans {
        let is_host_link = span.category == STEP && span.label == HOST_LINK;
        if is_host_link || span.parallel.is_some() {
            serial = serial.saturating_sub(span.cpu_time);
        }
        if let Some(phase) = span.parallel {
            parallel.work += phase.work;
            parallel.critical_path += phase.critical_path;
        }
    }
    ParallelTimes { work: serial + parallel.work, critical_path: serial + parallel.critical_path }
}

/// One line of a table of times.
struct Row<'a> {
    label: &'a str,
    duration: Duration,
}

/// Returns a row for each span of `category`. A step has its time on the clock, since it may use many threads.
fn rows<'a>(spans: &'a [RecordedSpan], category: &str) -> Vec<Row<'a>> {
    let chosen = spans.iter().filter(|span| span.category == category);
    let time = |span: &RecordedSpan| if category == STEP { span.duration } else { span.cpu_time };
    chosen.map(|span| Row { label: &span.label, duration: time(span) }).collect()
}

/// Merges the rows that have the same label, in the order in which each label first appears.
fn sum_by_label(rows: Vec<Row>) -> Vec<Row> {
    let mut totals: Vec<Row> = Vec::new();
    for row in rows {
        match totals.iter_mut().find(|total| total.label == row.label) {
            Some(total) => total.duration += row.duration,
            None => totals.push(row),
        }
    }
    totals
}

/// Returns `rows` under `title`, or nothing if there are no rows.
fn format_table(title: &str, rows: &[Row]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut table = format!("offlink: {title}\n");
    for row in rows {
        table += &format!("  {:8.3} s  {}\n", row.duration.as_secs_f64(), row.label);
    }
    table
}
