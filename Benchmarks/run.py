"""Measures the floor, attestd and the baseline in one run, and writes a table and two plots."""

import argparse
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from claims import grants_per_second
from client import round_trips_for_ten
from cluster import PRIMARIES, server_on_cluster
from gateways import added_latency
from junk import idle_commands_per_second, store_junk
from large_subjects import time_flows
from overview import bytes_of_history, load_overview
from plots import Lines, plot
from pruning import prune_under_load
from quotas import on_one_hot_key, pairs, store_subjects
from rollout import simulate_rollout
from shipped import GATEWAYS
from subjects import Figures, baseline, bench, p384_verification_us
from tokens import issuers_token_against_own, with_revocations

# What is measured, its figure, and its target.
Rows = Iterator[tuple[str, str, str]]
Runs = list[Figures]
BRIEF = "--keys 500 --rounds 1 --duration 2s"
SIGNED = f"{BRIEF} --workload signed"


def in_turn(*lines: str, times: int = 3) -> list[Runs]:
    """The runs of each line. They alternate, so that a drift of the machine's speed falls on all alike."""
    passes = [[bench(line) for line in lines] for _ in range(times)]
    return [list(runs) for runs in zip(*passes, strict=True)]


def median(runs: Runs, name: str) -> float:
    return float(statistics.median(run[name] for run in runs))


def floors(runs: Runs, name: str) -> float:
    return float(statistics.median(run[name] / run["bare_check_us"] for run in runs))


def times_the_cpu(runs: Runs, than: Runs) -> float:
    return median(than, "efficiency") / median(runs, "efficiency")


def summary(runs: Runs) -> str:
    shares = f"attestd {floors(runs, 'server_cpu_us'):.2f} and Redis {floors(runs, 'redis_cpu_us'):.2f} floors"
    return f"efficiency {median(runs, 'efficiency'):.2f}; {shares}; {median(runs, 'calls_per_second'):,.0f} a second"


def cost(_: Path) -> Rows:
    plain, tls, one, two = in_turn(BRIEF, f"{BRIEF} --tls", f"{BRIEF} --workers 1", f"{BRIEF} --workers 2")
    yield "CPU for a bare check (the floor)", f"{median(plain, 'bare_check_us'):.0f} µs", ""
    yield "`Assert`", summary(plain), "1.3 or more"
    yield "CPU for a call with TLS, against without", f"{times_the_cpu(tls, than=plain):.2f}", "1.05 or less"
    yield "CPU for a call with two workers, against one", f"{times_the_cpu(two, than=one):.2f}", "1.1 or less"
    alone = bench("--workload signed --keys 10 --rounds 1 --duration 2s --concurrency 1 --connections 1")
    latency = alone["latency_ms"]["p50"] * 1000 / alone["bare_check_us"]
    yield "Median latency with one signed request in flight", f"{latency:.1f} floors", "5 or less"
    yield "Round trips to Redis for it", f"{alone['redis_reads_per_call']:.2f}", "1"
    before = p384_verification_us()
    attest = bench("--workload attest --keys 1 --rounds 1 --duration 3s --concurrency 64")
    units = (attest["server_cpu_us"] + attest["redis_cpu_us"]) / statistics.mean([before, p384_verification_us()])
    yield "CPU for an `Attest`, in P-384 verifications", f"{units:.1f}", "3 or less"


def checks(_: Path) -> Rows:
    workloads = {
        "A signed `Check`": ("signed", "1.4 or more"),
        "A token that is used ten times": ("token", "6 or more"),
        "A token that is used a hundred times": ("token --token-uses 100", ""),
        "An app's mix": ("app", ""),
    }
    for name, (workload, target) in workloads.items():
        grpc, http = in_turn(f"{BRIEF} --workload {workload}", f"{BRIEF} --workload {workload} --front http")
        yield name, summary(grpc), target
        yield f"{name}, over HTTP", f"{summary(http)}; {times_the_cpu(http, than=grpc):.2f} times the CPU", ""


def without_vectors(_: Path) -> Rows:
    for workload in ("signed", "assert", "token", "app"):
        line = f"{BRIEF} --workload {workload}"
        usual, plain = in_turn(line, f"{line} --no-vector-signatures")
        against = f"{times_the_cpu(plain, than=usual):.2f} times the CPU of the path {usual[0]['signature_path']}"
        yield f"The workload `{workload}` with OpenSSL alone", f"{summary(plain)}; {against}", ""


