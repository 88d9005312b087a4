//! Seeded damage to a saved report. One that still opens must show and compare in every form.

use super::model::Report;
use super::{diff, html, text};
use crate::threads::Workers;
use fastrand::Rng;
use serde_json::{Value, json};

const SAMPLE: &str = include_str!("../../fixtures/report/version-1.json");

fn damage(random: &mut Rng, value: &mut Value) {
    let texts = ["", "é".repeat(300).leak(), "</script>\u{1b}[2J", "sm_0", "gfx", "__omp_offloading_1_2_é_l", "_Z"];
    let is_hit = random.u8(..20) == 0;
    match value {
        Value::Number(_) if is_hit => *value = json!([0, 1, u32::MAX - 1, u32::MAX][random.usize(..4)]),
        Value::String(_) if is_hit && random.u8(..4) == 0 => *value = json!(texts[random.usize(..texts.len())]),
        Value::Array(items) if is_hit && random.bool() => items.clear(),
        Value::Array(items) if is_hit => items.extend_from_within(..),
        Value::Array(items) => items.iter_mut().for_each(|item| damage(random, item)),
        Value::Object(fields) => {
            fields.retain(|_, _| random.u16(..400) > 0);
            fields.values_mut().for_each(|field| damage(random, field));
        }
        _ => {}
    }
}

#[test]
fn damaged_reports_are_refused_or_shown() {
    let (whole, workers) = (Report::from_json(SAMPLE.as_bytes()).unwrap(), Workers::new(Some(1)));
    let thresholds = ["any".parse().unwrap()];
    let mut opened = 0;
    for seed in 0..1000 {
        let mut value = serde_json::from_str(SAMPLE).unwrap();
        damage(&mut Rng::with_seed(seed), &mut value);
        let Ok(report) = Report::from_json(value.to_string().as_bytes()) else { continue };
        opened += 1;
        let changes = diff::Diff::between(&whole, &report);
        changes.past(&thresholds);
        let shown = [text::summary(&report), text::whole(&report), diff::text(&changes), diff::markdown(&changes)];
        assert!(!shown.concat().contains('\u{1b}'), "seed {seed}");
        assert!(!html::page(&workers, &report, &[]).unwrap().contains("</script>\\u001b"), "seed {seed}");
        assert!(diff::Diff::between(&report, &report).past(&thresholds).is_empty(), "seed {seed}");
    }
    assert!(opened > 100, "only {opened} opened");
}
