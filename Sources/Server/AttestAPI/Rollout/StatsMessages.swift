package import AttestModel
import CAttestMessages

extension GetStatsRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__GetStatsRequest.decode(bytes) { wire in
            var request = GetStatsRequest(
                app: wire.app.name, window: wire.window?.pointee.duration, isByAction: wire.by_action != 0,
                isByClientVersion: wire.by_client_version != 0)
            request.isByProvider = wire.by_provider != 0
            return request
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__GetStatsRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.window = arena.duration(window)
            wire.by_action = isByAction ? 1 : 0
            wire.by_provider = isByProvider ? 1 : 0
            wire.by_client_version = isByClientVersion ? 1 : 0
        }
    }
}

extension GetStatsResponse: WireMessage {
    /// Skips the rows that only a later version knows.
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        let outcomes = try Attestd__V1__GetStatsResponse.decode(bytes) { wire in
            elements(wire.n_outcomes, wire.outcomes).compactMap { row -> OutcomeCount? in
                guard let call = CallKind(rawValue: row.call.name), let reason = Reason(rawValue: row.reason.rawValue),
                    let cohort = Cohort(rawValue: row.cohort.rawValue)
                else { return nil }
                var labels = RequestLabels(action: row.action, clientVersion: row.client_version)
                labels.provider = row.provider.name
                return OutcomeCount(
                    call: call, reason: reason, cohort: cohort, labels: labels, count: row.count, denied: row.denied)
            }
        }
        self.init(outcomes: outcomes)
    }

    package var encoded: [UInt8] {
        Attestd__V1__GetStatsResponse.encode { wire, arena in
            let rows = outcomes.map { row -> UnsafeMutablePointer<Attestd__V1__Outcome>? in
                arena.make(Attestd__V1__Outcome.self) {
                    $0.call = arena.bytes(row.call.rawValue)
                    $0.action = arena.bytes(row.labels.action)
                    $0.client_version = arena.bytes(row.labels.clientVersion)
                    $0.provider = arena.bytes(row.labels.provider)
                    $0.count = row.count
                    $0.denied = row.denied
                    $0.reason.rawValue = row.reason.rawValue
                    $0.cohort.rawValue = row.cohort.rawValue
                }
            }
            arena.setList(count: &wire.n_outcomes, items: &wire.outcomes, to: rows)
        }
    }
}

extension Cohort {
    /// The contract's name without its prefix, such as `SHADOW`.
    package var name: String {
        enumName(rawValue, in: attestd__v1__cohort__descriptor, after: "COHORT_")
    }
}
