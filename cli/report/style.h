#pragma once

#include "cli/report/html.h"

namespace barge::cli {

// The report's style sheet, for wide and narrow screens, light and dark, and for paper.
inline Html report_style() {
  return Html::of(R"css(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1b2330; --soft: #5b6575;
  --rule: #e2e5ea; --blue: #1f5fbf; --pale: #b9d3f7; --ok: #17753c; --warning: #8f5a00;
  --critical: #c02626; --ok-back: #e1f4e7; --warning-back: #fdf0d3; --critical-back: #fde6e4 }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --ink: #e6e9ee; --soft: #9aa4b4; --rule: #303846;
    --blue: #7db1ff; --pale: #31517f; --ok: #62d18b; --warning: #f0be5a; --critical: #ff8a80;
    --ok-back: #173625; --warning-back: #3b2f12; --critical-back: #45201e } }
* { box-sizing: border-box; min-width: 0; print-color-adjust: exact }
body { max-width: 1120px; margin: 0 auto; padding: 24px 20px; background: var(--page);
  color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1, h2, h3, p, ul, dl, dd, figure { margin: 0 }
h1 { font-size: 26px } h2 { font-size: 21px } h3 { font-size: 15px; margin: 26px 0 8px }
a { color: var(--blue); text-decoration: none } a:hover { text-decoration: underline }
small, dt, th, figcaption, footer, .note, .legend { color: var(--soft); font-size: 13px }
small { display: block; font-weight: 400 }
section { margin: 16px 0; padding: 20px 24px; background: var(--card); border-radius: 10px;
  border: 1px solid var(--rule) }
.ok { --tone: var(--ok); --back: var(--ok-back) }
.warning { --tone: var(--warning); --back: var(--warning-back) }
.critical { --tone: var(--critical); --back: var(--critical-back) }
.badge { padding: 2px 10px; border-radius: 99px; background: var(--back); color: var(--tone);
  font-size: 13px; font-weight: 600; white-space: nowrap }
.bad { color: var(--critical) }
.title { display: flex; gap: 12px; align-items: center }
.title .badge, .title a { flex: none } .title a { margin-left: auto; font-size: 13px }
.findings { margin-top: 14px; padding: 0; list-style: none }
.findings li { margin-top: 6px; padding: 7px 12px; border-left: 4px solid var(--tone);
  border-radius: 4px; background: var(--back) }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); gap: 14px 18px;
  margin-top: 18px }
#overview .tiles { grid-template-columns: repeat(auto-fit, minmax(84px, 1fr)); margin: 14px 0 }
#overview dt { margin-bottom: 3px }
dd { font-size: 20px; font-weight: 600 }
svg { display: block; width: 100%; overflow: visible }
.lanes { display: grid; grid-template-columns: max-content 1fr; column-gap: 14px; font-size: 13px;
  align-items: center }
.lane { height: 24px } .axis { height: 20px; grid-column: 2 }
text { fill: var(--soft); font-size: 11px; font-weight: 400; text-anchor: middle }
.grid { stroke: var(--rule) } .window { fill: var(--pale) } .backup { fill: var(--blue) }
.run { fill: var(--ok) }
.failure { stroke: var(--critical); stroke-width: 2.5; stroke-linecap: round }
.legend { display: flex; flex-wrap: wrap; gap: 2px 18px; margin: 6px 0 }
.legend i { display: inline-block; width: 16px; height: 10px; margin-right: 6px; border-radius: 2px;
  background: var(--pale) }
.legend .backup, .legend .run { width: 7px; height: 7px; border-radius: 4px }
.legend .backup, .legend .data { background: var(--blue) } .legend .run { background: var(--ok) }
.pair { display: grid; grid-template-columns: 1fr 1fr; column-gap: 36px }
.chart { display: grid; grid-template-columns: max-content 1fr; column-gap: 8px; margin-top: 16px }
.scale { display: flex; flex-direction: column; justify-content: space-between; margin: -8px 0;
  color: var(--soft); font-size: 11px; line-height: 16px; text-align: right }
.plot { height: 120px; border-bottom: 1px solid var(--soft) }
.area { fill: var(--pale); opacity: .5 } .bars { stroke: var(--blue) }
.curve { fill: none; stroke: var(--blue); stroke-width: 2; vector-effect: non-scaling-stroke }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th { font-weight: 400; text-align: left; vertical-align: bottom }
th, td { padding: 5px 14px 5px 0; border-bottom: 1px solid var(--rule) }
th:last-child, td:last-child { padding-right: 0 }
th, .tight, .number { white-space: nowrap } .number { text-align: right }
.fleet td:first-child { width: 30% } .fleet .line { width: 26%; padding-block: 0 }
.fleet small { max-height: 2.9em; overflow: hidden }
.space td { padding-block: 2px; border: 0 } .space td:first-child { width: 30% }
.space .number { width: 1% } .space .nested td:first-child { padding-left: 18px }
.space .top td { padding-top: 6px; font-weight: 600 } .space .rest td { color: var(--soft) }
.bar { display: flex; height: 10px } .bar i { background: var(--pale) }
.bar .data { min-width: 1px; background: var(--blue) }
details { margin-top: 10px } summary { color: var(--blue); cursor: pointer }
.scroll { overflow-x: auto } .scroll td:last-child { min-width: 280px; width: 100% }
.scroll th, .scroll td { padding-right: 20px }
.records { margin-top: 22px } footer p { margin-bottom: 6px }
@media (max-width: 780px) {
  body { padding: 16px 8px } section { padding: 14px 12px } dd { font-size: 17px }
  .pair { grid-template-columns: 1fr } .wide { display: none } th, td { padding-right: 8px }
  th { white-space: normal; overflow-wrap: normal } text { font-size: 10px }
  .fleet td:first-child { width: auto } .space td:first-child { width: 42% } }
@media print {
  body { padding: 0; background: none; zoom: .8 } section { border: 0; padding: 0 }
  section + section { break-before: page } .title a { display: none }
  h3, summary { break-after: avoid } tr, figure, .lanes { break-inside: avoid }
  details::details-content { content-visibility: visible } }
)css");
}

}  // namespace barge::cli
