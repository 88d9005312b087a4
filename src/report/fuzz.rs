//! A fuzz test that damages a saved report at random. A report that still parses must be shown and compared without a
//! panic, and without passing on a terminal escape or an HTML tag from its text.

use super::model::Report;
use super::{diff, html, text};
use crate::threads::Workers;
use fastrand::Rng;
use serde_json::{Value, json};

const SAMPLE: &str = include_str!("../../fixtures/report/version-1.json");

/// Replaces some numbers and strings in `value` by extreme ones, empties or doubles some arrays, and drops some fields.
fn damage(random: &mut Rng, value: &mut Value) {
    let texts = ["", &"é".repeat(300), "</script>\u{1b}[2J", "sm_0", "gfx", "__omp_offloading_1_2_é_l", "_Z"];
    let is_chosen = random.u8(..20) == 0;
    match value {
        Value::Number(_) if is_chosen => *value = json!([0, 1, u32::MAX - 1, u32::MAX][random.usize(..4)]),
        Value::String(_) if is_chosen && random.u8(..4) == 0 => *value = json!(texts[random.usize(..texts.len())]),
        Value::Array(items) if is_chosen && random.bool() => items.clear(),
        Value::Array(items) if is_chosen => items.extend_from_within(..),
        Value::Array(items) => {
            for item in items {
                damage(random, item);
            }
        }
        Value::Object(fields) => {
            fields.retain(|_, _| random.u16(..400) > 0);
            for field in fields.values_mut() {
                damage(random, field);
            }
        }
        _ => {}
    }
}

#[test]
fn damaged_reports_are_refused_or_shown() {
    let original = Report::from_json(SAMPLE.as_bytes()).unwrap();
    let workers = Workers::new(Some(1));
    let thresholds = ["any".parse().unwrap()];

    let mut parsed = 0;
    for seed in 0..1000 {
        let mut value = serde_json::from_str(SAMPLE).unwrap();
        damage(&mut Rng::with_seed(seed), &mut value);
        let Ok(report) = Report::from_json(value.to_string().as_bytes()) else { continue };
        parsed += 1;

        let changes = diff::Diff::between(&original, &report);
        changes.kernels_exceeding(&thresholds);
        let shown =
            [text::summary(&report), text::full_report(&report), diff::text(&changes), diff::markdown(&changes)];
        assert!(!shown.concat().contains('\u{1b}'), "seed {seed}");
        assert!(!html::page(&workers, &report, &[]).unwrap().contains("</script>\\u001b"), "seed {seed}");
        assert!(diff::Diff::between(&report, &report).kernels_exceeding(&thresholds).is_empty(), "seed {seed}");
    }
    assert!(parsed > 100, "only {parsed} reports parsed");
}
