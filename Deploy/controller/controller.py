"""Raises an app's enforcement in steps, for as long as its admitted users are doing well.

It needs grpcio, and stubs made from Protos/: see docs/guides/rollout.md.
"""

import argparse
import os
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import grpc
from attestd.v1 import rollout_pb2, rollout_pb2_grpc
from google.protobuf import duration_pb2, field_mask_pb2

TIMEOUT = 10


class EmergencyShadow(Exception):
    """An operator has switched denials off, so this is no time to raise enforcement."""


class UnknownAction(Exception):
    """The server's configuration does not name the action."""


@dataclass(frozen=True)
class Standing:
    """The policy that is being steered, which is the app's or one action's."""

    enforce_percent: float
    version: int
    # An app enforces no more subjects than it admits, and an action no more than its app enforces.
    ceiling: float
    # What each action enforces at most, by its own policy.
    actions: dict[str, float]


@dataclass(frozen=True)
class Judgement:
    has_enough_requests: bool
    is_ready: bool
    # The share of requests that would be denied, for the action where that is highest.
    worst: str


@dataclass(frozen=True)
class Controller:
    service: rollout_pb2_grpc.RolloutServiceStub
    app: str
    action: str
    steps: list[float]
    threshold: float
    min_requests: int
    hold_seconds: float

    def run(self) -> int:
        """Returns the exit status: 0 once the last step has held, and 1 if it stopped short."""
        policy = self.standing()
        # Never below where it began, so that neither junk traffic nor a restart loop can switch enforcement off.
        previous = policy.enforce_percent
        while True:
            time.sleep(self.hold_seconds)
            latest = self.standing()
            if latest.version != policy.version:
                say("stopping, because someone else has changed the policy")
                return 1
            judgement = self.judge(latest)
            following = min((step for step in self.steps if step > policy.enforce_percent), default=None)
            if not judgement.has_enough_requests:
                say(f"waiting for {self.min_requests} requests from admitted users")
            elif not judgement.is_ready:
                self.enforce(previous, policy, f"rolled back and stopped: {judgement.worst}")
                return 1
            elif following is None:
                return self.finish(latest)
            elif following > latest.ceiling:
                awaited = "the app's enforcement" if self.action else "admission"
                say(f"waiting for {awaited} to reach {following:g}%")
            else:
                previous = policy.enforce_percent
                policy = self.enforce(following, policy, f"raised: {judgement.worst}")

    def finish(self, policy: Standing) -> int:
        """An action is never stricter than its app, so neither policy alone says what is enforced."""
        if policy.ceiling < min(policy.enforce_percent, max(self.steps)):
            say(f"stopping, because the app enforces only {policy.ceiling:g}%, and so does this action")
            return 1
        enforced = min(policy.enforce_percent, policy.ceiling)
        lower = [f"{name} at {own:g}%" for name, own in policy.actions.items() if own < enforced and not self.action]
        say(f"done at {enforced:g}%" + (f", except for the actions {', '.join(lower)}" if lower else ""))
        return 0

    def standing(self) -> Standing:
        response = self.service.GetPolicy(rollout_pb2.GetPolicyRequest(app=self.app), timeout=TIMEOUT)
        if response.emergency_shadow:
            raise EmergencyShadow
        app, actions = response.policy, {own.action: own.enforce_percent for own in response.actions}
        if not self.action:
            return Standing(app.enforce_percent, app.version, ceiling=app.admit_percent, actions=actions)
        for own in response.actions:
            if own.action == self.action:
                return Standing(own.enforce_percent, own.version, ceiling=app.enforce_percent, actions=actions)
        raise UnknownAction

    def judge(self, policy: Standing) -> Judgement:
        window = duration_pb2.Duration(seconds=max(60, round(self.hold_seconds)))
        needed = max(1, self.min_requests)
        request = rollout_pb2.GetReadinessRequest(
            app=self.app, window=window, threshold=self.threshold, min_requests=needed
        )
        readiness = self.service.GetReadiness(request, timeout=TIMEOUT)
        rows = [row for row in readiness.actions if row.action == self.action or not self.action]
        if sum(row.requests for row in rows) < needed:
            return Judgement(has_enough_requests=False, is_ready=False, worst="")
        # The rows come worst first. An action that is held in shadow mode is not affected by the app's next step.
        worst = next((row for row in rows if policy.actions.get(row.action) != 0), rows[0])
        share = worst.would_deny / worst.requests
        # The server does not count an action in shadow mode against the app, so the one that is steered is judged here.
        is_ready = share < self.threshold if self.action else readiness.ready
        scope = f" for {worst.action}" if worst.action else ""
        return Judgement(has_enough_requests=True, is_ready=is_ready, worst=f"{share:.2%} of requests{scope} fail")

    def enforce(self, percent: float, current: Standing, why: str) -> Standing:
        change: dict[str, Any] = {
            "app": self.app,
            "update_mask": field_mask_pb2.FieldMask(paths=["enforce_percent"]),
            "expected_version": current.version,
            "note": f"controller {why}",
        }
        if self.action:
            change["policy"] = rollout_pb2.ActionPolicy(action=self.action, enforce_percent=percent)
            response = self.service.UpdateActionPolicy(rollout_pb2.UpdateActionPolicyRequest(**change), timeout=TIMEOUT)
        else:
            change["policy"] = rollout_pb2.Policy(enforce_percent=percent)
            response = self.service.UpdatePolicy(rollout_pb2.UpdatePolicyRequest(**change), timeout=TIMEOUT)
        say(f"{current.enforce_percent:g}% -> {percent:g}%, {why}")
        return replace(current, enforce_percent=response.policy.enforce_percent, version=response.policy.version)


