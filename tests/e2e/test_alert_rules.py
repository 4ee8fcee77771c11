"""The alert rules and the dashboard in packaging/monitoring."""

import json
import re
from pathlib import Path

import pytest
import yaml

from driving import shell
from restoring import protect
from support.programs import CACHE, ROOT

pytestmark = pytest.mark.in_memory
PROMTOOL = CACHE / "prometheus/usr/bin/promtool"
RULES = ROOT / "packaging/monitoring/barge-alerts.yml"
DASHBOARD = ROOT / "packaging/monitoring/barge-dashboard.json"


def read_samples():
    Path("barge.conf").write_text("[main]\nrepo = repo\n")
    text = shell("barge status --all --config barge.conf --prometheus").stdout
    return dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))


def assert_alerts(samples, minutes, expected):
    """promtool's clock starts at zero, so the times of the samples are moved there."""
    now = float(samples['barge_status_timestamp_seconds{repo="repo"}'])
    series = [{"series": name,
               "values": f"{float(value) - now * ('timestamp' in name):f}+0x{minutes}"}
              for name, value in samples.items()]
    Path("test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [{
        "interval": "1m", "input_series": series, "promql_expr_test": [{
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": f"{minutes}m",
            "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1}
                            for name in expected]}]}]}))
    shell(f"{PROMTOOL} test rules test.yml")


def test_rules_and_queries_are_valid():
    shell(f"{PROMTOOL} check rules {RULES}")
    queries = [target["expr"] for panel in json.loads(DASHBOARD.read_text())["panels"]
               for target in panel["targets"]]
    Path("queries.yml").write_text(yaml.dump({"groups": [{"name": "dashboard", "rules": [
        {"record": f"query{index}", "expr": query} for index, query in enumerate(queries)]}]}))
    assert f"{len(queries)} rules found" in shell(f"{PROMTOOL} check rules queries.yml").stdout


def test_the_metrics_exist_and_raise_the_alerts(primary, repository, receive):
    protect(primary, repository, receive)
    shell("barge verify -r repo && barge drill -r repo")
    samples = read_samples()
    named = set(re.findall(r"\bbarge_\w+", RULES.read_text() + DASHBOARD.read_text()))
    assert len(named) > 15 and named <= {name.partition("{")[0] for name in samples}
    assert_alerts(samples, 10, [])
    assert_alerts(samples, 27 * 60, ["BargeMetricsStale", "BargeBackupTooOld"])
    late = {**samples, 'barge_wal_caught_up_timestamp_seconds{repo="repo"}':
            float(samples['barge_status_timestamp_seconds{repo="repo"}']) - 3600}
    assert_alerts(late, 10, ["BargeWalBehind"])
    assert_alerts({**late, 'barge_second_repository{repo="repo"}': 1}, 10, [])
    shell("barge backup -r repo -h $PWD/nowhere", 1)
    shell("barge expire -r repo --backup 1999", 1)
    assert_alerts(read_samples(), 10, ["BargeBackupFailed", "BargeRunFailed"])
    assert_alerts({'barge_status_timestamp_seconds{repo="repo"}': 0, **{
        name: value for name, value in read_samples().items()
        if name.startswith(("barge_check_state", "barge_receiver_streaming"))}},
        70, ["BargeMetricsStale", "BargeCheckCritical", "BargeReceiverNeverCaughtUp"])