def part_load(_: Path) -> Rows:
    """Below the peak, batches are not full."""
    for path, line in (("", SIGNED), (", with OpenSSL alone", f"{SIGNED} --no-vector-signatures")):
        (at_peak,) = in_turn(line)
        peak = median(at_peak, "calls_per_second")
        quarter, half = in_turn(f"{line} --rate {int(peak / 4)}", f"{line} --rate {int(peak / 2)}")
        for load, runs in (("a quarter of the peak", quarter), ("half of the peak", half), ("the peak", at_peak)):
            yield f"A signed `Check` at {load}{path}", summary(runs), ""


def on_cluster(_: Path) -> Rows:
    with server_on_cluster() as flags:
        single, cluster = in_turn(SIGNED, f"{SIGNED} {flags}")
    for run in cluster:
        # The keys spread evenly, so one primary stands for all.
        run["redis_cpu_us"] *= PRIMARIES
        run["efficiency"] = run["bare_check_us"] / (run["server_cpu_us"] + run["redis_cpu_us"])
    yield f"A signed `Check` on a Cluster of {PRIMARIES} primaries", summary(cluster), ""
    yield "Its CPU, against one Redis", f"{times_the_cpu(cluster, than=single):.2f}", ""


def junk(_: Path) -> Rows:
    run = store_junk()
    sizes = f"{megabytes(run.bytes_of_failures)}, {megabytes(run.bytes_of_statistics)}"
    yield "Redis's memory for junk: failures, and a day of statistics", sizes, "under 100 MB together"
    yield "`rollout status --window 1d --by-version` then", f"{run.seconds_for_status:.2f} s", "under 1 s"
    commands = idle_commands_per_second(apps=1000, actions=64)
    yield "Redis commands a second from an idle server with 1,000 apps of 64 actions", f"{commands:,.0f}", ""


def tokens(_: Path) -> Rows:
    yield (
        "CPU for another issuer's cached token, against attestd's",
        f"{issuers_token_against_own():.2f}",
        "1.2 or less",
    )
    run = with_revocations(100_000)
    yield "CPU for a token with 100,000 recent revocations, against none", spread(run.ratios, ".2f"), "1.05 or less"
    yield "attestd's peak memory meanwhile", megabytes(run.peak_bytes), "under 200 MB"


def quotas(_: Path) -> Rows:
    both = ["daily", "budget"]
    cases = [
        ("no quota of its own", True, [], "1.01 or less"),
        ("two quotas", True, both, "1.25 or less"),
        ("two quotas, with OpenSSL alone", False, both, "1.25 or less"),
        ("two quotas and tiers", True, ["tiered", "budget"], ""),
    ]
    for measure, uses_vectors, charged, target in cases:
        runs = pairs("signed", charged, uses_vectors)
        ratios = [plain["efficiency"] / metered["efficiency"] for plain, metered in runs]
        yield f"CPU for a signed request with {measure}, against an app without", spread(ratios, ".2f"), target
    in_floors = [1 / metered["efficiency"] for _, metered in pairs("token", both)]
    yield "CPU for a token with two quotas, in floors", spread(in_floors, ".2f"), "0.5 or less"
    yield "A token with the app's quota as one hot key on a Cluster", summary(on_one_hot_key()), ""
    for count in (10_000, 1_000_000):
        run = store_subjects(count)
        yield f"Redis's bytes for a subject's count, among {count:,}", f"{run.bytes_for_each:.0f}", "120 or less"
        yield "Seconds to import and export those", f"{run.seconds_to_import:.1f}, {run.seconds_to_export:.1f}", ""


def claims(_: Path) -> Rows:
    measure = "Offers granted a second, when each request to Apple takes 100 ms"
    yield measure, f"{grants_per_second(1):.1f}", ""
    yield "The same in a flood of junk tokens", f"{grants_per_second(1, junk_for_each=8):.1f}", ""
    yield "The same with `claims_at_once: 8`", f"{grants_per_second(8):.1f}", ""


def console(_: Path) -> Rows:
    yield "Redis's memory for 30 days of ten actions", f"{bytes_of_history(10) / 1e6:.1f} MB", "under 5 MB"
    run = load_overview(actions=64)
    yield "Seconds to load the overview of 64 actions and 30 days", spread(run.seconds_to_load, ".2f"), "under 1"
    yield (
        "Signed requests a second while it is asked for again and again, of the rate without",
        spread(run.shares, ".0%"),
        "",
    )


