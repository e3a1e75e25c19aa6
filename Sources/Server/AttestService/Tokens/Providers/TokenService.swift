package import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport

/// Tokens for clients that a backend vouches for, on one loop.
package final class TokenService {
    private let apps: Apps
    private let shedder: LoadShedder

    package init(apps: Apps, shedder: LoadShedder) {
        self.apps = apps
        self.shedder = shedder
    }

    package func issue(_ request: IssueTokenRequest, for call: CallContext) async throws(CallFailure)
        -> IssueTokenResponse
    {
        let app = try apps.readyToDecide(request.app, for: call)
        guard let authority = apps.tokens else {
            throw .failedPrecondition("IssueToken needs tokens.key_files in the configuration")
        }
        let providers = app.rules.vouchingProviders
        guard providers.contains(request.provider) else {
            let expected =
                providers.isEmpty ? "one without jwks_url, which this app lacks" : providers.joined(separator: " or ")
            throw .invalidArgument("provider: expected \(expected), saw \(quoted(request.provider))")
        }
        let permit = try shedder.permit(.light, for: call.lifetime)
        defer { permit.release() }
        // The token's time comes before the read, so that any later block is among the revocations that cover it.
        let now = app.lane.clock.now
        guard try await !isBlocked(request.subject, in: app) else { return IssueTokenResponse(token: nil) }
        let signed = try? await app.lane.pool.run(.light, for: call.lifetime) { [rules = app.rules] in
            authority.vouch(for: request.subject, as: request.provider, in: rules.settings, at: now)
        }
        guard let signed else { throw .abandoned }
        app.decider.tally.activity.vouchedTokens[request.provider, default: 0] += 1
        app.vouches.count(by: call.caller.name, as: request.provider)
        return IssueTokenResponse(token: signed)
    }

    /// A policy that serves in an outage must not shut out the clients that need a token to be served.
    private func isBlocked(_ subject: Subject, in app: App) async throws(CallFailure) -> Bool {
        do {
            return try await app.stores.keys.isBlocked(subject.tag).value
        } catch {
            let failsOpen = app.policies.all.contains { $0.current.failsOpen }
            guard failsOpen || app.policies.isInEmergencyShadow else { throw CallFailure(error) }
            return app.lane.server.revocations.isRevoked(Holder(subject.tag, in: app.rules))
        }
    }
}
