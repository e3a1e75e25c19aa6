package import AttestModel
import CAttestMessages
import FoundationEssentials

extension ReadinessRequest: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__GetReadinessRequest.decode(bytes) { wire in
            var request = ReadinessRequest(app: wire.app.name)
            request.window = wire.window?.pointee.duration
            if wire.threshold != 0 { request.threshold = wire.threshold }
            if wire.min_requests != 0 { request.minRequests = wire.min_requests }
            return request
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__GetReadinessRequest.encode { wire, arena in
            wire.app = arena.bytes(app)
            wire.window = arena.duration(window)
            wire.threshold = threshold
            wire.min_requests = minRequests
        }
    }
}

extension Readiness: WireMessage {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__GetReadinessResponse.decode(bytes) { wire in
            let actions = elements(wire.n_actions, wire.actions).map { row in
                Action(
                    name: row.action.name, requests: row.requests, wouldDeny: row.would_deny,
                    mainReason: Reason(rawValue: row.main_reason.rawValue))
            }
            let remarks = UnsafeBufferPointer(start: wire.advice, count: wire.n_advice).map(\.text)
            return Readiness(isReady: wire.ready != 0, actions: actions, remarks: remarks)
        }
    }

    package var encoded: [UInt8] {
        Attestd__V1__GetReadinessResponse.encode { wire, arena in
            let rows = actions.map { action -> UnsafeMutablePointer<Attestd__V1__ActionReadiness>? in
                arena.make(Attestd__V1__ActionReadiness.self) { row in
                    row.action = arena.bytes(action.name)
                    row.requests = action.requests
                    row.would_deny = action.wouldDeny
                    row.main_reason.rawValue = action.mainReason?.rawValue ?? 0
                }
            }
            wire.ready = isReady ? 1 : 0
            arena.setList(count: &wire.n_actions, items: &wire.actions, to: rows)
            arena.setList(count: &wire.n_advice, items: &wire.advice, to: remarks.map { arena.bytes($0) })
        }
    }
}

extension HistoryRequest: WireDecodable {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__GetHistoryRequest.decode(bytes) { wire in
            HistoryRequest(app: wire.app.name, window: wire.window?.pointee.duration, action: wire.action.name)
        }
    }
}

extension RequestHistory: WireEncodable {
    package var encoded: [UInt8] {
        Attestd__V1__GetHistoryResponse.encode { wire, arena in
            let rows = points.map { start, counts -> UnsafeMutablePointer<Attestd__V1__HistoryPoint>? in
                arena.make(Attestd__V1__HistoryPoint.self) { point in
                    point.start = arena.timestamp(start)
                    point.requests = counts.requests
                    point.verified = counts.verified
                    point.would_deny = counts.wouldDeny
                    point.denied = counts.denied
                }
            }
            wire.step = arena.duration(step)
            arena.setList(count: &wire.n_points, items: &wire.points, to: rows)
        }
    }
}