def client(_: Path) -> Rows:
    for proof, trips in round_trips_for_ten().items():
        yield f"Round trips of 200 ms for ten requests from JavaScript with {proof}", f"{trips:.2f}", "under 2"


def against_baseline(folder: Path) -> Rows:
    both_calls = f"{BRIEF} --workload challenge-assert"
    with baseline() as flags:
        go_assert, go_both, own_both, signed = in_turn(f"{BRIEF} {flags}", f"{both_calls} {flags}", both_calls, SIGNED)
        lines: Lines = {}
        for name, line, runs in (("attestd", SIGNED, signed), ("Go", f"{both_calls} {flags}", go_both)):
            peak = median(runs, "calls_per_second")
            loads = [bench(f"{line} --rate {int(peak * share)}") for share in (0.1, 0.3, 0.5, 0.7, 0.85)]
            for mark, label in (("p50", "median"), ("p99", "99th percentile")):
                lines[f"{name}, {label}"] = [(run["offered_per_second"], run["latency_ms"][mark]) for run in loads]
    plot(folder / "latency.svg", lines, "Protected requests offered a second", "Latency, ms", log_y=True)
    yield "`Assert` in Go", summary(go_assert).replace("attestd", "Go"), ""
    yield "A challenge and its assertion in Go", summary(go_both).replace("attestd", "Go"), ""
    yield "A challenge and its assertion", summary(own_both), ""
    yield "A signed `Check`, in turn with those", summary(signed), ""
    ratio = times_the_cpu(go_both, than=signed)
    yield "CPU for a challenge and its assertion in Go, against a signed `Check`", f"{ratio:.2f}", "3.3 or more"


def away_from_peak(_: Path) -> Rows:
    """Both servers get the same call, an `Assert` with a one-time challenge."""
    loads = {
        "at the peak": "",
        "at 1,000 a second": "--rate 1000",
        "with one in flight": "--concurrency 1 --connections 1",
    }
    with baseline() as go_flags:
        for load, flags in loads.items():
            own, go = in_turn(f"{BRIEF} {flags}", f"{BRIEF} {flags} {go_flags}")
            own_wait, go_wait = (statistics.median(run["latency_ms"]["p50"] for run in runs) for runs in (own, go))
            ratios = f"{times_the_cpu(go, than=own):.2f}, {go_wait / own_wait:.2f}"
            yield f"Go's CPU and median latency {load}, against attestd's", ratios, "over 1"


def gateways(_: Path) -> Rows:
    for name, gateway in GATEWAYS.items():
        if not gateway.is_installed:
            continue
        for proof, added in added_latency(name).items():
            figures = f"{added.median:.0f} µs, {added.p99:.0f} µs"
            yield f"Latency added behind {name} with {proof}: median, and 99th percentile", figures, ""


def many_keys(folder: Path) -> Rows:
    # In the two larger runs, no key signs twice, so none is found in the cache.
    sizes = (1000, 10_000, 100_000, 1_000_000)
    runs = {keys: [bench(f"--workload signed --keys {keys} --duration 2s")] for keys in sizes}
    lines: Lines = {
        name: [(keys, floors(run, field)) for keys, run in runs.items()]
        for name, field in (("attestd", "server_cpu_us"), ("Redis", "redis_cpu_us"))
    }
    plot(folder / "keys.svg", lines, "Keys", "CPU for a signed request, in floors", log_x=True)
    yield "A signed `Check` whose key is not in the cache", summary(runs[100_000]), ""
    ratio = times_the_cpu(runs[1_000_000], than=runs[100_000])
    yield "CPU for that at a million keys, against 100,000", f"{ratio:.2f}", "1.1 or less"


def memory(_: Path) -> Rows:
    # Each call has a new key and a new token, and each of the two caches is full at 392,000.
    run = bench("--workload token --token-uses 1 --keys 1000000 --rounds 10 --rate 10000 --duration 10s")
    peaks = run["server_peak_bytes"]
    figures = f"{megabytes(peaks[len(peaks) // 2])}, {megabytes(peaks[-1])}"
    measure = f"attestd's peak memory after 600,000 keys, and after a million with {run['calls']:,} tokens"
    yield measure, figures, "flat; under 200 MB"


