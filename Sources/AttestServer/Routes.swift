import AttestAPI
import AttestGRPC
import AttestNetworking
import AttestService
import AttestStore

typealias Route = (path: String, method: Method)

extension RPC {
    /// Runs `handler` as a task for each call.
    func route(on loop: EventLoop, to handler: @escaping (Request, UnaryCall) async throws(CallFailure) -> Response)
        -> Route
    {
        route { request, call in
            loop.spawn {
                do throws(CallFailure) {
                    call.succeed(try await handler(request, call).encoded)
                } catch {
                    call.fail(Status(error))
                }
            }
        }
    }

    /// `handler` must either throw, or see to it that the call is answered.
    func route(to handler: @escaping (Request, UnaryCall) throws(CallFailure) -> Void) -> Route {
        let method = Method.unary { bytes, call in
            do throws(CallFailure) {
                try handler(Request(decoding: bytes), call)
            } catch {
                call.fail(Status(error))
            }
        }
        return (path, method)
    }
}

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
            RolloutRPC.listApps.route { _, call in call.succeed(ListAppsResponse(apps: self.appNames).encoded) },
            RolloutRPC.getPolicy.route { (request, call) throws(CallFailure) in
                call.succeed(try self.policy(of: request.app).encoded)
            },
            RolloutRPC.updatePolicy.route(on: loop) { (request, call) async throws(CallFailure) in
                let caller = Caller(name: "anonymous", address: call.peer?.description ?? "unknown")
                return try await self.update(request.app, with: request.change, by: caller)
            },
            RolloutRPC.getStats.route(on: loop) { (request, _) async throws(CallFailure) in
                GetStatsResponse(outcomes: try await self.stats(of: request.app, over: request.window))
            },
        ]
    }
}
