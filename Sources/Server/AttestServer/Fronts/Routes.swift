import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestService

// Which method of a service answers each RPC.

extension AppAttestService {
    func routes(on loop: EventLoop) -> [Route] {
        [
            AppAttestRPC.challenge.route(on: loop, to: challenge),
            AppAttestRPC.attest.route(on: loop, to: attest),
            AppAttestRPC.assert.route(toCallback: assert),
            AppAttestRPC.evaluate.route(on: loop, to: evaluate),
            AppAttestRPC.linkAccount.route(on: loop, to: linkAccount),
            checkRoute,
            EnvoyRPC.check.route(toCallback: checkForEnvoy) { CheckSkimmer(of: .envoy, for: self) },
        ]
    }

    /// Nearly all calls take this route. The usual one is generic, and so copies each request and response.
    private var checkRoute: Route {
        let unary: Method.Unary = { [self] bytes, call in
            do throws(CallFailure) {
                try check(CheckRequest(decoding: bytes), for: call.context) { result in
                    switch result {
                    case .success(let response): call.succeed(response.encoded)
                    case .failure(let failure): call.fail(Status(failure))
                    }
                }
            } catch {
                call.fail(Status(error))
            }
        }
        let usual = AppAttestRPC.check.route(toCallback: check)
        let method = Method.unary(unary) { CheckSkimmer(of: .attestd, for: self) }
        return Route(path: usual.path, method: method, handler: usual.handler)
    }

    private func checkForEnvoy(
        _ request: EnvoyRequest, for call: CallContext,
        completion: @escaping (Result<EnvoyResponse, CallFailure>) -> Void
    ) throws(CallFailure) {
        let checker = try checker(for: request.app, of: call.caller)
        let check = request.check(subjectHeader: checker.subjectHeader, providerHeaders: checker.providerHeaders)
        try checker.check(check, for: call.lifetime) { completion($0.map(EnvoyResponse.init)) }
    }
}

extension TokenService {
    func routes(on loop: EventLoop) -> [Route] {
        [TokenRPC.issue.route(on: loop, to: issue)]
    }
}

extension QuotaService {
    func routes(on loop: EventLoop) -> [Route] {
        [
            QuotaRPC.spend.route(toCallback: spend),
            QuotaRPC.settle.route(on: loop, to: settle),
            QuotaRPC.getQuotas.route(on: loop, to: quotas),
            QuotaRPC.setTier.route(on: loop, to: setTier),
        ]
    }
}

extension RolloutService {
    func routes(on loop: EventLoop) -> [Route] {
        [
            RolloutRPC.listApps.route(to: listApps),
            RolloutRPC.getPolicy.route(to: policy),
            RolloutRPC.updatePolicy.route(on: loop, to: update),
            RolloutRPC.updateActionPolicy.route(on: loop, to: updateAction),
            RolloutRPC.getStats.route(on: loop, to: stats),
            RolloutRPC.getReadiness.route(on: loop, to: readiness),
            RolloutRPC.getHistory.route(on: loop, to: history),
        ]
    }
}

extension KeyService {
    func routes(on loop: EventLoop) -> [Route] {
        [
            KeyRPC.explain.route(on: loop, to: explain),
            KeyRPC.revoke.route(on: loop, to: revoke),
            KeyRPC.block.route(on: loop, to: block),
            KeyRPC.listBlocks.route(on: loop, to: listBlocks),
            KeyRPC.exempt.route(on: loop, to: exempt),
            KeyRPC.exportSubjects.route(on: loop, to: exportSubjects),
            KeyRPC.importSubjects.route(on: loop, to: importSubjects),
            KeyRPC.prune.route(on: loop, to: prune),
            KeyRPC.delete.route(on: loop, to: delete),
            KeyRPC.importKeys.route(on: loop, to: importKeys),
            KeyRPC.exportKeys.route(on: loop, to: exportKeys),
            KeyRPC.rotateChallengeSecret.route(on: loop, to: rotateChallengeSecret),
        ]
    }
}

extension AppleService {
    func routes(on loop: EventLoop) -> [Route] {
        [
            KeyRPC.refreshRisk.route(on: loop, to: refreshRisk),
            DeviceCheckRPC.validate.route(on: loop, to: validate),
            DeviceCheckRPC.query.route(on: loop, to: queryBits),
            DeviceCheckRPC.update.route(on: loop, to: updateBits),
            DeviceCheckRPC.claimOffer.route(on: loop, to: claimOffer),
        ]
    }
}
