// SPDX-License-Identifier: GPL-2.0

//! A bar for each row whose target is a multiple of mainline's figure.

use std::fmt::Write;

use crate::outcome::Outcome;
use crate::row::Target;
use crate::table::short;

const WIDTH: f64 = 820.0;
const LABELS: f64 = 210.0;
const LONGEST_BAR: f64 = 400.0;
const TOP: f64 = 76.0;
const ROW: f64 = 28.0;
const BAR: f64 = 16.0;

const STYLE: &str = "text{font:13px sans-serif;fill:#222}.title{font-weight:bold}\
    .end{text-anchor:end}.middle{text-anchor:middle}.met{fill:#2b6cb0}.missed{fill:#dd6b20}\
    line{stroke:#222;stroke-width:2}.mainline{stroke:#888;stroke-width:1}";

fn text(class: &str, x: f64, y: f64, content: &str) -> String {
    format!("<text class='{class}' x='{x:.0}' y='{y:.0}'>{content}</text>\n")
}

fn upright(class: &str, x: f64, top: f64, bottom: f64) -> String {
    format!("<line class='{class}' x1='{x:.0}' x2='{x:.0}' y1='{top:.0}' y2='{bottom:.0}'/>\n")
}

pub fn draw(outcomes: &[Outcome]) -> String {
    let bars = outcomes
        .iter()
        .filter_map(|outcome| match outcome.entry.target() {
            // A rate is drawn as the time that it takes.
            Target::AtLeastTimesMainline(limit) => {
                Some((outcome, outcome.ratio()?.recip(), limit.recip()))
            }
            Target::TimesMainline(limit) => Some((outcome, outcome.ratio()?, limit)),
            _ => None,
        });
    let bars: Vec<_> = bars.collect();
    let extents = bars.iter().map(|&(_, ratio, limit)| ratio.max(limit));
    let scale = LONGEST_BAR / extents.fold(1.0, f64::max);
    let bottom = TOP + ROW * bars.len() as f64;
    let height = bottom + ROW;

    let mut svg = format!(
        "<!-- SPDX-License-Identifier: GPL-2.0 -->\n\
         <svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}'>\n\
         <style>{STYLE}</style>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    let title = "What srio costs, as a share of what mainline's fsl_rio costs";
    let key =
        "Shorter is better; a black mark is the target. Counted in an emulator, not on silicon.";
    svg += &(text("title", 12.0, 22.0, title) + &text("key", 12.0, 42.0, key));
    svg += &text("middle", LABELS + scale, TOP - 10.0, "mainline");
    svg += &upright("mainline", LABELS + scale, TOP - 4.0, bottom);
    for (index, (outcome, ratio, limit)) in bars.into_iter().enumerate() {
        let y = TOP + ROW * index as f64;
        let class = if ratio <= limit { "met" } else { "missed" };
        let [srio, mainline] = outcome
            .drivers()
            .map(|(_, figure)| figure.value.map(short).unwrap_or_default());
        let values = format!("{srio} / {mainline} {}", outcome.entry.row.unit);
        svg += &text("end", LABELS - 10.0, y + BAR - 3.0, outcome.entry.row.name);
        _ = writeln!(
            svg,
            "<rect class='{class}' x='{LABELS}' y='{y}' width='{:.0}' height='{BAR}'/>",
            ratio * scale
        );
        svg += &upright("target", LABELS + limit * scale, y - 3.0, y + BAR + 3.0);
        svg += &text(
            "values",
            LABELS + LONGEST_BAR + 14.0,
            y + BAR - 3.0,
            &values,
        );
    }
    svg + "</svg>\n"
}