def say(text: str) -> None:
    print(text, flush=True)


def connect(address: str) -> grpc.Channel:
    """With the environment variables that attestd's own commands read."""

    def read(variable: str) -> bytes | None:
        return Path(os.environ[variable]).read_bytes() if os.environ.get(variable) else None

    files = [read(f"ATTESTD_{name}_FILE") for name in ("CA", "KEY", "CERTIFICATE")]
    token = (os.environ.get("ATTESTD_TOKEN") or (read("ATTESTD_TOKEN_FILE") or b"").decode("utf-8-sig")).strip()
    name = os.environ.get("ATTESTD_SERVER_NAME")
    if any(files) or name or os.environ.get("ATTESTD_TLS", "").lower() in ("1", "true", "yes", "on"):
        options = [("grpc.ssl_target_name_override", name)] if name else []
        channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(*files), options)
    else:
        channel = grpc.insecure_channel(address)
    return grpc.intercept_channel(channel, Bearer(token)) if token else channel


class Bearer(grpc.UnaryUnaryClientInterceptor):
    """gRPC's own call credentials work only over TLS, and a mesh may do the encrypting."""

    def __init__(self, token: str) -> None:
        self.metadata = (("authorization", f"Bearer {token}"),)

    def intercept_unary_unary(self, continuation: Any, details: Any, request: Any) -> Any:
        return continuation(details._replace(metadata=self.metadata), request)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    address = os.environ.get("ATTESTD_ADDRESS") or "127.0.0.1:50051"
    parser.add_argument("--address", default=address, help="an attestd; ATTESTD_ADDRESS sets the default")
    parser.add_argument("--app", required=True)
    parser.add_argument("--action", default="", help="steer this action's policy, and not the app's")
    parser.add_argument("--steps", type=float, nargs="+", default=[1, 5, 25, 50, 100], help="percentages to enforce")
    parser.add_argument("--threshold", type=float, default=0.02, help="the failure share, 0 to 1, that ends it")
    parser.add_argument("--min-requests", type=int, default=1000, help="the fewest requests to judge a step by")
    parser.add_argument("--hold", type=float, default=3600, help="seconds at each step, up to a day")
    options = parser.parse_args()
    if not (0 < options.threshold <= 1 and 0 < options.hold <= 86400 and all(0 < s <= 100 for s in options.steps)):
        parser.error("--threshold is a share up to 1, --hold is up to 86400, and --steps are up to 100; none may be 0")
    with connect(options.address) as channel:
        service = rollout_pb2_grpc.RolloutServiceStub(channel)
        try:
            return Controller(
                service,
                options.app,
                options.action,
                options.steps,
                options.threshold,
                options.min_requests,
                options.hold,
            ).run()
        except EmergencyShadow:
            say("stopping, because the server is in emergency_shadow")
            return 1
        except UnknownAction:
            say(f"stopping, because the app has no action {options.action!r}")
            return 1
        except grpc.RpcError as error:
            say(f"stopping, because a call failed: {error.code().name}: {error.details()}")
            return 1


if __name__ == "__main__":
    sys.exit(main())