def overload(_: Path) -> Rows:
    calm, flooded = in_turn(BRIEF, f"{BRIEF} --workload flood")
    share = median(flooded, "calls_per_second") / median(calm, "calls_per_second")
    yield "Assertions a second in a flood of attestations, of the peak", f"{share:.0%}", "45% or more"
    # Four connections carry 2,048 calls, and the rest would wait in the load generator for a stream.
    yield from past_the_peak("grpc", "twice the peak", lambda peak: f"--rate {int(2 * peak)} --connections 16")
    # Two cores cannot even carry the requests and refusals of twice the peak over HTTP.
    yield from past_the_peak("http", "a request on each of 2,000 connections", lambda _: "--concurrency 2000")


def past_the_peak(front: str, load: str, flags_for_peak: Callable[[float], str]) -> Rows:
    """The peak is taken on both sides of each run, since the machine's speed drifts while the run is signed."""
    line = f"--workload signed --front {front} --keys 10000 --rounds 1"
    at_peak = [bench(f"{line} --duration 4s")]
    shares, overloaded = [], []
    for _ in range(3):
        run = bench(f"{line} --duration 5s {flags_for_peak(at_peak[-1]['calls_per_second'])}")
        at_peak.append(bench(f"{line} --duration 4s"))
        shares.append(run["calls_per_second"] / median(at_peak[-2:], "calls_per_second"))
        overloaded.append(run)
    yield f"Offered {load} over {front}: verified, of the peak", spread(shares, ".0%"), "90% or more"
    for name, field in (("a refusal", "shed_latency_ms"), ("a verdict", "latency_ms")):
        waits = [statistics.median(run[field][mark] for run in overloaded) for mark in ("p50", "p99")]
        figures = f"{waits[0]:.0f}, {waits[1]:.0f} ms"
        yield f"The time to {name} meanwhile: median, and 99th percentile", figures, "well under a gateway's 2 s"


def pruning(_: Path) -> Rows:
    run = prune_under_load(1_000_000)
    yield "Assertions a second while a million keys are pruned, of the rate without", spread(run.shares, ".0%"), "80%"
    yield "The command's peak memory meanwhile", megabytes(run.peak_bytes), "under 100 MB"


def large_subjects(_: Path) -> Rows:
    usual, tenfold = time_flows(1), time_flows(10)
    for flow, seconds in tenfold.seconds.items():
        growth = f"{seconds / usual.seconds[flow]:.1f} times, {seconds:.2f} s"
        yield f"{flow}, for a subject of ten times the size", growth, "about 10 times or less"
    yield "The longest command in Redis meanwhile", f"{1000 * tenfold.longest_command_seconds:.0f} ms", "under 50 ms"


def rollout(_: Path) -> Rows:
    for seed in (1, 2, 3):
        run = simulate_rollout(phones=300, seconds_for_each_step=3, seed=seed)
        measure = f"Of {run.results.total():,} honest requests through a rollout with seed {seed}, those denied"
        yield f"{measure} outside Redis's restart", f"{dict(run.denials_outside_the_outage) or 0}", "0"
        yield f"{measure} in the restart", f"{dict(run.denials_in_the_outage) or 0}", ""
        figures = f"{run.sent_again}, {run.served_twice}, {run.longest_seconds:.1f} s"
        yield "Those sent again, those served twice, and the longest", figures, "none twice"


def spread(values: list[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def megabytes(count: int) -> str:
    return f"{count / 1e6:.0f} MB"


PARTS: dict[str, Callable[[Path], Rows]] = {
    "cost": cost,
    "checks": checks,
    "openssl": without_vectors,
    "part-load": part_load,
    "cluster": on_cluster,
    "baseline": against_baseline,
    "away-from-peak": away_from_peak,
    "gateways": gateways,
    "claims": claims,
    "keys": many_keys,
    "memory": memory,
    "overload": overload,
    "junk": junk,
    "tokens": tokens,
    "quotas": quotas,
    "console": console,
    "client": client,
    "pruning": pruning,
    "rollout": rollout,
    "large-subjects": large_subjects,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part named {unknown.pop()!r}")
    options.folder.mkdir(parents=True, exist_ok=True)
    table = ["| Measure | Figure | Target |", "| --- | --: | --- |"]
    for part in options.parts or PARTS:
        table += [f"| {' | '.join(row)} |" for row in PARTS[part](options.folder)]
        (options.folder / "results.md").write_text("\n".join(table) + "\n")
    print("\n".join(table))


if __name__ == "__main__":
    main()
