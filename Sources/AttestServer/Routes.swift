import AttestAPI
import AttestGRPC
import AttestNetworking
import AttestService
import AttestStore

extension AppAttestService {
    func routes(on loop: EventLoop) -> [Route] {
        [
            AppAttestRPC.challenge.route(on: loop) { (request, _) async throws(CallFailure) in
                try await self.challenge(request)
            },
            AppAttestRPC.attest.route(on: loop) { (request, call) async throws(CallFailure) in
                try await self.attest(request, for: call.lifetime)
            },
            AppAttestRPC.assert.route { (request, call) throws(CallFailure) in
                try self.assert(request, for: call.lifetime) { result in
                    switch result {
                    case .success(let response): call.succeed(response.encoded)
                    case .failure(let failure): call.fail(Status(failure))
                    }
                }
            },
            AppAttestRPC.evaluate.route(on: loop) { (request, _) async throws(CallFailure) in
                try await self.evaluate(request)
            },
        ]
    }
}

extension RolloutService {
    func routes(on loop: EventLoop) -> [Route] {
        [
            RolloutRPC.listApps.routeWithoutApp { _, call in
                call.succeed(
                    ListAppsResponse(apps: self.appNames.filter { call.principal?.reaches($0) ?? true }).encoded)
            },
            RolloutRPC.getPolicy.route { (request, call) throws(CallFailure) in
                call.succeed(try self.policy(of: request.app).encoded)
            },
            RolloutRPC.updatePolicy.route(on: loop) { (request, call) async throws(CallFailure) in
                try await self.update(request.app, with: request.change, by: call.caller)
            },
            RolloutRPC.getStats.route(on: loop) { (request, _) async throws(CallFailure) in
                GetStatsResponse(outcomes: try await self.stats(of: request.app, over: request.window))
            },
        ]
    }
}

extension KeyService {
    func routes(on loop: EventLoop) -> [Route] {
        [
            KeyRPC.explain.route(on: loop) { (request, _) async throws(CallFailure) in
                try await self.explain(request.subject, in: request.app)
            },
            KeyRPC.revoke.route(on: loop) { (request, call) async throws(CallFailure) in
                RevokeKeyResponse(
                    key: try await self.revoke(request.keyID, in: request.app, note: request.note, by: call.caller))
            },
            KeyRPC.delete.route(on: loop) { (request, call) async throws(CallFailure) in
                DeleteSubjectResponse(
                    deletedKeys: try await self.delete(request.subject, in: request.app, by: call.caller))
            },
            KeyRPC.importKeys.route(on: loop) { (request, call) async throws(CallFailure) in
                try await self.importKeys(
                    request.keys, into: request.app, isDryRun: request.isDryRun, by: call.caller, for: call.lifetime)
            },
            KeyRPC.exportKeys.route(on: loop) { (request, call) async throws(CallFailure) in
                try await self.exportPage(of: request.app, at: request.pageToken, by: call.caller)
            },
        ]
    }
}

extension AppleService {
    func routes(on loop: EventLoop) -> [Route] {
        [
            KeyRPC.refreshRisk.route(on: loop) { (request, call) async throws(CallFailure) in
                try await self.refreshRisk(of: request.keyID, in: request.app, for: call.lifetime)
            },
            DeviceCheckRPC.validate.route(on: loop) { (request, call) async throws(CallFailure) in
                TokenValidity(try await self.validate(request.token, in: request.app, for: call.lifetime))
            },
            DeviceCheckRPC.query.route(on: loop) { (request, call) async throws(CallFailure) in
                QueryBitsResponse(try await self.bits(of: request.token, in: request.app, for: call.lifetime))
            },
            DeviceCheckRPC.update.route(on: loop) { (request, call) async throws(CallFailure) in
                TokenValidity(
                    try await self.update(
                        request.token, in: request.app, bit0: request.bit0, bit1: request.bit1, for: call.lifetime))
            },
            DeviceCheckRPC.claimOffer.route(on: loop) { (request, call) async throws(CallFailure) in
                try await self.claimOffer(
                    with: request.token, in: request.app, bit: request.bit, resetAfterMonths: request.resetAfterMonths,
                    for: call.lifetime)
            },
        ]
    }
}
